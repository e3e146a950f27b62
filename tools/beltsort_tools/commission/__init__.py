"""Set-up: from a mounted box to a measured site file."""
