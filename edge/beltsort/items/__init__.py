"""From cells to items."""
