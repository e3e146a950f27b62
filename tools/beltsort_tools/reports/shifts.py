"""Shifts follow the wall clock, so the night when it changes has a shorter or a longer one."""

import re
from dataclasses import dataclass
from datetime import date

from beltsort.files.text import folded
from beltsort_tools.reports.times import WEEKDAYS, instant_ms

DAY_MIN = 24 * 60
_NAMED_DAYS = {"": "mon-sun", "all": "mon-sun", "daily": "mon-sun", "every day": "mon-sun"}
_NAMED_DAYS |= {"weekdays": "mon-fri", "weekend": "sat-sun", "weekends": "sat-sun"}


@dataclass(frozen=True)
class Shift:
    name: str
    start_min: int
    length_min: int
    weekdays: frozenset[int]
    """The days on which it starts. Monday is 0."""

    def on(self, day: date) -> tuple[int, int] | None:
        """Its start and end, if it starts on that day."""
        if day.weekday() not in self.weekdays:
            return None
        return instant_ms(day, self.start_min), instant_ms(day, self.start_min + self.length_min)

    @property
    def quarters(self) -> set[int]:
        """Those of the week that it covers."""
        return {
            (day * DAY_MIN + self.start_min + minute) % (7 * DAY_MIN)
            for day in self.weekdays
            for minute in range(0, self.length_min, 15)
        }


def parse_weekdays(text: str) -> frozenset[int]:
    """Raises ValueError with the remedy."""
    words = folded(text)
    words = re.sub(r" ?[-\u2013] ?| to ", "-", _NAMED_DAYS.get(words, words))
    days: set[int] = set()
    for part in re.findall(r"[^ ,;/+&]+", words.replace(" and ", " ").replace(".", "")):
        ends = [[i for i, name in enumerate(WEEKDAYS) if name.startswith(end)] for end in part.split("-")]
        if len(ends) > 2 or any(len(each) != 1 for each in ends):
            days.clear()
            break
        days.update((ends[0][0] + step) % 7 for step in range((ends[-1][0] - ends[0][0]) % 7 + 1))
    if not days:
        raise ValueError(f"{text!r} names no days. Write mon-fri or sat sun, or leave it empty for every day")
    return frozenset(days)
