"""A belt with one speed, and a contact that says whether it runs."""

from collections.abc import Callable

from beltsort.motion import Motion
from beltsort.sensors.frames import Frame


class FixedSpeedOdometer:
    def __init__(self, speed_mm_per_s: float, is_running: Callable[[], bool]) -> None:
        self._speed_mm_per_s = speed_mm_per_s
        self._is_running = is_running
        self._last: Motion | None = None

    def locate(self, frame: Frame) -> float:
        return self._read(frame.time_ns).position_at(frame.time_ns)

    def motion(self, now_ns: int) -> Motion:
        last = self._read(now_ns)
        return Motion(now_ns, last.position_at(now_ns), last.speed_mm_per_s)

    def _read(self, time_ns: int) -> Motion:
        speed = self._speed_mm_per_s if self._is_running() else 0.0
        if self._last is None:
            self._last = Motion(time_ns, 0.0, speed)
        elif speed != self._last.speed_mm_per_s:
            self._last = Motion(time_ns, self._last.position_at(time_ns), speed)
        return self._last
