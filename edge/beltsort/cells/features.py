"""Mode and energy per channel and cell, in integers only.

A tie for the mode goes to the highest level. Energy is the mean square, rounded half to even.
Partial cells at the right and the bottom are dropped.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from beltsort.arrays import Array, Picture
from beltsort.kernels import inlined, kernel

CELL_PX = 3
"""The window on the belt."""
MAX_ENERGY = 255 * 255


@dataclass(frozen=True)
class Cells:
    """Two arrays of channel (blue, green, red) x cell row x cell column."""

    modes: Array
    energies: Array


def measure_cells(picture: Picture, window_px: int = CELL_PX) -> Cells:
    return _measure(picture, window_px, window_px)


def measure_region(picture: Picture) -> Cells:
    """The whole picture as a single cell."""
    return _measure(picture, picture.shape[0], picture.shape[1])


def _measure(picture: Picture, height_px: int, width_px: int) -> Cells:
    shape = (3, picture.shape[0] // height_px, picture.shape[1] // width_px)
    cells = Cells(np.empty(shape, np.uint8), np.empty(shape, np.uint16))
    rows = np.ascontiguousarray(picture).reshape(picture.shape[0], picture.shape[1] * 3)
    if height_px == width_px == 3:
        _measure_3x3(rows, cells.modes, cells.energies)
    else:
        _measure_any(rows, height_px, width_px, cells.modes, cells.energies)
    return cells


@kernel
def _measure_any(rows: Array, height_px: int, width_px: int, modes: Array, energies: Array) -> None:
    counts = np.zeros(256, np.int64)
    pixels = height_px * width_px
    for cell_row in range(modes.shape[1]):
        window = rows[cell_row * height_px : (cell_row + 1) * height_px]
        for cell_column in range(modes.shape[2]):
            for channel in range(3):
                first = cell_column * width_px * 3 + channel
                best = squares = 0
                for y in range(height_px):
                    for x in range(width_px):
                        level = window[y, np.uint64(first + 3 * x)]
                        counts[level] += 1
                        best = max(best, counts[level] << 8 | level)
                        squares += np.int64(level) * level
                if pixels > 64:
                    counts[:] = 0
                else:
                    for y in range(height_px):
                        for x in range(width_px):
                            counts[window[y, np.uint64(first + 3 * x)]] = 0
                energy, rest = divmod(squares, pixels)
                modes[channel, cell_row, cell_column] = best & 255
                energies[channel, cell_row, cell_column] = energy + (2 * rest + (energy & 1) > pixels)


@kernel
def _measure_3x3(rows: Array, modes: Array, energies: Array) -> None:
    """Sorts each row of cells into nine planes, one per place in the cell, then works along whole planes."""
    columns = modes.shape[2]
    # Whole vectors only: the odd bytes at the end of a plane would take as long as all the rest.
    padded = (3 * columns + 31) // 32 * 32
    flat = np.zeros(3 * padded, np.uint8)
    blue, green, red = flat[: 3 * columns], flat[3 * columns : 6 * columns], flat[6 * columns : 9 * columns]
    planes = np.empty((9, padded), np.uint8)
    row_modes, row_energies = np.empty(padded, np.uint8), np.empty(padded, np.uint16)
    for cell_row in range(modes.shape[1]):
        for y in range(3):
            _deal(rows[3 * cell_row + y], blue, green, red)
            _deal(flat, planes[3 * y], planes[3 * y + 1], planes[3 * y + 2])
        _modes_of_nine(planes, row_modes)
        _energies_of_nine(planes, row_energies)
        for channel in range(3):
            first = np.uint64(channel * columns)
            for column in range(np.uint64(columns)):
                modes[channel, cell_row, column] = row_modes[first + np.uint64(column)]
                energies[channel, cell_row, column] = row_energies[first + np.uint64(column)]


@inlined
def _deal(source: Array, first: Array, second: Array, third: Array) -> None:
    for i in range(len(first)):
        first[i] = source[3 * i]
        second[i] = source[3 * i + 1]
        third[i] = source[3 * i + 2]


@inlined
def _same(left: Any, right: Any) -> Any:
    return np.uint8(left == right)


@inlined
def _if_most(level: Any, count: Any, most: Any) -> Any:
    return level if count == most else np.uint8(0)


@inlined
def _modes_of_nine(planes: Array, modes: Array) -> None:
    # Each level counts only its later twins: the first of a kind then holds the full count.
    # The casts keep every step in bytes, 32 to an instruction.
    for n in range(len(modes)):
        a, b, c, d, e = planes[0, n], planes[1, n], planes[2, n], planes[3, n], planes[4, n]
        f, g, h, i = planes[5, n], planes[6, n], planes[7, n], planes[8, n]
        na = np.uint8(
            _same(a, b) + _same(a, c) + _same(a, d) + _same(a, e)
            + _same(a, f) + _same(a, g) + _same(a, h) + _same(a, i)
        )  # fmt: skip
        nb = np.uint8(
            _same(b, c) + _same(b, d) + _same(b, e) + _same(b, f) + _same(b, g) + _same(b, h) + _same(b, i)
        )
        nc = np.uint8(_same(c, d) + _same(c, e) + _same(c, f) + _same(c, g) + _same(c, h) + _same(c, i))
        nd = np.uint8(_same(d, e) + _same(d, f) + _same(d, g) + _same(d, h) + _same(d, i))
        ne = np.uint8(_same(e, f) + _same(e, g) + _same(e, h) + _same(e, i))
        nf = np.uint8(_same(f, g) + _same(f, h) + _same(f, i))
        ng = np.uint8(_same(g, h) + _same(g, i))
        nh = _same(h, i)
        most = max(na, nb, nc, nd, ne, nf, ng, nh)
        modes[n] = max(
            _if_most(a, na, most), _if_most(b, nb, most), _if_most(c, nc, most),
            _if_most(d, nd, most), _if_most(e, ne, most), _if_most(f, nf, most),
            _if_most(g, ng, most), _if_most(h, nh, most), _if_most(i, np.uint8(0), most),
        )  # fmt: skip


@inlined
def _energies_of_nine(planes: Array, energies: Array) -> None:
    for n in range(len(energies)):
        squares = np.uint32(4)  # a ninth is never exactly a half, so this rounds
        for place in range(9):
            squares = np.uint32(squares + np.uint32(planes[place, n]) * np.uint32(planes[place, n]))
        energies[n] = squares // np.uint32(9)
