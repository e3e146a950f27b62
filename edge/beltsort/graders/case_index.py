"""Finds each cell's first matching case at a cost that barely depends on the number of cases.

Every triple of modes has its own list of the cases within reach, in file order, so a lookup compares
energies only. Lists exist only for the 4x4x4 blocks of mode space that some case reaches.
"""

from typing import Any

import numpy as np

from beltsort.arrays import Array
from beltsort.cells.features import Cells
from beltsort.kernels import inlined, kernel

MODE_LIMIT = 2
ENERGY_LIMIT = 1500
NO_CASE = -1

# Three energies share one word, in fields wide enough that a difference never borrows from its neighbour.
_FIELDS = 1 | 1 << 20 | 1 << 40
_GUARDS = _FIELDS << 18
_LOWER = _GUARDS + _FIELDS * ENERGY_LIMIT
_UPPER = _FIELDS * (2 * ENERGY_LIMIT + 1)


class CaseIndex:
    def __init__(self, modes: Array, energies: Array) -> None:
        """Both arrays are cases x 3, in the cells' channel order."""
        self.size = len(modes)
        words = energies.astype(np.int64) @ np.array([1, 1 << 20, 1 << 40])
        self._blocks, self._starts, self._rows = _build(np.ascontiguousarray(modes, np.int64))
        self._words = _LOWER - words

    def match(self, cells: Cells) -> Array:
        """The row of each cell's first matching case, or NO_CASE."""
        modes, energies = cells.modes.reshape(3, -1), cells.energies.reshape(3, -1)
        return _match(modes, energies, self._blocks, self._starts, self._rows, self._words)

    def count(self, cells: Cells) -> Array:
        """How many cells each case scores for."""
        return _count(self.match(cells), self.size)


@inlined
def _block(blue: Any, green: Any, red: Any) -> Any:
    return np.uint32((blue >> 2) << 12 | (green >> 2) << 6 | red >> 2)


@inlined
def _place(blue: Any, green: Any, red: Any) -> Any:
    return np.uint32((blue & 3) << 4 | (green & 3) << 2 | red & 3)


@inlined
def _reach(mode: Any) -> range:
    return range(max(mode - MODE_LIMIT, 0), min(mode + MODE_LIMIT, 255) + 1)


@kernel
def _build(modes: Array) -> tuple[Array, Array, Array]:
    blocks = np.zeros(64**3, np.uint32)  # block 0 stays empty, for all modes that no case reaches
    slots = np.empty(len(modes) * (2 * MODE_LIMIT + 1) ** 3, np.uint32)
    owners = np.empty(len(slots), np.uint32)
    slot_count, entries = 64, 0
    for row in range(len(modes)):
        for blue in _reach(modes[row, 0]):
            for green in _reach(modes[row, 1]):
                for red in _reach(modes[row, 2]):
                    block = _block(blue, green, red)
                    if blocks[block] == 0:
                        blocks[block] = slot_count
                        slot_count += 64
                    slots[entries] = blocks[block] + _place(blue, green, red)
                    owners[entries] = row
                    entries += 1
    starts = np.zeros(slot_count + 1, np.uint32)
    for entry in range(entries):
        starts[slots[entry]] += 1
    for slot in range(slot_count):
        starts[slot + 1] += starts[slot]
    rows = np.empty(entries, np.uint32)
    for entry in range(entries - 1, -1, -1):
        starts[slots[entry]] -= 1
        rows[starts[slots[entry]]] = owners[entry]
    return blocks, starts, rows


@kernel
def _match(modes: Array, energies: Array, blocks: Array, starts: Array, rows: Array, words: Array) -> Array:
    """Works in rounds, each trying one more case on the cells still open, with no branch to mispredict."""
    count = modes.shape[1]
    matches = np.empty(count, np.int32)
    block_of, place_of = np.empty(count, np.uint32), np.empty(count, np.uint32)
    word_of = np.empty(count, np.int64)
    for cell in range(count):
        matches[cell] = NO_CASE
        block_of[cell] = _block(modes[0, cell], modes[1, cell], modes[2, cell])
        place_of[cell] = _place(modes[0, cell], modes[1, cell], modes[2, cell])
    for cell in range(count):
        word_of[cell] = (
            energies[0, cell] | np.int64(energies[1, cell]) << 20 | np.int64(energies[2, cell]) << 40
        )

    open_cells, cursors, ends = np.empty(count, np.uint32), block_of, place_of
    still_open = np.uint64(0)
    for cell in range(count):
        slot = np.uint64(blocks[block_of[cell]] + place_of[cell])
        start, end = starts[slot], starts[slot + np.uint64(1)]
        open_cells[still_open], cursors[still_open], ends[still_open] = cell, start, end
        still_open += np.uint64(start < end)
    while still_open:
        tried, still_open = still_open, np.uint64(0)
        for n in range(tried):
            open_cell, cursor, end = open_cells[n], cursors[n], ends[n]
            row = rows[cursor]
            above = word_of[open_cell] + words[row]
            missed = (above & ~(above - _UPPER) & _GUARDS) != _GUARDS
            matches[open_cell] = np.int32(row) | -np.int32(missed)
            open_cells[still_open], cursors[still_open], ends[still_open] = open_cell, cursor + 1, end
            still_open += np.uint64(missed & (cursor + 1 < end))
    return matches


@kernel
def _count(matches: Array, size: int) -> Array:
    counts = np.zeros(size + 1, np.int32)
    for row in matches:
        counts[np.uint32(row + 1)] += 1
    return counts[1:]
