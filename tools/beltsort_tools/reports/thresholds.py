"""What another confidence threshold would do, from an even sample of the single items that are still held."""

import json
import sqlite3
from collections import Counter
from dataclasses import dataclass

import numpy as np

from beltsort.arrays import Array
from beltsort.grades import GradeTree, lineage
from beltsort.ledger.routing import Routing
from beltsort.ledger.rows import PERIOD_MS
from beltsort_tools.reports.counts import Bounds
from beltsort_tools.reports.grading import Grading, normalised
from beltsort_tools.reports.report import WhatIf

THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_MOST_ITEMS = 4000
_ROUNDS = 30


@dataclass(frozen=True)
class Recorded:
    verdict: str
    area_mm2: float
    tangled: bool
    shares: dict[str, float]
    is_familiar: bool
    min_confidence: float


def read_sample(ledger: sqlite3.Connection, bounds: Bounds, numbers: range) -> list[Recorded]:
    oldest = ledger.execute("SELECT min(id) FROM items").fetchone()[0] or numbers.stop
    held = range(max(numbers.start, oldest), numbers.stop)
    # An even stride could keep step with a feed that repeats.
    chosen = held.start + np.random.default_rng(0).choice(
        len(held), min(len(held), _MOST_ITEMS), replace=False
    )
    rows = ledger.execute(
        "SELECT grade, area_mm2, tangled, detail FROM items WHERE id IN (SELECT value FROM json_each(?)) "
        f"AND NOT teaching AND utc_ms / {PERIOD_MS} >= ? AND utc_ms / {PERIOD_MS} < ?",
        (json.dumps(chosen.tolist()), bounds.first_period, bounds.end_period),
    )
    sample = []
    for verdict, area_mm2, tangled, text in rows:
        detail = json.loads(text)
        is_familiar = detail.get("unknown_because", "unsure") == "unsure"
        sample.append(
            Recorded(verdict, area_mm2, tangled, detail["likeliest"], is_familiar, detail["min_confidence"])
        )
    return sample


def try_thresholds(
    sample: list[Recorded], grading: Grading, g_per_mm2: Array, routing: Routing, outlets: list[str]
) -> list[WhatIf]:
    if not sample:
        return []
    mass_g = _truths(sample, grading) * g_per_mm2 * np.array([[each.area_mm2] for each in sample])
    names = sorted({*grading.grades[:-1], *(name for each in sample for name in each.shares)})
    tree, in_use = GradeTree(names), Counter(each.min_confidence for each in sample).most_common(1)[0][0]
    routes = {name: routing.outlet_of(name, names) for grade in names for name in lineage(grade)}
    # A column for each level of an item's grade, from its family down. Column 0 is where it goes if unsure.
    shares = np.full((len(sample), 1 + max((len(lineage(name)) for name in names), default=0)), -1.0)
    targets = np.full(shares.shape, routing.unknown_to, object)
    for row, each in enumerate(sample):
        if each.tangled:
            targets[row] = routing.tangled_to
        elif each.is_familiar:
            for column, (name, share) in enumerate(tree.likeliest([each.shares.get(n, 0) for n in names]), 1):
                shares[row, column], targets[row, column] = share, routes[name]
    homes, results = np.array([routing.home_of(grade) for grade in grading.grades]), []
    for threshold in sorted({*THRESHOLDS, in_use}):
        sent = targets[np.arange(len(sample)), (shares >= threshold).sum(axis=1)].astype(str)
        for outlet in outlets:
            got_g, wanted_g = mass_g[sent == outlet], float(mass_g[:, homes == outlet].sum())
            right_g, all_g = float(got_g[:, homes == outlet].sum()), float(got_g.sum())
            if wanted_g:
                purity = right_g / all_g if all_g else None
                results.append(WhatIf(outlet, threshold, threshold == in_use, purity, right_g / wanted_g))
    return sorted(results, key=lambda each: outlets.index(each.outlet))


def _truths(sample: list[Recorded], grading: Grading) -> Array:
    """Each item's own probabilities, scaled until each verdict's agree with the corrected estimate."""
    truths = np.array([[each.shares.get(grade, 0) for grade in grading.grades] for each in sample], float)
    truths += np.maximum(1 - truths.sum(axis=1, keepdims=True), 0.005) / len(grading.grades)
    truths[[not each.is_familiar for each in sample], -1] += 1
    areas = np.array([each.area_mm2 + 1e-9 for each in sample])
    for verdict, target in zip(grading.verdicts, np.median(grading.truth, axis=0), strict=True):
        if (rows := np.array([each.verdict == verdict for each in sample])).any():
            group, weights = normalised(truths[rows]), normalised(areas[rows])
            for _ in range(_ROUNDS):
                group = normalised(group * (target + 1e-6) / (weights @ group))
            truths[rows] = group
    tangled = [each.tangled for each in sample]
    truths[tangled] = (truths[tangled] + grading.stream.mean(axis=0)) / 2
    return truths
