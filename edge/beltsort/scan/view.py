"""The part of the camera's picture that shows belt, turned and scaled to belt coordinates.

In a view the belt runs upwards: row 0 is the downstream end, and column 0 is the left edge as seen
looking downstream. The scan line is the middle row, where tall items lean least.
"""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from beltsort.arrays import Array, Picture
from beltsort.scan.optics import Optics
from beltsort.site.geometry import Box, Direction, along_and_across

_GRID_PX = 3
"""Views are a whole number of cells long and wide."""

# For each direction, the picture's steps (x, y) for one column and one row of the view.
_AXES = {
    "up": ((1, 0), (0, 1)),
    "down": ((-1, 0), (0, -1)),
    "left": ((0, -1), (1, 0)),
    "right": ((0, 1), (-1, 0)),
}


@dataclass(frozen=True)
class BeltView:
    box: Box
    direction: Direction
    camera_mm_per_px: float
    mm_per_px: float
    optics: Optics | None = None
    """With them, the box and the direction are those of an ideal camera that looks straight down."""
    lamp_gains: list[float] = field(default_factory=list, compare=False)
    """Blue, green and red. Whoever watches a white reference keeps them up to date."""

    @cached_property
    def length_px(self) -> int:
        return self._whole_cells(along_and_across(self.box, self.direction)[0])

    @cached_property
    def width_px(self) -> int:
        return self._whole_cells(along_and_across(self.box, self.direction)[1])

    @property
    def scan_line_px(self) -> int:
        return self.length_px // 2

    def whole(self, picture: Picture) -> Picture:
        return self.cut(picture, 0, 0, self.length_px, self.width_px)

    def cut(self, picture: Picture, top_px: float, left_px: float, rows: int, columns: int) -> Picture:
        """A rectangle of the view. Only its own pixels are touched."""
        step = self.mm_per_px / self.camera_mm_per_px
        # Sampling finer and averaging keeps fine print from turning into false patterns.
        fine = max(round(step), 1)
        start_px = np.array([left_px, top_px]) * step
        cut = self._warp(picture, start_px, np.full(2, step / fine), rows * fine, columns * fine)
        if fine > 1:
            cut = cv2.resize(cut, (columns, rows), interpolation=cv2.INTER_AREA)
        if self.optics:
            cut = self.optics.even_out(cut, self._on_belt_mm(start_px), self.mm_per_px)
        return cv2.transform(cut, np.diag(self.lamp_gains)) if self.lamp_gains else cut

    def thumbnail(self, picture: Picture, most_rows: int, most_columns: int) -> tuple[Picture, float]:
        """A small copy of the view, and the millimetres of belt in one of its rows."""
        along, across = along_and_across(self.box, self.direction)
        # Halving is the one way of shrinking that is quick, so sample down to twice the size first.
        row_px = max(along / most_rows / 2, 0.5)
        columns, rows = min(most_columns, across), int(along / row_px / 2)
        steps = np.array([across / columns / 2, row_px])
        small = self._warp(picture, np.zeros(2), steps, 2 * rows, 2 * columns)
        return cv2.resize(
            small, (columns, rows), interpolation=cv2.INTER_AREA
        ), 2 * row_px * self.camera_mm_per_px

    def _warp(self, picture: Picture, start_px: Array, steps_px: Array, rows: int, columns: int) -> Picture:
        """Both arrays are across and along the belt, in camera pixels."""
        if self.optics:
            steps_mm = steps_px * self.camera_mm_per_px
            return self.optics.sample(picture, self._on_belt_mm(start_px), steps_mm, rows, columns)
        x, y, width, height = self.box
        corner = self._corner + self._axes @ (start_px + steps_px / 2) - 0.5
        return cv2.warpAffine(
            picture[y : y + height, x : x + width],
            np.column_stack([self._axes * steps_px, corner]),
            (columns, rows),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )

    def _on_belt_mm(self, start_px: Array) -> Array:
        """The view is a whole number of cells long, and its scan line must stay the measured one."""
        assert self.optics
        shift_mm = self.optics.size_mm[1] / 2 - self.scan_line_px * self.mm_per_px
        return np.asarray(start_px * self.camera_mm_per_px + (0, shift_mm))

    def _whole_cells(self, camera_px: int) -> int:
        return int(camera_px * self.camera_mm_per_px / self.mm_per_px + 1e-6) // _GRID_PX * _GRID_PX

    @cached_property
    def _axes(self) -> Array:
        return np.array(_AXES[self.direction], np.float64).T

    @cached_property
    def _corner(self) -> Array:
        return np.where(self._axes.sum(axis=1) < 0, self.box[2:], 0)
