"""The CBR paper's algorithm step for step, compiled: the baseline for `bench cells`."""

import numpy as np

from beltsort.arrays import Array, Picture
from beltsort.graders.case_index import ENERGY_LIMIT, MODE_LIMIT
from beltsort.kernels import kernel


@kernel
def literal_scores(picture: Picture, window_px: int, case_modes: Array, case_energies: Array) -> Array:
    """A full histogram for each cell and channel, then the cases one by one."""
    scores = np.zeros(len(case_modes), np.int32)
    histogram = np.zeros(256, np.int32)
    modes, energies = np.zeros(3, np.int32), np.zeros(3, np.int32)
    for left in range(0, picture.shape[1] - window_px + 1, window_px):
        for top in range(0, picture.shape[0] - window_px + 1, window_px):
            for channel in range(3):
                histogram[:] = 0
                for x in range(left, left + window_px):
                    for y in range(top, top + window_px):
                        histogram[picture[y, x, channel]] += 1
                most, mode, squares = histogram[0], 0, 0
                for level in range(256):
                    if most <= histogram[level]:
                        most, mode = histogram[level], level
                    squares += level * level * histogram[level]
                modes[channel] = mode
                energies[channel] = round(squares / (window_px * window_px))
            for row in range(len(case_modes)):
                passes = 0
                for channel in range(3):
                    if (
                        abs(case_modes[row, channel] - modes[channel]) <= MODE_LIMIT
                        and abs(case_energies[row, channel] - energies[channel]) <= ENERGY_LIMIT
                    ):
                        passes += 1
                if passes == 3:
                    scores[row] += 1
                    break
    return scores
