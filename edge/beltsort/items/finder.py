"""Follows blobs through the rolling raster and reports each item once."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from beltsort.arrays import Array
from beltsort.cells.features import CELL_PX
from beltsort.items.belt_model import CLEAR, BeltModel, cell_levels
from beltsort.items.blobs import JOIN_CELLS, Blob, find_blobs, is_item, without_seams
from beltsort.items.item import Footprint, Sighting
from beltsort.items.split import split_blob
from beltsort.scan.scanner import Strip

_SEAM_MM = 36.0
_RAISED_MM = 8.0
_STRETCH_MM = 30.0
"""A long item is passed on in stretches of at least this length."""


@dataclass
class _LongItem:
    item_id: int
    first_row: int
    reported_row: int
    edge: Blob
    """Its cells in the last rows that were reported, in raster coordinates."""


class ItemFinder:
    def __init__(
        self, belt: BeltModel, mm_per_px: float, min_item_mm: float, max_item_mm: float, last_id: int = 0
    ) -> None:
        self._belt = belt
        self._cell_mm = mm_per_px * CELL_PX
        self._min_cells = (min_item_mm / self._cell_mm) ** 2
        self._max_rows = max_item_mm / self._cell_mm
        self._seam_rows = round(_SEAM_MM / self._cell_mm)
        self._first_row = 0
        self._contrast: Array = np.zeros((0, 0), np.uint8)
        self._levels: Array = np.zeros((3, 0, 0), np.float32)
        self._long_items: list[_LongItem] = []
        self.last_id = last_id
        self.unfinished: list[Footprint] = []
        """Blobs on the scan line that are not reported yet."""

    @property
    def sees_endless_item(self) -> bool:
        return any(self._is_endless(each) for each in self._long_items)

    def snapshot(self) -> dict[str, Array] | None:
        """All that it needs to go on from here. None while it follows a long item."""
        if self._long_items:
            return None
        place = np.array([self._first_row, self.last_id])
        return {
            "place": place,
            "contrast": self._contrast.copy(),
            "seen": self._levels,
            **self._belt.snapshot(),
        }

    def resume(self, snapshot: Mapping[str, Array]) -> None:
        self._first_row, self.last_id = snapshot["place"].tolist()
        self._contrast, self._levels = snapshot["contrast"], snapshot["seen"]

    def add(self, strip: Strip, decide_after_mm: float, heights_mm: Array | None = None) -> list[Sighting]:
        """Items that this strip ends, and those that reach `decide_after_mm` past the scan line."""
        sightings = self.flush() if strip.blind_rows else []
        levels = cell_levels(strip.picture)
        contrast = self._belt.follow(levels, strip.view_row)
        if heights_mm is not None:
            # Height finds what colour cannot: a black item on a black belt.
            contrast[heights_mm[1::CELL_PX, 1::CELL_PX] > _RAISED_MM] = CLEAR
        if len(self._contrast):
            contrast = np.concatenate([self._contrast, contrast])
            levels = np.concatenate([self._levels, levels], axis=1)
        else:
            self._first_row = strip.first_row // CELL_PX
        self._contrast, self._levels = contrast, levels
        return sightings + self._report(
            len(contrast) - JOIN_CELLS, len(contrast) - decide_after_mm / self._cell_mm
        )

    def flush(self) -> list[Sighting]:
        """Report what is open, because the belt after it will not be seen."""
        sightings = self._report(len(self._contrast), -1)
        self._contrast = self._contrast[:0]
        return sightings

    def _report(self, ended_by_row: int, overdue_row: float) -> list[Sighting]:
        sightings: list[Sighting] = []
        waiting: list[Blob] = []
        long_items, self._long_items = self._long_items, []
        seamless = without_seams(self._contrast, self._seam_rows)
        # The newest rows may yet prove to be the front of a wide item. Older ones are cleared for good.
        self._contrast[: -self._seam_rows - 1] = seamless[: -self._seam_rows - 1]
        for blob in sorted(find_blobs(seamless), key=lambda blob: blob.top):
            if owner := next((each for each in long_items if self._continues(each, blob)), None):
                sightings += self._extend(owner, blob, ended_by_row)
            elif blob.bottom > ended_by_row and blob.top > overdue_row:
                waiting.append(blob)
            elif is_item(blob, self._contrast, self._min_cells):
                for part in split_blob(blob, self._levels, self._min_cells):
                    if part.bottom <= ended_by_row or part.top <= overdue_row:
                        sightings += self._begin(part, ended_by_row)
                    else:
                        waiting.append(part)
            elif blob.bottom > ended_by_row:
                waiting.append(blob)
        self.unfinished = [self._footprint(blob) for blob in waiting]
        needed = [blob.top for blob in waiting] + [
            each.edge.top - self._first_row for each in self._long_items
        ]
        # The margin keeps a seam, and an item too young to be a blob, in sight.
        keep_from = min([len(self._contrast) - 2 * self._seam_rows, *needed]) - JOIN_CELLS
        keep_from = max(keep_from, len(self._contrast) - int(self._max_rows) - 4 * JOIN_CELLS, 0)
        self._contrast, self._levels = self._contrast[keep_from:], self._levels[:, keep_from:]
        self._first_row += keep_from
        return sightings

    def _begin(self, blob: Blob, ended_by_row: int) -> list[Sighting]:
        self.last_id += 1
        ended = blob.bottom <= ended_by_row
        if ended:
            self._erase(blob)
        else:
            long_item = _LongItem(self.last_id, self._first_row + blob.top, 0, blob)
            self._advance(long_item, blob)
            if self._is_endless(long_item):
                return []
        return [Sighting(self.last_id, self._footprint(blob), blob.tangled)]

    def _extend(self, owner: _LongItem, blob: Blob, ended_by_row: int) -> list[Sighting]:
        fresh = blob.mask.copy()
        fresh[: max(owner.reported_row - self._first_row - blob.top, 0)] = 0
        stretch = blob.part(fresh)
        ended = blob.bottom <= ended_by_row
        if ended:
            self._erase(blob)
        elif len(stretch.mask) * self._cell_mm < _STRETCH_MM:
            self._long_items.append(owner)
            return []
        else:
            # An item that forks goes on as two, under one number.
            self._advance(_LongItem(owner.item_id, owner.first_row, 0, blob), blob)
        if self._is_endless(owner) or not stretch.area:
            return []
        return [Sighting(owner.item_id, self._footprint(stretch), first=False)]

    def _advance(self, long_item: _LongItem, blob: Blob) -> None:
        """Erase what was reported of a long item, but for an edge to know its next stretch by."""
        behind = blob.mask.copy()
        behind[-(self._seam_rows + JOIN_CELLS) :] = 0
        edge = blob.part(blob.mask - behind)
        if behind.any():
            self._erase(blob.part(behind))
        long_item.reported_row = self._first_row + blob.bottom
        long_item.edge = Blob(self._first_row + edge.top, edge.left, edge.mask)
        self._long_items.append(long_item)

    def _continues(self, long_item: _LongItem, blob: Blob) -> bool:
        grid = np.zeros_like(self._contrast)
        edge = long_item.edge
        Blob(edge.top - self._first_row, edge.left, edge.mask).within(grid)[:] = edge.mask
        return bool((blob.within(grid) & blob.mask).any())

    def _is_endless(self, long_item: _LongItem) -> bool:
        return long_item.reported_row - long_item.first_row > self._max_rows

    def _erase(self, blob: Blob) -> None:
        cells = blob.within(self._contrast)
        cells[cv2.dilate(blob.mask, np.ones((3, 3), np.uint8)) > 0] = 0

    def _footprint(self, blob: Blob) -> Footprint:
        cell_mm = self._cell_mm
        return Footprint((self._first_row + blob.top) * cell_mm, blob.left * cell_mm, cell_mm, blob.mask)
