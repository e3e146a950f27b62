"""From an item's picture to its grade and mass."""
