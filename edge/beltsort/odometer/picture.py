"""Belt position from the picture itself."""

import statistics
from collections import deque
from dataclasses import dataclass

import numpy as np

from beltsort.arrays import Array
from beltsort.motion import Motion
from beltsort.odometer.shift import DETAIL_LIMIT, Shift, changed_pixels, detail_of, measure_shift
from beltsort.scan.view import BeltView
from beltsort.sensors.frames import Frame

_KEY_ROWS = 6.0
"""Frames are compared with a key frame until the belt has moved this far, so rounding does not add up."""
_SPEED_WINDOW_NS = 40_000_000
_REPEATED_FRAME_NS = 70_000_000
"""No belt stops this fast, so a view that is unchanged so soon is a repeated frame."""
_STATIC_RATE = 0.03
_GOOD_QUALITY, _SURE_QUALITY = 0.62, 0.82


@dataclass(frozen=True)
class _Key:
    detail: Array
    time_ns: int
    position_mm: float


class PictureOdometer:
    def __init__(self, view: BeltView, static: Array | None = None) -> None:
        """`static` is the detail that stands still. It is learned on the way if it is not known."""
        self._view = view
        self._static = None if static is None else static.astype(np.float32)
        self._motion = Motion(0, 0.0, 0.0, measured=False)
        self._key: _Key | None = None
        self._readings: list[tuple[int, float]] = []
        self._good_speeds: deque[float] = deque([0.0], maxlen=7)
        self._unconfirmed: Motion | None = None
        self._last_moved: Array | None = None

    def locate(self, frame: Frame) -> float:
        detail, mm_per_row = detail_of(self._view, frame.picture)
        key, time_ns = self._key, frame.time_ns
        if key is None or self._static is None:
            self._static = np.zeros_like(detail) if self._static is None else self._static
            return self._hold(time_ns, detail)
        moving, weights = detail - self._static, changed_pixels(key.detail, detail)
        was_moving = self._last_moved is not None or self._unconfirmed
        if weights is None and was_moving and time_ns - key.time_ns < _REPEATED_FRAME_NS:
            return self._motion.position_mm
        unconfirmed, self._unconfirmed = self._unconfirmed, None
        if weights is None:
            if self._is_still_in_view(moving):
                return self._record(time_ns, self._motion.position_mm, good=True)
            return self._hold(time_ns, detail)
        expected_rows = (self._motion.position_at(time_ns) - key.position_mm) / mm_per_row
        if (shift := measure_shift(key.detail - self._static, moving, weights, expected_rows)) is None:
            return self._hold(time_ns, detail)
        travel_mm, elapsed_s = shift.rows * mm_per_row, max(time_ns - key.time_ns, 1) / 1e9
        position_mm = key.position_mm + travel_mm
        if not self._is_plausible(shift, expected_rows, travel_mm / elapsed_s):
            # Noise can match by chance, but not twice running at the same speed.
            if shift.quality < _GOOD_QUALITY:
                return self._hold(time_ns, detail)
            if not (unconfirmed and _agree(shift.rows, unconfirmed.speed_mm_per_s * elapsed_s / mm_per_row)):
                self._unconfirmed = Motion(time_ns, position_mm, travel_mm / elapsed_s)
                return self._hold(time_ns, detail)
            position_mm = unconfirmed.position_mm + travel_mm
            self._readings = [(unconfirmed.time_ns, unconfirmed.position_mm)]
            self._good_speeds.clear()
            self._key = _Key(detail, time_ns, position_mm)
        self._last_moved = weights
        if abs(shift.rows) >= _KEY_ROWS:
            self._key = _Key(detail, time_ns, position_mm)
            self._static += _STATIC_RATE * moving
        return self._record(time_ns, position_mm, shift.quality >= _GOOD_QUALITY)

    def motion(self, now_ns: int) -> Motion:
        return self._motion

    def _is_plausible(self, shift: Shift, expected_rows: float, speed_mm_per_s: float) -> bool:
        if shift.quality < _GOOD_QUALITY:
            return self._motion.measured and abs(shift.rows - expected_rows) <= 0.1 * abs(expected_rows) + 0.5
        # Uneven time stamps make a belt seem to halt and then leap.
        stutters = shift.quality >= _SURE_QUALITY and 0 <= speed_mm_per_s <= 3 * max(self._good_speeds)
        return stutters or _agree(shift.rows, expected_rows)

    def _is_still_in_view(self, moving: Array) -> bool:
        """Whether what last moved is still there. If so, an unchanged view is a belt that stands."""
        if self._last_moved is None:
            return False
        return bool(np.count_nonzero(np.abs(moving * self._last_moved) > DETAIL_LIMIT / 3) > 20)

    def _record(self, time_ns: int, position_mm: float, good: bool) -> float:
        self._readings.append((time_ns, position_mm))
        while len(self._readings) > 2 and self._readings[1][0] <= time_ns - _SPEED_WINDOW_NS:
            del self._readings[0]
        first_ns, first_mm = self._readings[0]
        self._motion = Motion(
            time_ns, position_mm, (position_mm - first_mm) / max(time_ns - first_ns, 1) * 1e9
        )
        if good:
            self._good_speeds.append(self._motion.speed_mm_per_s)
        return position_mm

    def _hold(self, time_ns: int, detail: Array) -> float:
        """Nothing can be seen to move, so the belt is taken to keep its last good speed."""
        speed_mm_per_s = statistics.median(self._good_speeds)
        position_mm = self._motion.position_mm + speed_mm_per_s * (time_ns - self._motion.time_ns) / 1e9
        self._key, self._last_moved = _Key(detail, time_ns, position_mm), None
        self._readings = [(time_ns, position_mm)]
        self._motion = Motion(time_ns, position_mm, speed_mm_per_s, measured=False)
        return position_mm


def _agree(rows: float, expected_rows: float) -> bool:
    return abs(rows - expected_rows) <= 0.25 * abs(expected_rows) + 1.2
