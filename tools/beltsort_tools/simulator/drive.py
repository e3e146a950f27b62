"""The belt's true travel over time."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import count
from typing import TypeAlias

import numpy as np

Knot: TypeAlias = tuple[float, float]
"""A time in seconds and the speed in mm/s then. Between knots the speed changes evenly."""

SPEED_WANDER = 0.08


def wandering(speed_mm_per_s: float, random: np.random.Generator) -> Iterator[Knot]:
    """A speed that strays with the load."""
    return (
        (1.5 * step, speed_mm_per_s * (1 + random.uniform(-SPEED_WANDER, SPEED_WANDER))) for step in count()
    )


class Drive:
    def __init__(self, knots: Iterable[Knot]) -> None:
        """The first knot is at time 0. The last one's speed goes on for ever."""
        self._coming = iter(knots)
        self._knots = [next(self._coming)]
        self._travels_mm = [0.0]

    def travel_mm(self, time_s: float) -> float:
        index, elapsed_s, speed = self._at(time_s)
        return self._travels_mm[index] + elapsed_s * (self._knots[index][1] + speed) / 2

    def speed_mm_per_s(self, time_s: float) -> float:
        return self._at(time_s)[2]

    def time_at(self, travel_mm: float, not_after_s: float) -> float:
        """When the belt reached a travel that it has passed by `not_after_s`."""
        early_s, late_s = 0.0, not_after_s
        while late_s - early_s > 1e-5:
            middle_s = (early_s + late_s) / 2
            early_s, late_s = (
                (middle_s, late_s) if self.travel_mm(middle_s) < travel_mm else (early_s, middle_s)
            )
        return late_s

    def _at(self, time_s: float) -> tuple[int, float, float]:
        while self._knots[-1][0] <= time_s:
            last_s, last_speed = self._knots[-1]
            self._knots.append(knot := next(self._coming, (time_s + 60, last_speed)))
            self._travels_mm.append(self._travels_mm[-1] + (knot[0] - last_s) * (last_speed + knot[1]) / 2)
        index = max(bisect_right(self._knots, time_s, key=lambda knot: knot[0]) - 1, 0)
        (start_s, start_speed), (end_s, end_speed) = self._knots[index : index + 2]
        elapsed_s = time_s - start_s
        return index, elapsed_s, start_speed + (end_speed - start_speed) * elapsed_s / (end_s - start_s)
