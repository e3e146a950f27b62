"""Keeps the pictures of a sorted pile that is run over the belt to be taught."""

import threading
from collections import deque

from beltsort.box.folder import Box
from beltsort.files.records import write_record
from beltsort.loop.sorter import Decision

MOST_PICTURES = 300


class Gathering:
    def __init__(self, box: Box, grade: str, fires: bool, now_ns: int, seconds: float) -> None:
        self._box, self.grade, self.fires = box, grade, fires
        self._began_ns, self.end_ns = now_ns, now_ns + round(seconds * 1e9)
        self._unsaved: deque[Decision] = deque()
        self._lock = threading.Lock()
        self._area_mm2 = 0.0
        self.pictures = 0
        self.is_closed = False
        """Once it is, no picture joins those that the person looks through."""

    def covers(self, time_ns: int) -> bool:
        return self._began_ns <= time_ns < self.end_ns

    def add(self, decision: Decision) -> None:
        """Every item counts towards the area over which the pile's weight is spread."""
        self._area_mm2 += decision.footprint.area_mm2
        if not (decision.tangled or self.is_closed) and self.pictures < MOST_PICTURES:
            self.pictures += 1
            self._unsaved.append(decision)

    def save(self) -> None:
        with self._lock:
            # A pile that was taught or thrown away meanwhile must not come back.
            if self._box.pile.is_dir():
                while self._unsaved:
                    self._unsaved[0].subject.write(self._box.pile / f"{self._unsaved[0].item_id:012}.png")
                    self._unsaved.popleft()
                write_record(self._box.pile / "pile.json", {"grade": self.grade, "area_mm2": self._area_mm2})
