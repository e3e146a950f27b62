"""How much of each true grade lies in each outlet, as many equally likely draws.

The box sees neither an item's mass nor where it lands. Each such unknown is a log-normal draw, with the
medians and the spreads of the logs that are set here.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from beltsort.arrays import Array
from beltsort.ledger.rows import BELT, INTERRUPTED, QUEUED
from beltsort_tools.reports.counts import EJECTED, Counts, Total
from beltsort_tools.reports.grading import DRAWS, Grading, normalised
from beltsort_tools.reports.report import Estimate
from beltsort_tools.reports.settings import BankFacts

_WEIGHED_SPREAD, _GUESSED_SPREAD, _UNSEEN_GRADE_SPREAD = 0.15, 0.35, 0.5
"""Of a grade's mass. All grades together are off by as much again, as on a wet day."""
_MISSES, _UNVERIFIED_MISSES, _MISS_SPREAD = 0.015, 0.025, 0.7
_CARRIED, _CARRIED_SPREAD = 0.003, 0.7
"""Neighbours that the air takes along, for each shot."""
_STATED_SPREAD = 0.4
"""Of either of those, where the site has measured it."""
_BLIND_SPREAD = 0.5
"""Of the load on belt that went unseen, and again of each grade's share in it."""
_SCALE_SPREAD = 0.01
_HIT_RANGES = {"cut": (0.3, 1.0), "failed": (0.0, 0.2), QUEUED: (0.0, 1.0), INTERRUPTED: (0.0, 1.0)}
_SIZE_SHAPE = 1.5
"""Of the gamma distribution of items' sizes."""


@dataclass(frozen=True)
class Masses:
    outlets: list[str]
    kg: Array
    """By draw, outlet and grade."""
    g_per_mm2: Array
    """By grade."""

    def of(self, outlet: str) -> Array:
        return self.kg[:, self.outlets.index(outlet)]


def summarise(draws: Array) -> Estimate:
    return Estimate(*map(float, np.quantile(draws, (0.5, 0.025, 0.975)).round(9)))


def unseen_belt(counts: Counts) -> tuple[float, float]:
    """As shares of the seen belt: what surely passed unseen, and what did if the belt ran meanwhile."""
    blind, moved = counts.of_kind("blind"), counts.of_kind(BELT)
    blind_mm, belt_mm = sum(each.belt_mm for each in blind), sum(each.belt_mm for each in moved)
    unmeasured_s = sum(each.brief_s for each in counts.of_kind("down")) + sum(
        each.seconds
        for each in blind
        if each.name == "odometer-silent" or (counts.routing.odometer_needs_camera and not each.belt_mm)
    )
    seen_mm = max(belt_mm - blind_mm, blind_mm / 100, 1000)
    seen_s = sum(each.seconds for each in moved) * seen_mm / max(belt_mm, seen_mm)
    return blind_mm / seen_mm, unmeasured_s / max(seen_s, unmeasured_s / 100, 1)


def draw_masses(
    counts: Counts,
    grading: Grading,
    banks: Mapping[str, BankFacts],
    scale: tuple[str, float] | None,
    random: np.random.Generator,
) -> Masses:
    """`scale` is an outlet and what it weighed."""
    outlets, rest = counts.outlets, counts.outlets.index(counts.routing.rest)
    g_per_mm2, spreads, common_spread = _densities(counts.totals, grading.grades)
    kg_per_mm2 = g_per_mm2 / 1000 * random.lognormal(0, spreads, (DRAWS, len(spreads)))
    kg = _draw_areas(counts, grading, banks, random) * kg_per_mm2[:, None]
    surely, perhaps = unseen_belt(counts)
    unseen = (surely + perhaps * random.uniform(size=DRAWS)) * random.lognormal(0, _BLIND_SPREAD, DRAWS)
    seen = kg.sum(axis=1)
    mix = normalised(seen * random.lognormal(0, _BLIND_SPREAD, seen.shape))
    kg[:, rest] += (unseen * seen.sum(axis=1))[:, None] * mix
    if scale and scale[0] in outlets and kg[:, outlets.index(scale[0])].sum(axis=1).min() > 0:
        kg = _weigh(kg, outlets.index(scale[0]), scale[1], common_spread, random)
    else:
        kg *= random.lognormal(0, common_spread, (DRAWS, 1, 1))
    return Masses(outlets, kg, g_per_mm2)


