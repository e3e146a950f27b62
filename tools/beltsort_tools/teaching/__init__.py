"""Teaching a box on its own belt: piles, reviews and data sets."""
