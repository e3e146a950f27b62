"""A wheel on the belt, read from the time stamps of its edges."""

import threading
from bisect import bisect_right
from collections import deque

from beltsort.motion import Motion
from beltsort.sensors.frames import Frame

_SPEED_WINDOW_NS = 40_000_000
_KEPT_EDGES = 2048


class EncoderOdometer:
    def __init__(self, mm_per_edge: float) -> None:
        self._mm_per_edge = mm_per_edge
        self._lock = threading.Lock()
        self._edges: deque[tuple[int, int]] = deque(maxlen=_KEPT_EDGES)

    def count_edge(self, time_ns: int, step: int) -> None:
        """One edge forwards (1) or backwards (-1). Any thread may call this."""
        with self._lock:
            self._edges.append((time_ns, step + (self._edges[-1][1] if self._edges else 0)))

    def locate(self, frame: Frame) -> float:
        return self.motion(frame.time_ns).position_mm

    def motion(self, now_ns: int) -> Motion:
        with self._lock:
            last = bisect_right(self._edges, now_ns, key=lambda edge: edge[0]) - 1
            if last < 0:
                return Motion(now_ns, self._edges[0][1] * self._mm_per_edge if self._edges else 0.0, 0.0)
            last_ns, count = self._edges[last]
            first = bisect_right(self._edges, last_ns - _SPEED_WINDOW_NS, key=lambda edge: edge[0]) - 1
            first_ns, first_count = self._edges[max(first, 0)]
        position_mm = count * self._mm_per_edge
        if first_count == count or first_ns == last_ns:
            return Motion(now_ns, position_mm, 0.0)
        edge_ns = (last_ns - first_ns) / (count - first_count)
        silent_ns = now_ns - last_ns
        # Edges reach Python a few milliseconds after their stamp. Longer silence is a stop.
        if silent_ns > 3 * abs(edge_ns) + _SPEED_WINDOW_NS / 2:
            return Motion(now_ns, position_mm, 0.0)
        speed_mm_per_s = self._mm_per_edge / edge_ns * 1e9
        return Motion(now_ns, position_mm + speed_mm_per_s * silent_ns / 1e9, speed_mm_per_s)
