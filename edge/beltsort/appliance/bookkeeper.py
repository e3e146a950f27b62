"""Turns what the loop does into ledger rows: each item with its shots' fate, and events that last."""

import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace

from beltsort.clock import Clock
from beltsort.grades import UNKNOWN
from beltsort.ledger.routing import Routing
from beltsort.ledger.rows import INTERRUPTED, MISSES, QUEUED, EventRow, ItemRow
from beltsort.ledger.writer import LedgerWriter
from beltsort.loop.sorter import Decision
from beltsort.motion import STANDSTILL_MM_PER_S
from beltsort.shots.ejector import Action
from beltsort.shots.routes import Routes
from beltsort.site.schema import Site
from beltsort.valves.messages import Outcome, Report, Shot

_REMEMBERED_ITEMS = 1000
_NO_AIR = (Outcome.LATE, Outcome.BLOCKED, Outcome.LIMITED, Outcome.CANCELLED)
_log = logging.getLogger(__name__)


@dataclass
class _Fate:
    nozzles: set[int] = field(default_factory=set)
    withheld: str = ""
    waiting: int = 0
    outcomes: set[Outcome] = field(default_factory=set)
    row: ItemRow | None = None
    is_written: bool = False
    is_settled: bool = False

    @property
    def result(self) -> str:
        if self.waiting or not self.outcomes:
            return QUEUED if self.waiting else self.withheld or INTERRUPTED
        if Outcome.FAILED in self.outcomes:
            return Outcome.FAILED
        if self.outcomes.isdisjoint((Outcome.FIRED, Outcome.CUT)):
            return next(each for each in _NO_AIR if each in self.outcomes)
        return Outcome.FIRED if self.outcomes == {Outcome.FIRED} else Outcome.CUT


def routing_of(site: Site) -> Routing:
    routes, outlets = Routes(site, []), site.outlets
    return Routing(
        outlets,
        {grade: outlets[routes.outlet_of_grade(grade)] for grade in site.routed_grades},
        others_to=outlets[routes.outlet_of_grade(UNKNOWN)],
        unknown_to=outlets[routes.outlet_of_verdict(UNKNOWN, tangled=False)],
        tangled_to=outlets[routes.outlet_of_verdict(UNKNOWN, tangled=True)],
        odometer_needs_camera=site.odometer.kind == "picture",
    )


