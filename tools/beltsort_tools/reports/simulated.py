"""Lots from a statistical model of a line, written through the real ledger. No picture is drawn.

Each site hides from the report its true mix, its bundle's mistakes, its masses, its misses and what passed
while it was blind. The report gets only what a box would have: verdicts, a confusion, audits and a scale.
"""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from beltsort.arrays import Array
from beltsort.box.folder import Box
from beltsort.clock import Clock
from beltsort.files.tables import format_table
from beltsort.grades import UNKNOWN
from beltsort.ledger.routing import Routing
from beltsort.ledger.rows import ItemRow
from beltsort.ledger.writer import LedgerWriter
from beltsort_tools.reports.build import build_report
from beltsort_tools.reports.lots import close_lot, start_lot
from beltsort_tools.reports.report import Outlet
from beltsort_tools.reports.spans import of_lot

GRADES = ["paper/white", "paper/news", "cardboard", "plastic", "metal"]
ROUTING = Routing(
    ["white paper", "cardboard", "containers", "mixed paper"],
    {"paper/white": "white paper", "paper": "mixed paper", "cardboard": "cardboard"},
    others_to="containers",
    unknown_to="mixed paper",
    tangled_to="mixed paper",
)
_TRUE_GRADES = [*GRADES, UNKNOWN]
_MG_PER_MM2 = np.array([0.16, 0.12, 0.5, 0.9, 1.6, 0.8])
_MIN_CONFIDENCE = 0.6
_ITEM_MM = 400


class SteppedClock(Clock):
    def __init__(self, utc_ms: int) -> None:
        self.ms = utc_ms

    def now_ns(self) -> int:
        return self.ms * 1_000_000

    def utc_ms(self) -> int:
        return self.ms


@dataclass(frozen=True)
class Trial:
    reported: Outlet
    purity: float
    recovery: float
    mass_kg: float
    by_own_labels: float
    """The purity that the box's verdicts alone would claim."""
    audits: int

    @property
    def is_covered(self) -> bool:
        estimate = self.reported.purity
        return estimate is not None and estimate.low <= round(float(self.purity), 9) <= estimate.high


