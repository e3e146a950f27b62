"""What goes into the ledger."""

from dataclasses import dataclass, field
from typing import Any

QUEUED, INTERRUPTED = "queued", "interrupted"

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
    totals: dict[tuple[int, str, str, str, bool, bool], tuple[int, float]] = field(default_factory=dict)
    """Items that there was no room to keep singly: their number and grams, by the key of a total."""

    def __bool__(self) -> bool:
        return bool(self.items or self.events or self.wear or self.totals)

    def absorb(self, newer: "Batch") -> None:
        self.items.update(newer.items)
        self.events.update(newer.events)
        _add_up(self.wear, newer.wear)
        _add_up(self.totals, newer.totals)


def _add_up(sums: dict[Any, Any], more: dict[Any, Any]) -> None:
    for key, (count, amount) in more.items():
        before = sums.get(key, (0, 0))
        sums[key] = before[0] + count, before[1] + amount
