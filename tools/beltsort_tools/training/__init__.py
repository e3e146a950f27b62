"""Fits everything in a bundle but the backbone."""
