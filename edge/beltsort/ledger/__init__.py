"""The record of every item and event, in SQLite."""
