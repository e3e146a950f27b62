"""Lots, and reports on what the ledger holds."""
