"""What the empty belt looks like in every cell of the view, and how far a strip departs from it.

The learned picture holds what stands still: stripes, rails and uneven light. Its spread holds what passes:
dirt and texture. One gain follows the lamp and the exposure, and a slow one per lane follows wear and spills.
"""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from beltsort.arrays import Array, Picture
from beltsort.cells.features import CELL_PX, MAX_ENERGY, measure_cells
from beltsort.kernels import inlined, kernel

BELT, FAINT, CLEAR = 0, 1, 2
"""A cell's contrast. Faint cells count only next to clear ones."""

_LEVEL_OF_ENERGY = np.sqrt(np.arange(MAX_ENERGY + 1, dtype=np.float32))
_CLEAR_RATIO = 1.6
_SPREADS = 3.5
_DRIFT_PER_ROW = 0.004


def cell_levels(picture: Picture) -> Array:
    """Root mean square per channel and cell, which is steadier than the mode."""
    return _LEVEL_OF_ENERGY.take(measure_cells(picture).energies)


class BeltModel:
    def __init__(self, views: Sequence[Array]) -> None:
        """Learn from the cell levels of several views. They may hold items, each in another place."""
        stack = np.array(views)
        typical = np.median(stack[:, :, ::2, ::2], axis=(2, 3), keepdims=True)
        usual = np.median(typical, axis=0)
        stack *= usual / np.maximum(typical, 1)
        # Items may cover a cell in most views, so start from the views nearest the belt's overall colour.
        remoteness = np.abs(stack - usual).sum(axis=1, keepdims=True)
        levels = _mean_where(stack, remoteness <= np.quantile(remoteness, 0.4, axis=0))
        for _ in range(3):
            slack = np.minimum(0.2 * levels.mean(axis=0), 12)
            near = np.abs(stack - levels).max(axis=1, keepdims=True) <= 14 + slack
            levels = np.where(near.any(axis=0), _mean_where(stack, near), levels)
        brighter = np.maximum((stack - levels).mean(axis=1, keepdims=True), 0)
        # The tolerated excess is wider than `near`, so that rough dirt widens the spread.
        tolerated = (brighter > 0) & (brighter <= 20 + slack)
        spread = np.sqrt(np.maximum(cv2.blur(_mean_where(brighter**2, tolerated)[0], (3, 9)), 0))
        self._levels: Array = np.ascontiguousarray(np.maximum(levels, 2), np.float32)
        # The edge of a rail or a stripe wanders by a cell as the frame shakes and the belt tracks.
        edges = cv2.morphologyEx(levels.mean(axis=0), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        self._spread: Array = np.asarray(np.maximum(spread, edges / _SPREADS), np.float32)
        self._gain: Array | None = None
        self._lane_gains: Array = np.ones((3, stack.shape[3]), np.float32)

    def snapshot(self) -> dict[str, Array]:
        gain = {} if self._gain is None else {"gain": self._gain.copy()}
        return {"levels": self._levels, "spread": self._spread, "lane_gains": self._lane_gains.copy(), **gain}

    @classmethod
    def resumed(cls, snapshot: Mapping[str, Array]) -> "BeltModel":
        model = cls.__new__(cls)
        model._levels, model._spread = snapshot["levels"], snapshot["spread"]
        model._gain, model._lane_gains = snapshot.get("gain"), snapshot["lane_gains"]
        return model

    def follow(self, levels: Array, view_row: float) -> Array:
        """The contrast of each cell of the next strip. The model drifts with the strip's belt cells."""
        rows = (round(view_row / CELL_PX) + np.arange(levels.shape[1])).clip(0, len(self._spread) - 1)
        belt = self._levels[:, rows] * self._lane_gains[:, None]
        gain = _overall_gain(levels, belt) if self._gain is None else self._gain
        contrast, self._gain = _compare(levels, np.ascontiguousarray(belt), self._spread[rows], gain)
        _drift(levels, belt, contrast, self._gain, self._lane_gains)
        return contrast

    def compare_still(self, levels: Array) -> Array:
        """The contrast of each cell of a whole view, whose light owes nothing to the view before."""
        return _compare(levels, self._levels, self._spread, _overall_gain(levels, self._levels))[0]


def _overall_gain(levels: Array, belt: Array) -> Array:
    return np.asarray(np.median(np.maximum(levels, 1) / belt, axis=(1, 2)), np.float32)


def _mean_where(stack: Array, chosen: Array) -> Array:
    return np.asarray((stack * chosen).sum(axis=0) / np.maximum(chosen.sum(axis=0), 1), np.float32)


def _compare(levels: Array, belt: Array, spread: Array, gain: Array) -> tuple[Array, Array]:
    """The contrast, and the gain that fits this strip."""
    contrast = _contrast(levels, belt, spread, gain)
    if np.count_nonzero(contrast) > 0.6 * contrast.size:
        # Either the light jumped, or an item covers the belt. Only light leaves the belt's own pattern.
        jumped = _median_gain(levels, belt, np.zeros_like(contrast), gain)
        step = jumped / gain
        if step.min() > 0.4 and step.max() < min(2.0, 1.2 * step.min()):
            relit = _contrast(levels, belt, spread, jumped)
            if np.count_nonzero(relit) < 0.35 * relit.size and _spans_the_belt(contrast):
                return relit, jumped
    seen = _median_gain(levels, belt, contrast, gain)
    if np.abs(seen / gain - 1).max() > 0.05:
        contrast = _contrast(levels, belt, spread, seen)
    return contrast, seen


def _spans_the_belt(contrast: Array) -> bool:
    return bool(np.count_nonzero(contrast.any(axis=0)) > 0.85 * contrast.shape[1])


@inlined
def _departure(
    blue: float, green: float, red: float, belt: tuple[float, float, float], spread: float
) -> float:
    """1 is where a cell stops being belt."""
    light, belt_light = (blue + green + red) / 3, (belt[0] + belt[1] + belt[2]) / 3
    brighter = (light - belt_light) / max(12 + min(0.16 * belt_light, 8), _SPREADS * spread)
    ratio, lost = light / belt_light, max(belt_light - light, 0)
    tint = max(abs(blue - ratio * belt[0]), abs(green - ratio * belt[1]), abs(red - ratio * belt[2]))
    tint /= 7 + 0.05 * light + 0.15 * lost + 0.4 * spread
    # A shadow keeps the belt's colour and some of its light. On a dark grey belt nothing darker is an item.
    darker = (lost / max(0.33 * belt_light, 60, _SPREADS * spread)) ** 2
    return max(brighter, tint, darker * (1 + 6 * tint * (1 - min(belt) / max(belt))))


@kernel
def _contrast(levels: Array, belt: Array, spread: Array, gain: Array) -> Array:
    contrast = np.empty(spread.shape, np.uint8)
    blue_gain, green_gain, red_gain = gain[0], gain[1], gain[2]
    for row in range(spread.shape[0]):
        for lane in range(spread.shape[1]):
            departure = _departure(
                levels[0, row, lane],
                levels[1, row, lane],
                levels[2, row, lane],
                (
                    belt[0, row, lane] * blue_gain,
                    belt[1, row, lane] * green_gain,
                    belt[2, row, lane] * red_gain,
                ),
                spread[row, lane] * green_gain,
            )
            contrast[row, lane] = np.uint8(departure > 1) + np.uint8(departure > _CLEAR_RATIO)
    return contrast


@kernel
def _median_gain(levels: Array, belt: Array, contrast: Array, gain: Array) -> Array:
    """The median over the belt cells, or the old gain if too few are in sight."""
    rows, lanes = contrast.shape
    ratios = np.empty((3, rows * lanes), np.float32)
    count = tried = 0
    for place in range(0, rows * lanes, 1 + 2 * (rows * lanes // 800)):
        row, lane = divmod(place, lanes)
        tried += 1
        if contrast[row, lane] == BELT:
            for channel in range(3):
                ratios[channel, count] = max(levels[channel, row, lane], 1) / belt[channel, row, lane]
            count += 1
    found = gain.copy()
    # Cells in a shadow are belt too, but say nothing of the lamp unless nearly all are that dark.
    lit = np.flatnonzero(ratios[1, :count] > 0.85 * gain[1])
    chosen = lit if len(lit) > tried // 4 else np.arange(count)
    if count > tried // 3:
        for channel in range(3):
            found[channel] = np.median(ratios[channel][chosen])
    return found


@kernel
def _drift(levels: Array, belt: Array, contrast: Array, gain: Array, lane_gains: Array) -> None:
    for channel in range(3):
        for row in range(contrast.shape[0]):
            for lane in range(contrast.shape[1]):
                error = levels[channel, row, lane] / (belt[channel, row, lane] * gain[channel]) - 1
                step = _DRIFT_PER_ROW * min(max(error, -0.05), 0.05) * (contrast[row, lane] == BELT)
                lane_gains[channel, lane] *= 1 + step
        # What all lanes share is the lamp's doing. Left here, the two gains could run apart for ever.
        shared = lane_gains[channel].mean()
        for lane in range(contrast.shape[1]):
            lane_gains[channel, lane] = min(max(lane_gains[channel, lane] / shared, 0.3), 3)
        gain[channel] *= shared
