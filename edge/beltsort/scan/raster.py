"""The last few metres of belt, in a ring."""

import numpy as np

from beltsort.arrays import Array


class Raster:
    def __init__(self, rows: int, blank_row: Array) -> None:
        self._blank_row = blank_row
        self._ring = np.repeat(blank_row[None], rows, axis=0)
        self._numbers = np.full(rows, np.iinfo(np.int64).min)

    def write(self, first_row: int, strip: Array) -> None:
        numbers = np.arange(first_row, first_row + len(strip))
        places = numbers % len(self._ring)
        self._ring[places], self._numbers[places] = strip, numbers

    def read(self, first_row: int, left_px: int, rows: int, columns: int) -> Array:
        """Rows that were never seen, or are forgotten, are blank."""
        numbers, lanes = np.arange(first_row, first_row + rows), slice(left_px, left_px + columns)
        places = numbers % len(self._ring)
        cut = self._ring[places, lanes]
        cut[self._numbers[places] != numbers] = self._blank_row[lanes]
        return cut
