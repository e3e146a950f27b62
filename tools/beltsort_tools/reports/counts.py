"""What the ledger's totals hold between two places. No single item is read, so any span is quick."""

import json
import sqlite3
from dataclasses import dataclass, replace
from itertools import pairwise

from beltsort.errors import UserError
from beltsort.grades import UNKNOWN
from beltsort.ledger.lots import FAR, Lot, Place
from beltsort.ledger.routing import Confusion, Routing, routings
from beltsort.ledger.rows import MISSES, PERIOD_MS, TRAITS
from beltsort.ledger.schema import DAY_PERIODS

EJECTED = ("fired", "cut")
_BRIEF_S = 300
_WITHIN = "(segment, period) >= (?, ?) AND (segment, period) < (?, ?) AND period >= ? AND period < ?"
_SOUGHT_WITHIN = f"segment IN (SELECT segment FROM day_totals) AND {_WITHIN.replace('(segment', '(+segment')}"
"""The same rows, but SQLite seeks to the periods in each segment, and does not scan the table."""


@dataclass(frozen=True)
class Bounds:
    """A lot is bounded by places, and a stretch of time by periods."""

    begins: Place = (0, -FAR)
    ends: Place = (FAR, FAR)
    first_period: int = -FAR
    end_period: int = FAR

    @classmethod
    def of_lot(cls, lot: Lot) -> "Bounds":
        return cls(lot.begins, lot.ends)

    @classmethod
    def of_time(cls, since_ms: int, until_ms: int) -> "Bounds":
        return cls(first_period=since_ms // PERIOD_MS, end_period=until_ms // PERIOD_MS)

    def values(self, from_segment: int = 0, to_segment: int = FAR) -> tuple[int, ...]:
        begins, ends = max(self.begins, (from_segment, -FAR)), min(self.ends, (to_segment, -FAR))
        return *begins, *ends, self.first_period, self.end_period

    def by_table(self) -> list[tuple[str, "Bounds"]]:
        """Whole days come from their own totals, which keeps a report on years quick."""
        first, end = (
            -(-self.first_period // DAY_PERIODS) * DAY_PERIODS,
            self.end_period // DAY_PERIODS * DAY_PERIODS,
        )
        if first >= end or (self.begins, self.ends) != (Bounds.begins, Bounds.ends):
            return [("totals", self)]
        return [
            ("totals", replace(self, end_period=first)),
            ("day_totals", replace(self, first_period=first, end_period=end)),
            ("totals", replace(self, first_period=end)),
        ]

    def holds(self, item: int, utc_ms: int, items: range) -> bool:
        return item in items and self.first_period <= utc_ms // PERIOD_MS < self.end_period


@dataclass(frozen=True)
class Total:
    rest: str
    bundle: str
    grade: str
    outlet: str
    result: str
    clock_trusted: bool
    air_checked: bool
    teaching: bool
    tangled: bool
    weighed: bool
    items: int
    mass_g: float
    area_mm2: float
    first_item: int | None
    last_item: int | None

    @property
    def ended_in(self) -> str:
        return self.outlet if self.result in EJECTED else self.rest


@dataclass(frozen=True)
class EventTotal:
    kind: str
    name: str
    events: int
    seconds: float
    belt_mm: float
    brief_s: float
    """The seconds in periods that held only a few minutes of it."""


@dataclass(frozen=True)
class Counts:
    totals: list[Total]
    teaching_items: int
    events: list[EventTotal]
    routing: Routing
    """The last one in force."""
    routes_changed: bool
    confusions: dict[str, Confusion]

    @property
    def item_numbers(self) -> range:
        ends = [end for each in self.totals for end in (each.first_item, each.last_item) if end is not None]
        return range(min(ends), max(ends) + 1) if ends else range(0)

    @property
    def outlets(self) -> list[str]:
        used = sorted({name for each in self.totals for name in (each.outlet, each.rest)})
        return list(dict.fromkeys([*self.routing.outlets, *used]))

    def of_kind(self, kind: str) -> list[EventTotal]:
        return [each for each in self.events if each.kind == kind]


def read_counts(ledger: sqlite3.Connection, bounds: Bounds) -> Counts:
    if not (known := routings(ledger)):
        raise UserError("The ledger does not say yet where grades go. Start the sorter, then try again.")
    totals, used, traits = [], [], ", ".join(TRAITS)
    for (first, end), routing in zip(pairwise([0, *list(known)[1:], FAR]), known.values(), strict=True):
        parts = bounds.by_table()
        union = " UNION ALL ".join(f"SELECT * FROM {table} WHERE {_SOUGHT_WITHIN}" for table, _ in parts)
        rows = ledger.execute(
            f"SELECT {traits}, sum(items), sum(mass_g), sum(area_mm2), min(first_item), max(last_item) "
            f"FROM ({union}) WHERE items > 0 GROUP BY {traits}",
            [value for _, part in parts for value in part.values(first, end)],
        ).fetchall()
        totals += [Total(routing.rest, *row) for row in rows]
        used += [routing] * bool(rows)
    events = ledger.execute(
        "SELECT kind, name, sum(events), sum(seconds), sum(belt_mm), "
        f"total(seconds) FILTER (WHERE seconds < ?) FROM event_totals WHERE {_WITHIN} GROUP BY kind, name",
        (_BRIEF_S, *bounds.values()),
    )
    sorted_ = [each for each in totals if not each.teaching]
    bundles = {each.bundle for each in sorted_}
    return Counts(
        sorted_,
        sum(each.items for each in totals if each.teaching),
        [EventTotal(*row) for row in events],
        (used or list(known.values()))[-1],
        any(each != used[0] for each in used),
        {name: json.loads(text) for name, text in ledger.execute("SELECT * FROM bundles") if name in bundles},
    )


def read_periods(
    ledger: sqlite3.Connection, bounds: Bounds
) -> list[tuple[int, int, float, float, float, int, float]]:
    """A period, then the sums of a `Stretch`, in grams. A period comes once for each of its segments."""
    rows = ledger.execute(
        f"SELECT period, sum(items), sum(mass_g), total(mass_g) FILTER (WHERE result IN {EJECTED}), "
        f"total(mass_g) FILTER (WHERE result IN {MISSES}), total(items) FILTER (WHERE result IN {MISSES}), "
        f"total(mass_g) FILTER (WHERE grade = '{UNKNOWN}') "
        f"FROM totals WHERE {_WITHIN} AND NOT teaching GROUP BY segment, period",
        bounds.values(),
    )
    return [tuple(row) for row in rows]
