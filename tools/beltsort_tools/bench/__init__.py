"""Timings, each beside its baseline."""
