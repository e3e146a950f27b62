"""Joins cells that differ from the belt into blobs."""

from dataclasses import dataclass

import cv2
import numpy as np

from beltsort.arrays import Array, Mask
from beltsort.items.belt_model import CLEAR

JOIN_CELLS = 5
"""Gaps narrower than this, such as dark print, do not break an item."""
_SQUARE = np.ones((3, 3), np.uint8)
_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (JOIN_CELLS, JOIN_CELLS))
_MIN_CLEAR_SHARE = 0.12


@dataclass(frozen=True)
class Blob:
    """Cells of a grid: `mask` has its first row at `top` and its first column at `left`."""

    top: int
    left: int
    mask: Mask
    tangled: bool = False
    """Looks like several touching items that could not be told apart."""

    @property
    def bottom(self) -> int:
        return self.top + int(self.mask.shape[0])

    @property
    def right(self) -> int:
        return self.left + int(self.mask.shape[1])

    @property
    def area(self) -> int:
        return cv2.countNonZero(self.mask)

    def within(self, grid: Array) -> Array:
        return grid[self.top : self.bottom, self.left : self.right]

    def part(self, mask: Mask, tangled: bool = False) -> "Blob":
        """Some of this blob's cells, trimmed to their box."""
        x, y, width, height = cv2.boundingRect(mask)
        return Blob(self.top + y, self.left + x, mask[y : y + height, x : x + width].copy(), tangled)


def find_blobs(contrast: Array) -> list[Blob]:
    """Every blob, with holes filled and specks left out."""
    if not contrast.any():
        return []
    marked = np.minimum(contrast, 1)
    marked = cv2.copyMakeBorder(marked, JOIN_CELLS, JOIN_CELLS, JOIN_CELLS, JOIN_CELLS, cv2.BORDER_CONSTANT)
    # Specks go first, or closing would string dirt together. Glitter that lies close survives.
    marked[cv2.boxFilter(marked, -1, (5, 5), normalize=False) < 9] = 0
    marked = cv2.morphologyEx(cv2.morphologyEx(marked, cv2.MORPH_CLOSE, _DISC), cv2.MORPH_OPEN, _SQUARE)
    outlines, _ = cv2.findContours(
        marked[JOIN_CELLS:-JOIN_CELLS, JOIN_CELLS:-JOIN_CELLS], cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    blobs = []
    for outline in outlines:
        x, y, width, height = cv2.boundingRect(outline)
        blobs.append(Blob(y, x, cv2.fillPoly(np.zeros((height, width), np.uint8), [outline - (x, y)], (1,))))
    return blobs


def is_item(blob: Blob, contrast: Array, min_cells: float) -> bool:
    """Whether a blob is large and distinct enough to be more than dirt."""
    area = blob.area
    is_sliver = area / max(blob.mask.shape) < 0.5 * min_cells**0.5
    clear_cells = np.count_nonzero(blob.within(contrast) * blob.mask == CLEAR)
    return area >= min_cells and not is_sliver and clear_cells >= _MIN_CLEAR_SHARE * area


def without_seams(contrast: Array, seam_rows: int) -> Array:
    """Clears what is short along the belt in rows where a line crosses it. Items on the seam stay whole."""
    if np.count_nonzero(contrast.any(axis=0)) <= 0.85 * contrast.shape[1]:
        return contrast
    marked = np.minimum(contrast, 1)
    along = np.ones((seam_rows | 1, 1), np.uint8)
    long_cells = cv2.morphologyEx(marked, cv2.MORPH_OPEN, along, borderValue=(0,))
    crossed = cv2.dilate(marked, along).mean(axis=1) > 0.85
    crossed &= cv2.dilate(marked - long_cells, along).mean(axis=1) > 0.5
    near = cv2.dilate(crossed.astype(np.uint8)[:, None], along)
    return np.where(near, long_cells * contrast, contrast)
