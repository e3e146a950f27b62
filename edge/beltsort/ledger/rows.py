"""What goes into the ledger."""

from dataclasses import dataclass, field
from operator import add
from typing import Any

QUEUED, INTERRUPTED = "queued", "interrupted"
PERIOD_MS = 900_000
"""Totals are kept by the quarter hour, on which every time zone's days and shifts begin."""
TRAITS = (
    "bundle",
    "grade",
    "outlet",
    "result",
    "clock_trusted",
    "air_checked",
    "teaching",
    "tangled",
    "weighed",
)
"""Items of one period that agree in these share a total."""
AIR, BELT = "air", "belt"
"""Kinds that have totals like events, but no single rows: a bank's pulses, and the belt's travel."""

RESULTS = {
    "fired": "the air was fired",
    "cut": "the air was fired, but a limit or a halt cut it short",
    "kept": "it stayed on the belt, as its route says",
    "watched": "the box was only watching, so it stayed on the belt",
    "held": "it stayed on the belt, because the air would have taken a kept neighbour along",
    "out of reach": "it stayed on the belt, because no nozzle lies under it",
    "fault": "it stayed on the belt, because a fault kept the valves closed",
    "blocked": "it stayed on the belt, because it passed during the warning or after disarming",
    "limited": "it stayed on the belt, because a limit under [air] kept the valves closed",
    "late": "it stayed on the belt, because its shot came too late and was not fired",
    "cancelled": "it stayed on the belt, because its shot was dropped at a stop or a fault",
    "failed": "it probably stayed on the belt, because there was no air pressure",
    QUEUED: "its shot is waiting for it to reach the valves",
    INTERRUPTED: "its fate is not known, because a process ended before its shot was reported",
}
MISSES = ("out of reach", "fault", "blocked", "limited", "late", "cancelled", "failed", INTERRUPTED)
"""The results of items that an armed box should have ejected, and did not."""


@dataclass(frozen=True)
class ItemRow:
    number: int
    """Counted from the start of this run. The ledger adds the ids that it already holds."""
    utc_ms: int
    clock_trusted: bool
    grade: str
    confidence: float
    decided_by: str
    mass_g: float
    outlet: str
    result: str
    bundle: str
    air_checked: bool
    """Whether a pressure switch vouches for the shot."""
    detail: dict[str, Any]
    area_mm2: float = 0.0
    teaching: bool = False
    """It was part of a taught pile, so it belongs to no lot and no report."""
    tangled: bool = False
    weighed: bool = False
    """Whether its mass rests on a weighing of its grade, and not on a guess."""


@dataclass(frozen=True)
class EventRow:
    number: int
    utc_ms: int
    kind: str
    """start, stop, down, armed, disarmed, fault, blind, bundle, calibrated, test-shot, clock or gap."""
    name: str
    detail: str = ""
    seconds: float = 0.0
    belt_mm: float = 0.0


@dataclass
class Batch:
    items: dict[int, ItemRow] = field(default_factory=dict)
    events: dict[int, EventRow] = field(default_factory=dict)
    wear: dict[tuple[str, int], tuple[int, int]] = field(default_factory=dict)
    """By bank and nozzle: the pulses, and their nanoseconds."""
    totals: dict[tuple[Any, ...], tuple[int, float, float]] = field(default_factory=dict)
    """Items that there was no room to keep singly: their number, grams and area, by period and traits."""
    event_totals: dict[tuple[int, str, str], tuple[int, float, float]] = field(default_factory=dict)
    """By period, kind and name: how many began, their seconds, and their millimetres of belt."""

    def __bool__(self) -> bool:
        """An empty belt's travel alone is not worth a write."""
        return bool(self.items or self.events or self.wear or self.totals)

    def absorb(self, newer: "Batch") -> None:
        self.items.update(newer.items)
        self.events.update(newer.events)
        add_up(self.wear, newer.wear)
        add_up(self.totals, newer.totals)
        add_up(self.event_totals, newer.event_totals)


def add_up(sums: dict[Any, Any], more: dict[Any, Any]) -> None:
    for key, amounts in more.items():
        sums[key] = tuple(map(add, sums[key], amounts)) if key in sums else amounts
