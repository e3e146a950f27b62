"""Integer mode and energy of small square windows."""
