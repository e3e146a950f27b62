"""The factory bundle and its backbone."""