class SimulatedLine:
    """One site with one imperfect bundle."""

    def __init__(self, box: Box, seed: int, utc_ms: int = 1_798_790_400_000) -> None:
        self.box, self.clock, self.bundle = box.prepare(), SteppedClock(utc_ms), f"v1-{seed:08x}"
        self._random = random = np.random.default_rng(seed)
        self._clarity = random.uniform(3.1, 4.2) + random.normal(0, 0.25, len(GRADES))
        self._likeness = np.abs(random.normal(0, 0.45, (len(_TRUE_GRADES), len(GRADES))))
        self._dirt, self._refusal = random.uniform(0, 0.3), random.uniform(0.1, 0.7)
        self._weighed, self._air_checked = map(bool, random.random(2) < (0.6, 0.5))
        self._believed = _MG_PER_MM2 * random.uniform(*((0.8, 1.25) if self._weighed else (0.5, 1.8)), 6)
        self._misses, self._carried = random.uniform(0.003, 0.05), random.uniform(0, 0.008)
        self._audits: list[tuple[object, ...]] = []
        self.items, self.item_ms = 0, 250
        self.ledger = LedgerWriter(box.ledger, 1e10, self.clock)
        self.ledger.routing = ROUTING
        self.ledger.add_bundle(self.bundle, self._measure_confusion(int(random.choice([30, 100, 300]))))
        self.ledger.add_event("start", "armed")
        self.ledger.flush()

    def try_lot(self, items: int) -> Trial:
        random = self._random
        outlet, audits = str(random.choice(ROUTING.outlets)), int(random.choice([0, 0, 50, 200]))
        start_lot(self.box, outlet, clock=self.clock)
        true_kg, own = self.run(items, audits)
        index, belongs = ROUTING.outlets.index(outlet), [ROUTING.home_of(g) == outlet for g in _TRUE_GRADES]
        mass_kg, right_kg = true_kg[index].sum(), true_kg[index, belongs].sum()
        weight = f"{mass_kg * random.normal(1, 0.005):.4f}" if random.random() < 0.5 else ""
        lot = close_lot(self.box, outlet, weight, sure=True, clock=self.clock)
        reported = build_report(self.box, of_lot(lot)).outlets[0]
        claimed = own[index, belongs].sum() / own[index].sum()
        return Trial(
            reported, right_kg / mass_kg, right_kg / true_kg[:, belongs].sum(), mass_kg, claimed, audits
        )

    def run(self, count: int, audits: int) -> tuple[Array, Array]:
        """Gives kilograms by outlet and grade: the truth, and the box's belief."""
        random, rest = self._random, len(ROUTING.outlets) - 1
        untaught = random.uniform(0, 0.02)
        mix = np.append(random.dirichlet([5, 7, 5, 2.5, 1.5]) * (1 - untaught), untaught)
        true, area_mm2 = random.choice(len(mix), count, p=mix), random.lognormal(9.5, 0.6, count)
        # Small and dirty items are harder than those of the taught piles.
        shares, verdicts = self._grade(true, self._dirt - 0.25 * (np.log(area_mm2) - 9.5))
        dampness = random.uniform(0.9, 1.25, len(mix))
        true_g = area_mm2 * (_MG_PER_MM2 * dampness)[true] / 1000 * random.lognormal(0, 0.3, count)
        believed_g = area_mm2 * self._believed[shares.argmax(axis=1)] / 1000
        meant = np.array([ROUTING.outlets.index(ROUTING.outlet_of(g, GRADES)) for g in _TRUE_GRADES])[
            verdicts
        ]
        is_seen = np.arange(count) >= count * random.uniform(0, 0.1) * (random.random() < 0.5)
        is_late = random.random(count) < random.uniform(0, 0.03)
        is_fired = is_seen & ~is_late & (meant != rest)
        ended = np.where(is_fired & (random.random(count) > self._misses), meant, rest)
        is_carried = (meant == rest) & np.roll(is_fired, 1) & (random.random(count) < 2 * self._carried)
        ended = np.where(is_carried, np.roll(meant, 1), ended)

        if blind := int((~is_seen).sum()):
            event = self.ledger.add_event("blind", "camera-lost")
            load = random.uniform(0.6, 1.6)
            self.ledger.put_event(
                replace(event, seconds=blind * load * self.item_ms / 1000, belt_mm=blind * load * _ITEM_MM)
            )
            self._travel(blind * load)
        seen = np.flatnonzero(is_seen)
        audited = set(random.choice(seen, min(audits, len(seen)), replace=False).tolist())
        for each in seen.tolist():
            result = "fired" if is_fired[each] else "kept" if meant[each] == rest else "late"
            row = self._row(
                shares[each],
                verdicts[each],
                ROUTING.outlets[meant[each]],
                result,
                believed_g[each],
                area_mm2[each],
            )
            if each in audited:
                label, weight = _TRUE_GRADES[true[each]], len(seen) / len(audited)
                self._audits.append(
                    (row.number, row.utc_ms, row.bundle, row.grade, label, row.outlet, row.mass_g, weight)
                )
        self.ledger.flush()
        columns = ("item", "utc_ms", "bundle", "grade", "label", "outlet", "mass_g", "weight")
        self.box.audits.write_text(format_table(columns, self._audits), "utf-8")
        true_kg, own_kg = np.zeros((2, rest + 1, len(mix)))
        np.add.at(true_kg, (ended, true), true_g / 1000)
        np.add.at(own_kg, (np.where(is_fired, meant, rest)[seen], verdicts[seen]), believed_g[seen] / 1000)
        return true_kg, own_kg

    def _row(
        self, shares: Array, verdict: int, outlet: str, result: str, mass_g: float, area_mm2: float
    ) -> ItemRow:
        self.items += 1
        likeliest = sorted(zip(shares.tolist(), GRADES, strict=True), reverse=True)[:3]
        detail = {
            "likeliest": {grade: round(share, 3) for share, grade in likeliest if share >= 0.005},
            "min_confidence": _MIN_CONFIDENCE,
        }
        if (grade := _TRUE_GRADES[verdict]) == UNKNOWN:
            detail["unknown_because"] = (
                "unsure" if likeliest[0][0] < _MIN_CONFIDENCE else "unlike anything taught"
            )
        row = ItemRow(
            self.items, self.clock.ms, True, grade, likeliest[0][0], "fused", float(mass_g), outlet, result,
            self.bundle, self._air_checked, detail, float(area_mm2), weighed=self._weighed,
        )  # fmt: skip
        self.ledger.add_item(row)
        if result == "fired":
            self.ledger.add_pulse((outlet, 1), round(mass_g * 1e7))
        self._travel(1)
        if self.items % 10_000 == 0:
            self.ledger.flush()
        return row

    def _travel(self, items: float) -> None:
        self.ledger.add_travel(items * self.item_ms / 1000, items * _ITEM_MM)
        self.clock.ms += round(items * self.item_ms)

    def _grade(self, true: Array, hardness: Array) -> tuple[Array, Array]:
        evidence = self._likeness[true] + self._random.normal(size=(len(true), len(GRADES)))
        taught = np.flatnonzero(true < len(GRADES))
        evidence[taught, true[taught]] += self._clarity[true[taught]] - hardness[taught]
        odds = np.exp(2.5 * evidence)
        shares = odds / odds.sum(axis=1, keepdims=True)
        is_strange = self._random.random(len(true)) < np.where(true < len(GRADES), 0.01, self._refusal)
        is_unknown = is_strange | (shares.max(axis=1) < _MIN_CONFIDENCE)
        return shares, np.where(is_unknown, len(GRADES), shares.argmax(axis=1))

    def _measure_confusion(self, pictures: int) -> dict[str, dict[str, int]]:
        confusion = {}
        for index, grade in enumerate(GRADES):
            counts = np.bincount(self._grade(np.full(pictures, index), np.zeros(pictures))[1])
            confusion[grade] = {_TRUE_GRADES[each]: int(counts[each]) for each in np.flatnonzero(counts)}
        return confusion


def try_site(seed: int, items: int) -> Trial:
    """One lot at a new site."""
    with tempfile.TemporaryDirectory() as folder:
        line = SimulatedLine(Box(Path(folder)), seed)
        trial = line.try_lot(items)
        line.ledger.close()
    return trial
