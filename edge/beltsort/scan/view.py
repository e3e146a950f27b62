"""The part of the camera's picture that shows belt, turned and scaled to belt coordinates.

In a view the belt runs upwards: row 0 is the downstream end, and column 0 is the left edge as seen
looking downstream. The scan line is the middle row, where tall items lean least.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from beltsort.arrays import Array, Picture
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
        corner = self._corner + self._axes @ (np.array([left_px, top_px]) * step + step / fine / 2) - 0.5
        matrix = np.column_stack([self._axes * step / fine, corner])
        x, y, width, height = self.box
        cut = cv2.warpAffine(
            picture[y : y + height, x : x + width],
            matrix,
            (columns * fine, rows * fine),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return cut if fine == 1 else cv2.resize(cut, (columns, rows), interpolation=cv2.INTER_AREA)

    def grey(self, picture: Picture, most_rows: int, most_columns: int) -> tuple[Array, float]:
        """A small grey copy of the view, and the millimetres of belt in one of its rows."""
        x, y, width, height = self.box
        along, across = along_and_across(self.box, self.direction)
        row_px, column_px = -(-along // most_rows), -(-across // most_columns)
        step_x, step_y = (column_px, row_px) if self.direction in ("up", "down") else (row_px, column_px)
        columns, rows = width // step_x, height // step_y
        grey = cv2.cvtColor(picture[y : y + rows * step_y, x : x + columns * step_x], cv2.COLOR_BGR2GRAY)
        small = cv2.resize(grey, (columns, rows), interpolation=cv2.INTER_AREA)
        turns = {"up": 0, "right": 1, "down": 2, "left": 3}[self.direction]
        return np.ascontiguousarray(np.rot90(small, turns), np.float32), row_px * self.camera_mm_per_px

    def _whole_cells(self, camera_px: int) -> int:
        return int(camera_px * self.camera_mm_per_px / self.mm_per_px + 1e-6) // _GRID_PX * _GRID_PX

    @cached_property
    def _axes(self) -> Array:
        return np.array(_AXES[self.direction], np.float64).T

    @cached_property
    def _corner(self) -> Array:
        return np.where(self._axes.sum(axis=1) < 0, self.box[2:], 0)
