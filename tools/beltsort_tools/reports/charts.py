"""Axes for the page's charts. The templates draw them, as SVG, in percent of their size."""

import math
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    step: float

    @property
    def ticks(self) -> list[float]:
        return [
            self.low + self.step * index for index in range(round((self.high - self.low) / self.step) + 1)
        ]

    def at(self, value: float) -> float:
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 2)


def from_nought(values: Iterable[float]) -> Axis:
    """In at most four round steps."""
    most = max(values, default=0) or 1
    decade = 10 ** math.floor(math.log10(most / 4))
    step = next(decade * each for each in (1, 2, 5, 10) if decade * each * 4 >= most * (1 - 1e-9))
    return Axis(0, step * math.ceil(most / step - 1e-9), step)


def up_to_all(shares: Iterable[float | None]) -> Axis:
    """For shares that lie near 1."""
    short = from_nought([0.02, *(1 - share for share in shares if share is not None)])
    return Axis(max(1 - short.high, 0), 1, short.step)
