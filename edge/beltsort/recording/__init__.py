"""Recordings of the belt, from which the decisions can be made again."""
