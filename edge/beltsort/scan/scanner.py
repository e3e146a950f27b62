"""Takes from each frame only the belt that is new, as a line-scan camera would.

Raster row r is the belt that lay on the scan line when the odometer read r x mm_per_px.
"""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from beltsort.arrays import Picture
from beltsort.scan.raster import Raster
from beltsort.scan.view import BeltView
from beltsort.sensors.frames import Frame

_KEPT_FRAMES = 12


@dataclass(frozen=True)
class Strip:
    picture: Picture
    first_row: int
    view_row: float
    """Where in the view the first row was seen."""
    blind_rows: int
    """Belt just before this strip that passed unseen."""


class Scanner:
    def __init__(self, view: BeltView, row_multiple: int, history_px: int) -> None:
        """Strips start and end on a multiple of `row_multiple`. The raster keeps `history_px` rows."""
        self._view = view
        self._multiple = row_multiple
        self._raster = Raster(history_px + 2 * view.length_px, np.zeros((view.width_px, 3), np.uint8))
        self._frames: deque[tuple[float, Picture]] = deque(maxlen=_KEPT_FRAMES)
        self._head: int | None = None

    def recent(self, rows: int) -> tuple[int, Picture]:
        """The belt that was scanned last, and the number of its first row."""
        first_row = (self._head or 0) - rows
        return first_row, self._raster.read(first_row, 0, rows, self._view.width_px)

    def restart(self) -> None:
        self._head = None
        self._frames.clear()

    def advance(self, frame: Frame, position_mm: float, to_the_edge: bool = False) -> Strip | None:
        """The belt that has crossed the scan line since the last strip, or all that is left in view.

        A belt that stands or runs backwards gives nothing until it passes its furthest point again.
        """
        view = self._view
        position_px = position_mm / view.mm_per_px
        top = position_px - view.scan_line_px
        oldest = math.ceil(top / self._multiple) * self._multiple
        head = oldest if self._head is None else self._head
        end = int((top + view.length_px if to_the_edge else position_px) // self._multiple) * self._multiple
        first = max(head, oldest)
        if end <= first:
            return None
        picture = view.cut(frame.picture, first - top, 0, end - first, view.width_px)
        self._raster.write(first, picture)
        self._head = end
        if not self._frames or position_px - self._frames[-1][0] >= view.length_px / _KEPT_FRAMES:
            self._frames.append((position_px, frame.picture))
        return Strip(picture, first, first - top, first - head)

    def picture(self, first_row: int, left_px: int, rows: int, columns: int) -> Picture:
        """A rectangle of belt. One frame shows a tall item whole, where the raster shows it in slices."""
        view = self._view
        middle = first_row + rows / 2
        position_px, picture = min(self._frames, key=lambda kept: abs(kept[0] - middle))
        if abs(position_px - middle) + rows / 2 <= view.length_px / 3:
            return view.cut(picture, first_row - position_px + view.scan_line_px, left_px, rows, columns)
        return self._raster.read(first_row, left_px, rows, columns)
