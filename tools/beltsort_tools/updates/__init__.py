"""Signed updates and teaching. They run in a process of their own, beside the loop."""
