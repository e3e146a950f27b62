"""An item as the graders see it. Training and the belt both prepare pictures here, so they cannot differ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from beltsort.arrays import Array, Mask, Picture
from beltsort.cells.features import CELL_PX, Cells, measure_cells
from beltsort.files.datasets import Sample
from beltsort.files.pictures import read_picture

BACKDROP_LEVEL = 115
"""The grey that replaces the belt: the backbone's own zero."""
ASSUMED_PICTURE_LENGTH_MM = 250.0
_CASE_PICTURE_PX = 320


@dataclass(frozen=True)
class Subject:
    picture: Picture
    mask: Mask | None = None
    """None when the whole picture is the item."""
    mm_per_px: float | None = None

    @classmethod
    def read(cls, sample: Sample) -> "Subject":
        return cls(*read_picture(sample.path), sample.mm_per_px)

    def look(self, size_px: int) -> Picture:
        """The network's input: the item's tightest rectangle, long side across, stretched to a square."""
        upright = self._upright
        while min(upright.shape[:2]) >= 2 * size_px:
            upright = _halve(upright)
        shrinks = min(upright.shape[:2]) > size_px
        return cv2.resize(
            upright, (size_px, size_px), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
        )

    @cached_property
    def cells(self) -> Cells:
        """The cells that lie wholly on the item, as one row. Large pictures are scaled down first."""
        picture, mask = self.picture, self.mask
        if (scale := _CASE_PICTURE_PX / max(picture.shape[:2])) < 1:
            size = (max(round(picture.shape[1] * scale), 1), max(round(picture.shape[0] * scale), 1))
            picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
            mask = None if mask is None else cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST)
        cells = measure_cells(picture)
        modes: Array = cells.modes.reshape(3, 1, -1)
        energies: Array = cells.energies.reshape(3, 1, -1)
        if mask is not None:
            _, rows, columns = cells.modes.shape
            inside = cv2.erode(mask, np.ones((CELL_PX, CELL_PX), np.uint8))[1::CELL_PX, 1::CELL_PX]
            on_item = inside[:rows, :columns].ravel() > 0
            modes, energies = modes.compress(on_item, axis=2), energies.compress(on_item, axis=2)
        return Cells(modes, energies)

    @property
    def area_mm2(self) -> float:
        return self._area_px * self._scale**2

    @cached_property
    def features(self) -> dict[str, float]:
        """What mass is estimated from."""
        width_px, length_px = sorted(self._rectangle[1])
        return {
            "log_area_mm2": math.log(self.area_mm2),
            "log_length_mm": math.log(length_px * self._scale),
            "log_width_mm": math.log(width_px * self._scale),
            "fill": self._area_px / (length_px * width_px),
        }

    @property
    def _scale(self) -> float:
        return self.mm_per_px or ASSUMED_PICTURE_LENGTH_MM / int(max(self.picture.shape[:2]))

    @cached_property
    def _area_px(self) -> int:
        return self.picture.size // 3 if self.mask is None else cv2.countNonZero(self.mask)

    @cached_property
    def _rectangle(self) -> tuple[Sequence[float], Sequence[float], float]:
        """The centre, size and angle of the tightest rectangle."""
        rows, columns = self.picture.shape[:2]
        if self.mask is None:
            return (columns / 2, rows / 2), (columns, rows), 0.0
        outlines, _ = cv2.findContours(self.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        centre, (width, height), angle = cv2.minAreaRect(np.concatenate(outlines))
        return centre, (width + 1, height + 1), angle

    @cached_property
    def _upright(self) -> Picture:
        picture = self.picture
        if self.mask is not None:
            centre, sides, angle = self._rectangle
            # An outline always holds some belt, and a dark rim would make anything look like a cut sheet.
            rim_px = round(min(1.5 + 0.01 * max(sides), 0.08 * min(sides)))
            inner = cv2.erode(self.mask, np.ones((2 * rim_px + 1,) * 2, np.uint8), borderValue=(0,))
            size = [max(round(side - 4 * rim_px), 1) for side in sides]
            turn: Array = cv2.getRotationMatrix2D(centre, angle, 1)
            turn[:, 2] += np.array(size) / 2 - 0.5 - centre
            kept = inner if 2 * cv2.countNonZero(inner) > self._area_px else self.mask
            picture = cv2.copyTo(picture, kept, np.full_like(picture, BACKDROP_LEVEL))
            picture = cv2.warpAffine(picture, turn, size, borderValue=(BACKDROP_LEVEL,) * 3)
        return cv2.rotate(picture, cv2.ROTATE_90_CLOCKWISE) if len(picture) > picture.shape[1] else picture


def _halve(picture: Picture) -> Picture:
    """Several times quicker than shrinking by an odd factor in one step."""
    height, width = picture.shape[0] // 2, picture.shape[1] // 2
    return cv2.resize(picture[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
