"""The loop as a box that runs unattended."""
