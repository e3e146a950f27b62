"""The beltsort command."""
