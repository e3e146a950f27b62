"""What items with each verdict truly are, as many equally likely draws.

The confusion says which verdicts each grade gets. Its grades' shares are those of the taught piles, so each
draw solves for the stream's own shares before it turns the question round. Audits of the reported items
answer that question directly, and take over as they grow in number.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from beltsort.arrays import Array
from beltsort.grades import UNKNOWN, is_kind_of, lineage, most_specific
from beltsort_tools.reports.audits import Audit
from beltsort_tools.reports.counts import Counts

DRAWS = 1000
_PRIOR_RIGHT, _PRIOR_UNKNOWN, _PRIOR_WRONG = 1.0, 0.5, 0.7
"""Pictures' worth of doubt in each grade's row, so that no mistake in 30 does not mean none in a tonne."""
_STREAM_ERRORS, _STREAM_SPREAD = 1.1, 0.45
"""A stream is dirtier than a taught pile: the median factor on its mistakes, and the spread of its log."""
_UNTAUGHT_REFUSED, _UNTAUGHT_ACCEPTED = 2.0, 1.0
_MOST_TRUST = 100
"""The confusion never counts for more than this many audits of a verdict."""
_ROUNDS = 60
_TINY = 1e-12


@dataclass(frozen=True)
class Grading:
    grades: list[str]
    """True grades. The last, UNKNOWN, is all that the box was not taught."""
    verdicts: list[str]
    truth: Array
    """By draw, verdict and grade: the share of that verdict's area."""
    stream: Array
    """By draw and grade: the share of all area."""
    pictures: int
    unchecked: list[str]
    """Verdicts that were given, of grades that have no measured confusion."""


def draw_grading(
    counts: Counts, within: Sequence[Audit], outside: Sequence[Audit], random: np.random.Generator
) -> Grading:
    labels = {label for confusion in counts.confusions.values() for label in confusion}
    given = {each.grade for each in counts.totals}
    grades = [*sorted(labels | set(most_specific((labels | given) - {UNKNOWN}))), UNKNOWN]
    measured = {name for rows in counts.confusions.values() for row in rows.values() for name in row}
    verdicts = sorted({*grades, *given, *measured, *(each.verdict for each in (*within, *outside))})
    areas, pictures = np.zeros(len(verdicts)), np.zeros((len(grades), len(verdicts)))
    bundle_areas: dict[str, float] = {}
    for each in counts.totals:
        areas[verdicts.index(each.grade)] += each.area_mm2 + _TINY
        bundle_areas[each.bundle] = bundle_areas.get(each.bundle, 0) + each.area_mm2 + _TINY
    # Successive bundles were scored on much the same pictures, so their confusions are averaged, not added.
    checked = {name: area for name, area in bundle_areas.items() if counts.confusions.get(name)}
    for name, area in checked.items():
        for label, row in counts.confusions[name].items():
            for verdict, count in row.items():
                pictures[grades.index(label), verdicts.index(verdict)] += count * area / sum(checked.values())
    audited = _tally(outside, grades, verdicts, by_mass=False).T
    checked_share = sum(checked.values()) / areas.sum()
    confusion = checked_share * _draw_confusion(pictures, audited, grades, verdicts, random)
    if checked_share < 1 - 1e-6:
        confusion += (1 - checked_share) * _draw_confusion(0 * pictures, audited, grades, verdicts, random)
    shares = areas / areas.sum()
    truth = _invert(confusion, shares, verdicts.index(UNKNOWN), random)
    truth = _heed(truth, _tally(within, grades, verdicts, by_mass=True), random)
    unchecked = [name for name in grades[:-1] if name in given and name not in labels]
    return Grading(grades, verdicts, truth, shares @ truth, round(pictures.sum()), unchecked)


def normalised(values: Array) -> Array:
    padded = values + _TINY
    return np.asarray(padded / padded.sum(axis=-1, keepdims=True))


def _draw_confusion(
    pictures: Array, audited: Array, grades: list[str], verdicts: list[str], random: np.random.Generator
) -> Array:
    """By draw, grade and verdict."""
    is_right = np.array([[is_kind_of(grade, verdict) for verdict in verdicts] for grade in grades])
    prior = ~is_right * _PRIOR_WRONG / np.maximum((~is_right).sum(axis=1, keepdims=True) - 1, 1)
    prior[:, verdicts.index(UNKNOWN)] = _PRIOR_UNKNOWN
    prior[range(len(grades)), [verdicts.index(grade) for grade in grades]] = _PRIOR_RIGHT
    prior[-1] = np.where(is_right[-1], _UNTAUGHT_REFUSED, _UNTAUGHT_ACCEPTED / max(len(verdicts) - 1, 1))
    worse = _STREAM_ERRORS * random.lognormal(0, _STREAM_SPREAD, (DRAWS, 1, 1))
    return normalised(random.gamma(prior + pictures * np.where(is_right, 1, worse) + audited))


def _invert(confusion: Array, shares: Array, unknown: int, random: np.random.Generator) -> Array:
    """Expectation maximisation of the stream's shares, then Bayes' rule."""
    stream = normalised(confusion @ shares)
    for _ in range(_ROUNDS):
        expected = (stream[:, None] @ confusion)[:, 0]
        stream = stream * (confusion @ (shares / (expected + _TINY))[..., None])[..., 0]
    joint = (stream[..., None] + 1e-6) * confusion
    # More unknown verdicts than the confusion foresees are untaught things, or taught ones in a poor state.
    poor = random.beta(1, 1.5, (DRAWS, 1))
    joint[:, :-1, unknown] += poor * joint[:, -1, unknown, None] * normalised(stream[:, :-1])
    joint[:, -1] *= 1 - poor
    return normalised(joint.transpose(0, 2, 1))


def _heed(truth: Array, audited: Array, random: np.random.Generator) -> Array:
    """A Dirichlet update, in which the draws count for as many audits as would be equally sure."""
    mean = truth.mean(axis=0)
    trust = (mean * (1 - mean)).sum(axis=1) / (truth.var(axis=0).sum(axis=1) + _TINY) - 1
    weights = random.gamma(np.clip(trust, 1, _MOST_TRUST), size=truth.shape[:2])
    return normalised(weights[..., None] * truth + random.gamma(audited, size=truth.shape))


def _tally(audits: Sequence[Audit], grades: list[str], verdicts: list[str], by_mass: bool) -> Array:
    """By verdict and grade. Unequal weights count for fewer audits, by Kish's effective sample size."""
    sums, squares = np.zeros((2, len(verdicts), len(grades)))
    for each in audits:
        weight = each.weight * (max(each.mass_g, 0.01) if by_mass else 1)
        cell = verdicts.index(each.verdict), grades.index(_grade_of(each, grades))
        sums[cell] += weight
        squares[cell] += weight**2
    axis = int(by_mass)
    return np.asarray(sums * sums.sum(axis, keepdims=True) / (squares.sum(axis, keepdims=True) + _TINY))


def _grade_of(audit: Audit, grades: list[str]) -> str:
    """A label may be finer or coarser than the bundle's grades, or none of them."""
    finer = [name for name in (audit.verdict, *grades) if name in grades and is_kind_of(name, audit.label)]
    return next(name for name in (*lineage(audit.label), *finer, UNKNOWN) if name in grades)
