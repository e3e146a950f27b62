"""Monotonic time to millimetres of belt."""
