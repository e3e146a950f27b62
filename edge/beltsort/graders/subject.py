"""An item as the graders see it. Training and the belt both prepare pictures here, so they cannot differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeAlias

import cv2
import numpy as np

from beltsort.arrays import Array, Mask, Picture
from beltsort.cells.features import CELL_PX, Cells, measure_cells
from beltsort.files.datasets import MISSING_HEIGHT, SAVED_MM_PER_LEVEL, Sample, saved_depth_of
from beltsort.files.pictures import read_levels, read_scaled_picture, write_levels, write_picture
from beltsort.graders.relief import (
    find_region,
    height_features,
    mend_heights,
    relief_picture,
    sturdy_features,
)

Input: TypeAlias = Literal["colour", "depth"]

FLAT_FEATURES = ("area_mm2", "length_mm", "width_mm", "fill")
BACKDROP_LEVEL = 115
"""The grey that replaces the belt: the backbone's own zero."""
ASSUMED_PICTURE_LENGTH_MM = 250.0
_MOST_CASE_PX = 640


@dataclass(frozen=True)
class Subject:
    picture: Picture
    mask: Mask | None = None
    """None when the whole picture is the item."""
    mm_per_px: float | None = None
    heights_mm: Array | None = None
    """Above the belt, for each pixel of the picture. NaN where missing."""

    @classmethod
    def read(cls, sample: Sample) -> "Subject":
        picture, mask, saved_scale = read_scaled_picture(sample.path)
        mm_per_px = sample.mm_per_px or saved_scale
        if sample.depth is None:
            return cls(picture, mask, mm_per_px)
        levels = cv2.resize(read_levels(sample.depth), picture.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        heights_mm = np.where(levels == MISSING_HEIGHT, np.nan, levels * sample.depth_mm_per_level).astype(
            np.float32
        )
        return cls(picture, find_region(heights_mm) if mask is None else mask, mm_per_px, heights_mm)

    def write(self, path: Path) -> Path | None:
        """Save it as a data set's picture. Gives the path of its height picture, if it has one."""
        write_picture(path, self.picture, self.mask, self.mm_per_px)
        if self.heights_mm is None:
            return None
        levels = np.rint(self.heights_mm / SAVED_MM_PER_LEVEL).clip(0, MISSING_HEIGHT - 1)
        write_levels(depth := saved_depth_of(path), np.nan_to_num(levels, nan=MISSING_HEIGHT))
        return depth

    @cached_property
    def relief(self) -> Array | None:
        """The item's own heights, mended. None if there are too few."""
        return None if self.heights_mm is None else mend_heights(self.heights_mm, self._solid_mask)

    def looks(self, size_px: int, inputs: Sequence[Input], way: int = 0) -> list[Picture]:
        return [turn((self if kind == "colour" else self._as_relief).look(size_px), way) for kind in inputs]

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
        while max(picture.shape) > _MOST_CASE_PX and min(picture.shape[:2]) >= 2:
            picture, mask = _halve(picture), None if mask is None else _halve(mask)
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
    def is_blank(self) -> bool:
        """No real item is free of all texture and noise. This is a dead or blinded camera, or no photo."""
        step = max(self.picture.shape) // 64 + 1
        return float(cv2.meanStdDev(self.picture[::step, ::step])[1].max()) < 0.5

    @property
    def area_mm2(self) -> float:
        return self._area_px * self._scale**2

    @cached_property
    def features(self) -> dict[str, float]:
        """What mass is estimated from."""
        width_px, length_px = sorted(self._rectangle[1])
        sizes = (self.area_mm2, length_px * self._scale, width_px * self._scale)
        flat = dict(zip(FLAT_FEATURES, (*sizes, self._area_px / (length_px * width_px)), strict=True))
        if self.relief is None:
            return flat
        relief = (self.relief, self._solid_mask, self._scale)
        return flat | sturdy_features(*relief) | height_features(*relief)

    @property
    def _solid_mask(self) -> Mask:
        return np.ones(self.picture.shape[:2], np.uint8) if self.mask is None else self.mask

    @cached_property
    def _as_relief(self) -> "Subject":
        assert self.relief is not None
        return Subject(relief_picture(self.relief, self._scale), self.mask)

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


def turn(picture: Picture, way: int) -> Picture:
    """One of the eight ways to lay a square down. Neighbouring ways differ most."""
    mirrored, quarters = divmod((0, 1, 6, 7, 2, 3, 4, 5)[way % 8], 4)
    return np.ascontiguousarray(np.rot90(picture[:, ::-1] if mirrored else picture, quarters))


def _halve(picture: Picture) -> Picture:
    """Several times quicker than shrinking by an odd factor in one step."""
    height, width = picture.shape[0] // 2, picture.shape[1] // 2
    return cv2.resize(picture[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