def _densities(totals: list[Total], grades: list[str]) -> tuple[Array, Array, float]:
    """A misgraded item weighs what its true grade does over the same area."""
    sums = np.zeros((len(grades), 3))
    for each in totals:
        row = grades.index(each.grade) if each.grade in grades else -1
        sums[row] += each.mass_g, each.area_mm2, each.mass_g * each.weighed
    whole = sums.sum(axis=0)
    is_known = (sums[:, 0] > 0) & (np.arange(len(grades)) < len(grades) - 1)
    mass_g, area_mm2, weighed_g = np.where(is_known[:, None], sums, whole).T + 1e-9
    ends = (0, 1), (_GUESSED_SPREAD, _WEIGHED_SPREAD)
    spreads = np.where(is_known, np.interp(weighed_g / mass_g, *ends), _UNSEEN_GRADE_SPREAD)
    return mass_g / area_mm2, spreads, float(np.interp(whole[2] / (whole[0] + 1e-9), *ends))


def _draw_areas(
    counts: Counts, grading: Grading, banks: Mapping[str, BankFacts], random: np.random.Generator
) -> Array:
    outlets = counts.outlets
    groups: dict[tuple[str, bool, str, str], list[Total]] = defaultdict(list)
    for each in counts.totals:
        groups[each.grade, each.tangled, each.outlet, each.rest].append(each)
    luck = {outlet: random.normal(size=DRAWS) for outlet in outlets}
    doubt, mixed = random.uniform(size=DRAWS), random.uniform(0.3, 0.7, (DRAWS, 1))
    areas = np.zeros((DRAWS, len(outlets), len(grading.grades)))
    for (verdict, tangled, outlet, rest), totals in groups.items():
        truth = grading.truth[:, grading.verdicts.index(verdict)]
        if tangled:
            truth = (1 - mixed) * truth + mixed * grading.stream
        area_mm2, items = sum(each.area_mm2 for each in totals), sum(each.items for each in totals)
        hits = [each.area_mm2 * _hits(each, banks.get(outlet), luck[outlet], doubt) for each in totals]
        hit = np.clip(np.sum(hits, axis=0) / (area_mm2 or 1), 0, 1)[:, None]
        dealt = area_mm2 * _deal(items, np.hstack([hit * truth, (1 - hit) * truth]), random)
        areas[:, outlets.index(outlet)] += dealt[:, : truth.shape[1]]
        areas[:, outlets.index(rest)] += dealt[:, truth.shape[1] :]
    _carry_neighbours(areas, counts, banks, random)
    return areas


def _carry_neighbours(
    areas: Array, counts: Counts, banks: Mapping[str, BankFacts], random: np.random.Generator
) -> None:
    rest = counts.outlets.index(counts.routing.rest)
    kept = max(sum(each.items for each in counts.totals if each.ended_in == counts.routing.rest), 1)
    for bank, name in enumerate(counts.outlets):
        if shots := sum(
            each.items for each in counts.totals if each.outlet == name and each.result in EJECTED
        ):
            stated = banks.get(name, BankFacts()).carried_share
            rate, spread = (
                (_CARRIED, _CARRIED_SPREAD) if stated is None else (max(stated, 5e-4), _STATED_SPREAD)
            )
            share = np.minimum(rate * random.lognormal(0, spread, (DRAWS, 1)) * shots / kept, 0.5)
            mix = normalised(areas[:, rest])
            carried = _deal(kept, np.hstack([share * mix, 1 - share]), random)[:, :-1]
            moved = np.minimum(carried * areas[:, rest].sum(axis=1, keepdims=True), areas[:, rest])
            areas[:, bank] += moved
            areas[:, rest] -= moved


def _deal(items: int, odds: Array, random: np.random.Generator) -> Array:
    """The shares of area that come about. Items are whole and differ in size, which tells in a small lot."""
    sizes = random.gamma(_SIZE_SHAPE * random.multinomial(items, normalised(odds)))
    return np.asarray(sizes / sizes.sum(axis=1, keepdims=True))


def _hits(total: Total, facts: BankFacts | None, luck: Array, doubt: Array) -> Array:
    if total.result != "fired":
        least, most = _HIT_RANGES.get(total.result, (0.0, 0.0))
        return least + (most - least) * doubt
    if facts and facts.hit_share:
        misses = max(1 - facts.hit_share, 0.001) * np.exp(_STATED_SPREAD * luck)
    else:
        misses = (_MISSES if total.air_checked else _UNVERIFIED_MISSES) * np.exp(_MISS_SPREAD * luck)
    return np.asarray(1 - np.minimum(misses, 0.99))


def _weigh(kg: Array, outlet: int, scale_kg: float, spread: float, random: np.random.Generator) -> Array:
    """Favour the draws that agree with the scale. Heavy tails keep one odd weight from deciding alone."""
    factors = scale_kg / kg[:, outlet].sum(axis=1)
    odds = (1 + (np.log(factors) / spread) ** 2 / 4) ** -2.5
    chosen = np.searchsorted(np.cumsum(odds / odds.sum()), (np.arange(DRAWS) + 0.5) / DRAWS)
    return np.asarray(
        kg[chosen] * (factors[chosen] * random.lognormal(0, _SCALE_SPREAD, DRAWS))[:, None, None]
    )
