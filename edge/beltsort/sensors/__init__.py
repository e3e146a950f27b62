"""Cameras, video files and GPIO inputs."""