class ItemBook:
    """A row is written when the item is decided, so a crash cannot lose it, and again when its shots end."""

    def __init__(self, site: Site, ledger: LedgerWriter, clock: Clock) -> None:
        self._ledger, self._clock = ledger, clock
        ledger.routing = routing_of(site)
        self._nozzles = site.nozzles
        self._air_checked = site.safety.air_pressure_pin is not None
        self._fates: dict[int, _Fate] = defaultdict(_Fate)
        self.counts: Counter[str] = Counter()
        """Since the start: items by result, and some more kinds that health asks about."""
        self.missed_ns = -(2**62)

    def aimed(self, shots: list[Shot], withheld: str) -> None:
        for shot in shots:
            fate = self._fates[shot.item_id]
            fate.nozzles.add(self._nozzles[shot.nozzle][1])
            fate.withheld = withheld
            fate.waiting += not withheld

    def decided(self, decision: Decision, clock_trusted: bool, teaching: bool = False) -> ItemRow:
        """`teaching` marks an item of a taught pile, which belongs to no lot."""
        verdict, footprint, fate = decision.verdict, decision.footprint, self._fates[decision.item_id]
        likeliest = sorted(verdict.probabilities.items(), key=lambda each: -each[1])[:3]
        detail = {
            "likeliest": {grade: round(share, 3) for grade, share in likeliest if share >= 0.005},
            "min_confidence": decision.grader.min_confidence,
            "looks": verdict.looks,
            "routed_by": decision.routed_by,
            "nozzles": sorted(fate.nozzles),
            **{name: round(getattr(footprint, name)) for name in ("length_mm", "width_mm", "left_mm")},
            **({"unknown_because": verdict.unknown_because} if verdict.unknown_because else {}),
        }
        fate.row = row = ItemRow(
            decision.item_id,
            self._clock.utc_ms() - (self._clock.now_ns() - decision.time_ns) // 1_000_000,
            clock_trusted,
            verdict.grade,
            round(verdict.confidence, 4),
            str(verdict.decided_by),
            round(verdict.mass_g, 2),
            str(decision.outlet),
            str(fate.result if decision.action is Action.SHOT else decision.action),
            decision.grader.name,
            self._air_checked,
            detail,
            round(footprint.area_mm2),
            teaching,
            decision.tangled,
            weighed=verdict.mass_source in ("network", "weighed"),
        )
        self.counts.update(
            ["items", *["unknown"] * (not verdict.accepted), *["by cases"] * (not verdict.looks)]
        )
        self._write(fate, row)
        if len(self._fates) > 2 * _REMEMBERED_ITEMS:
            for number in list(self._fates)[:_REMEMBERED_ITEMS]:
                if not self._fates[number].waiting:
                    del self._fates[number]
        return row

    def reported(self, report: Report) -> None:
        for nozzle, open_ns in report.pulses:
            self._ledger.add_pulse(self._nozzles[nozzle], open_ns)
        for number, outcome in report.ended:
            if (fate := self._fates.get(number)) and fate.waiting:
                fate.waiting -= 1
                fate.outcomes.add(outcome)
                self._settle(fate)

    def interrupt(self) -> None:
        """The valve process is gone, and with it the shots that it had not reported."""
        for fate in self._fates.values():
            if fate.waiting:
                fate.waiting, fate.outcomes, fate.withheld = 0, set(), ""
                self._settle(fate)

    def _settle(self, fate: _Fate) -> None:
        """A long item's later stretches may change a result again."""
        row = fate.row
        if (
            row
            and not fate.waiting
            and row.result != fate.result
            and (fate.is_written or not fate.is_settled)
        ):
            self._write(fate, replace(row, result=str(fate.result)))

    def _write(self, fate: _Fate, row: ItemRow) -> None:
        fate.row, fate.is_written = row, self._ledger.add_item(row, replaces=fate.is_written)
        if row.result != QUEUED and not fate.is_settled:
            fate.is_settled = True
            self.counts[row.result] += 1
        if row.result in MISSES:
            self.missed_ns = self._clock.now_ns()


@dataclass
class _Span:
    row: EventRow
    began_ns: int
    began_mm: float
    written_ns: int
    written_mm: float


class EventBook:
    def __init__(self, ledger: LedgerWriter, clock: Clock) -> None:
        self._ledger, self._clock = ledger, clock
        self._spans: dict[Hashable, _Span] = {}
        self._travelled: tuple[int, float] | None = None

    def note(self, kind: str, name: str, detail: str = "") -> EventRow:
        _log.info("%s", f"{kind.capitalize()}: {name}. {detail}".strip(), extra={"EVENT": kind})
        return self._ledger.add_event(kind, name, detail)

    def follow(self, present: Mapping[tuple[str, str], str], position_mm: float) -> None:
        """`present` has the detail of every lasting event that is in force, by kind and name."""
        now_ns = self._clock.now_ns()
        self._count_travel(now_ns, position_mm)
        for key, detail in present.items():
            if key not in self._spans:
                row = self._ledger.add_event(*key, detail)
                self._spans[key] = _Span(row, now_ns, position_mm, now_ns, position_mm)
        for span in list(self._spans.values()):
            key = span.row.kind, span.row.name
            # A fault that lasts a weekend must not wear the card out.
            rewrite_s = 1 if position_mm != span.written_mm else 60
            if key not in present or now_ns - span.written_ns >= rewrite_s * 1e9:
                span.written_ns, span.written_mm = now_ns, position_mm
                seconds, belt_mm = (now_ns - span.began_ns) / 1e9, max(position_mm - span.began_mm, 0)
                self._ledger.put_event(replace(span.row, seconds=round(seconds, 3), belt_mm=round(belt_mm)))
            if key not in present:
                del self._spans[key]

    def _count_travel(self, now_ns: int, position_mm: float) -> None:
        """Second by second, because the position jitters from one frame to the next."""
        since_ns, since_mm = self._travelled = self._travelled or (now_ns, position_mm)
        if (seconds := (now_ns - since_ns) / 1e9) >= 1:
            self._travelled = now_ns, position_mm
            if position_mm - since_mm > STANDSTILL_MM_PER_S * seconds:
                self._ledger.add_travel(seconds, position_mm - since_mm)
