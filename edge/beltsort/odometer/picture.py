"""Belt position from the picture itself."""

import numpy as np

from beltsort.arrays import Array
from beltsort.motion import Motion
from beltsort.odometer.shift import DETAIL_LIMIT, changed_pixels, detail_of, measure_shift
from beltsort.scan.view import BeltView
from beltsort.sensors.frames import Frame

_KEY_ROWS = 6.0
"""Frames are compared with a key frame until the belt has moved this far, so that rounding does not add up."""
_SPEED_WINDOW_NS = 40_000_000
_STATIC_RATE = 0.03
_SURE_QUALITY = 0.7


class PictureOdometer:
    def __init__(self, view: BeltView, speed_mm_per_s: float = 0.0) -> None:
        """`speed_mm_per_s` is held until something is seen to move."""
        self._view = view
        self._motion = Motion(0, 0.0, speed_mm_per_s, measured=False)
        self._static: Array | None = None
        self._key: tuple[Array, float] | None = None
        self._readings: list[tuple[int, float]] = []

    def locate(self, frame: Frame) -> float:
        detail, mm_per_row = detail_of(self._view, frame.picture)
        if self._key is None or self._static is None:
            self._static, self._key = np.zeros_like(detail), (detail, 0.0)
            self._motion = Motion(frame.time_ns, 0.0, self._motion.speed_mm_per_s, measured=False)
            self._readings = [(frame.time_ns, 0.0)]
            return 0.0
        key, key_mm = self._key
        held_mm = self._motion.position_at(frame.time_ns)
        moving = detail - self._static
        if (weights := changed_pixels(key, detail)) is None:
            if np.count_nonzero(np.abs(moving) > DETAIL_LIMIT / 3) > 20:
                return self._record(frame.time_ns, self._motion.position_mm)
            return self._hold(frame.time_ns, held_mm, detail)
        shift = measure_shift(key - self._static, moving, weights, (held_mm - key_mm) / mm_per_row)
        if shift is None:
            return self._hold(frame.time_ns, held_mm, detail)
        position_mm = key_mm + shift.rows * mm_per_row
        surprise_mm = abs(position_mm - held_mm) - 0.3 * abs(held_mm - key_mm)
        if surprise_mm > 3 * mm_per_row and shift.quality < _SURE_QUALITY:
            return self._hold(frame.time_ns, held_mm, detail)
        if abs(shift.rows) >= _KEY_ROWS:
            self._key = (detail, position_mm)
            self._static += _STATIC_RATE * moving
        return self._record(frame.time_ns, position_mm)

    def motion(self, now_ns: int) -> Motion:
        return self._motion

    def _record(self, time_ns: int, position_mm: float) -> float:
        self._readings.append((time_ns, position_mm))
        while len(self._readings) > 2 and self._readings[1][0] <= time_ns - _SPEED_WINDOW_NS:
            del self._readings[0]
        first_ns, first_mm = self._readings[0]
        self._motion = Motion(
            time_ns, position_mm, (position_mm - first_mm) / max(time_ns - first_ns, 1) * 1e9
        )
        return position_mm

    def _hold(self, time_ns: int, position_mm: float, detail: Array) -> float:
        """Nothing can be seen to move, so the belt is taken to keep its last speed."""
        self._key = (detail, position_mm)
        self._readings = [(time_ns, position_mm)]
        self._motion = Motion(time_ns, position_mm, self._motion.speed_mm_per_s, measured=False)
        return position_mm
