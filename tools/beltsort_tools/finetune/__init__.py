"""Retrains the backbone with PyTorch."""
