"""How far the belt moved between two small views.

Only what changed is compared, so rails, lamps and dirt on the lens cannot pull the answer to zero.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from beltsort.arrays import Array, Picture
from beltsort.scan.view import BeltView

DETAIL_LIMIT = 8.0
"""Grey levels. Clipping lets a wide, faint belt outvote a tall item's bright edge, which moves faster."""
_MOST_ROWS, _MOST_COLUMNS = 200, 80
_BRIGHTNESS_AND_COLOUR = np.array([[0.2, 0.5, 0.3], [0.1, -0.4, 0.3]], np.float32)
_EDGE_ROWS = 5
_MIN_CHANGE = 0.8
_MIN_CHANGED_PIXELS = 12
_MIN_QUALITY = 0.4
_NOISE_ENERGY = 200.0


@dataclass(frozen=True)
class Shift:
    rows: float
    """Positive when the belt moves forwards."""
    quality: float
    """The share of the change that this shift explains."""


def detail_of(view: BeltView, picture: Picture) -> tuple[Array, float]:
    """The view's edges and texture along the belt, and the millimetres in one of its rows."""
    small, mm_per_row = view.thumbnail(picture, _MOST_ROWS, _MOST_COLUMNS)
    # Two planes side by side, because a red item on a green belt can have the belt's own brightness.
    planes = cv2.transform(small.astype(np.float32), _BRIGHTNESS_AND_COLOUR)
    planes = np.hstack([planes[..., 0], planes[..., 1]])
    detail = cv2.GaussianBlur(planes, (3, 5), 0) - cv2.blur(planes, (3, 13))
    return detail.clip(-DETAIL_LIMIT, DETAIL_LIMIT), mm_per_row


def changed_pixels(before: Array, after: Array) -> Array | None:
    """Weights of 1 where the views differ most, or None if they differ by no more than noise."""
    change = cv2.blur(np.square(after - before), (3, 7))
    # Filters distort what is half in view.
    change[:_EDGE_ROWS] = change[-_EDGE_ROWS:] = 0
    changed = change > max(_MIN_CHANGE**2, 0.05 * float(change.max()))
    return changed.astype(np.float32) if np.count_nonzero(changed) >= _MIN_CHANGED_PIXELS else None


def measure_shift(before: Array, after: Array, weights: Array, expected_rows: float | None) -> Shift | None:
    """The shift that best explains the change, or None if none explains enough of it."""
    rows = len(after)
    reach = rows // 2

    def correlate(left: Array, right: Array) -> Array:
        # Entry (i, j) pairs row i of `after` with row j of `before`. Padding makes diagonals columns.
        padded = np.zeros((rows, 2 * rows + 1), np.float32)
        padded[:, rows:-1] = left @ right.T
        diagonals = np.append(padded, np.zeros(rows, np.float32)).reshape(rows, -1).sum(axis=0)
        return np.asarray(diagonals[rows - reach : rows + reach + 1])

    def overlap(per_row: Array) -> Array:
        return np.convolve(per_row[::-1], np.ones(rows))[rows - 1 - reach : rows + reach]

    weighted = weights * after
    energy = overlap((weighted * after).sum(axis=1)) + correlate(weights, before * before)
    # The added terms keep a faint speck, or a shift that leaves little in view, from looking like a match.
    likeness = 2 * correlate(weighted, before) / (energy + 0.05 * energy[reach] + _NOISE_ENERGY)
    preference = likeness
    if expected_rows is not None:
        # A patterned belt, or evenly spaced items, match at several shifts.
        distance = np.abs(np.arange(-reach, reach + 1) - expected_rows)
        preference = likeness * (1 - 0.3 * np.minimum(distance / (4 + abs(expected_rows)), 1))
    best = 1 + int(np.argmax(preference[1:-1]))
    while 1 < best < 2 * reach - 1 and (step := int(np.argmax(likeness[best - 1 : best + 2])) - 1):
        best += step
    low, peak, high = likeness[best - 1 : best + 2]
    if peak < _MIN_QUALITY or peak < max(low, high):
        return None
    fraction = (high - low) / (2 * (2 * peak - low - high) + 1e-9)
    return Shift(float(best - reach + fraction), float(peak))
