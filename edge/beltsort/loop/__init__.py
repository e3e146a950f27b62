"""The stages joined together."""
