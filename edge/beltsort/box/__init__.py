"""What a box keeps in its state folder, and how commands reach the service."""
