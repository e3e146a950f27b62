"""What a report says. Its JSON is these fields. Shares run from 0 to 1."""

from dataclasses import dataclass
from enum import StrEnum

REPORT_FORMAT = 1


class Verdict(StrEnum):
    FAIL = "likely fail"
    UNSURE = "cannot tell"
    PASS = "likely pass"


@dataclass(frozen=True)
class Estimate:
    """The median, and the 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class LimitCheck:
    name: str
    most: float
    share: Estimate | None
    verdict: Verdict


@dataclass(frozen=True)
class Part:
    """What truly lies in an outlet, of one grade."""

    grade: str
    belongs: bool
    share: Estimate


@dataclass(frozen=True)
class Outlet:
    name: str
    items: int
    counted_kg: float
    """The box's own sum, uncorrected."""
    mass_kg: Estimate
    purity: Estimate | None
    recovery: Estimate | None
    parts: list[Part]
    limits: list[LimitCheck]
    verdict: Verdict | None
    value: Estimate | None
    ejection: str
    """unverified, air pressure on, or empty if nothing was fired."""


@dataclass(frozen=True)
class GradeCount:
    """Items by the box's own verdict, and by the outlet where they ended."""

    outlet: str
    grade: str
    items: int
    counted_kg: float


@dataclass(frozen=True)
class Miss:
    """Items that were meant for this outlet and ended in the rest outlet."""

    outlet: str
    result: str
    items: int
    counted_kg: float


@dataclass(frozen=True)
class Blindness:
    cause: str
    seconds: float
    belt_m: float


@dataclass(frozen=True)
class AirUse:
    outlet: str
    pulses: int
    open_s: float
    litres: float | None


@dataclass(frozen=True)
class Line:
    """The whole line, also in a report on one lot."""

    items: int
    counted_kg: float
    unknown_items: int
    unknown_kg: float
    shots: int
    missed_shots: int
    moving_s: float
    belt_m: float
    blind_s: float
    down_s: float
    teaching_items: int


@dataclass(frozen=True)
class Stretch:
    """A shift, or a bar of the timeline."""

    name: str
    items: int
    counted_kg: float
    ejected_kg: float
    missed_kg: float
    missed_shots: int
    unknown_kg: float


@dataclass(frozen=True)
class WhatIf:
    """With this confidence threshold, if every shot hit."""

    outlet: str
    min_confidence: float
    in_use: bool
    purity: float | None
    recovery: float | None


@dataclass(frozen=True)
class LotLine:
    number: int
    name: str
    outlet: str
    state: str
    started: str
    closed: str | None
    weight_kg: float | None
    clock_trusted: bool


@dataclass(frozen=True)
class CorrectionLine:
    time: str
    who: str
    what: str
    old: str
    new: str
    reason: str


@dataclass(frozen=True)
class Evidence:
    bundles: list[str]
    pictures: int
    """Labelled pictures behind the measured confusion."""
    audits_within: int
    audits_outside: int
    scale_kg: float | None
    what_if_items: int


@dataclass(frozen=True)
class Report:
    format: int
    kind: str
    """lot, shift or dates."""
    title: str
    when: str
    since: str
    until: str | None
    box: str
    made: str
    clock_trusted: bool
    notes: list[str]
    currency: str
    value: Estimate | None
    outlets: list[Outlet]
    grades: list[GradeCount]
    line: Line
    misses: list[Miss]
    blind: list[Blindness]
    air: list[AirUse]
    shifts: list[Stretch]
    timeline_step: str
    timeline: list[Stretch]
    what_if: list[WhatIf]
    lots: list[LotLine]
    corrections: list[CorrectionLine]
    evidence: Evidence
