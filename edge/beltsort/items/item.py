"""An item on the belt."""

from dataclasses import dataclass

import cv2
import numpy as np

from beltsort.arrays import Mask
from beltsort.cells.features import CELL_PX


@dataclass(frozen=True)
class Footprint:
    """The belt that something covers. Row 0 of `cells` is its leading edge."""

    lead_mm: float
    """The odometer's reading when the leading edge crossed the scan line."""
    left_mm: float
    cell_mm: float
    cells: Mask

    @property
    def length_mm(self) -> float:
        return len(self.cells) * self.cell_mm

    @property
    def width_mm(self) -> float:
        return int(self.cells.shape[1]) * self.cell_mm

    @property
    def tail_mm(self) -> float:
        return self.lead_mm + self.length_mm

    @property
    def right_mm(self) -> float:
        return self.left_mm + self.width_mm

    @property
    def area_mm2(self) -> float:
        return cv2.countNonZero(self.cells) * self.cell_mm**2

    def is_near(self, other: "Footprint", reach_mm: float) -> bool:
        """Whether the two boxes come within reach of each other."""
        along_mm = max(self.lead_mm - other.tail_mm, other.lead_mm - self.tail_mm)
        return max(along_mm, self.left_mm - other.right_mm, other.left_mm - self.right_mm) < reach_mm


@dataclass(frozen=True)
class Sighting:
    """An item, or one more stretch of a long item that had to be decided before its end was seen."""

    item_id: int
    footprint: Footprint
    tangled: bool = False
    first: bool = True


def pixel_mask(cells: Mask) -> Mask:
    """A mask of cells as a mask of pixels, without the stairs."""
    smooth = cv2.resize(cells * np.uint8(255), None, fx=CELL_PX, fy=CELL_PX, interpolation=cv2.INTER_LINEAR)
    return (smooth > 127).view(np.uint8)
