"""Scores bundles and writes their reports."""
