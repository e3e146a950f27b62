"""What items with each verdict truly are, as many equally likely draws.

The confusion says which verdicts each grade gets. Its grades' shares are those of the taught piles, so each
draw solves for the stream's own shares before it turns the question round. Audits of the reported items
answer that question directly, and take over as they grow in number.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from beltsort.arrays import Array
from beltsort.grades import UNKNOWN, is_kind_of, lineage, most_specific
from beltsort_tools.reports.audits import Audit
from beltsort_tools.reports.counts import Counts

DRAWS = 1000
_PRIOR_RIGHT, _PRIOR_UNKNOWN, _PRIOR_WRONG = 1.0, 0.5, 0.25
"""Pictures' worth of doubt in each grade's row, so that no mistake in 30 does not mean none in a tonne."""
_PRIOR_WRONG_IF_UNCHECKED = 1.5
_STREAM_ERRORS, _STREAM_SPREAD = 1.1, 0.35
"""A stream is dirtier than a taught pile: the median factor on its mistakes, and the spread of its log."""
_UNTAUGHT_AUDITS, _TAUGHT_AUDITS = 1.2, 180
"""Most untaught things get a grade, and only audits can show that. This is what is believed before any."""
_MOST_TRUST = 300
"""The confusion never counts for more than this many audits of a verdict."""
_REFUTED_ODDS, _VAGUE_TRUST = 0.01, 2.0
"""Audits that flatly contradict a belief replace it, and are not just averaged with it."""
_ROUNDS = 40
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
    truth = _admit_untaught(
        truth, _tally(outside, grades, verdicts, by_mass=True), verdicts.index(UNKNOWN), random
    )
    found = _tally(within, grades, verdicts, by_mass=True)
    truth = normalised(_heed(truth, found, found.sum(axis=1, keepdims=True), random))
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
    wrong = np.where(pictures.any(axis=1, keepdims=True), _PRIOR_WRONG, _PRIOR_WRONG_IF_UNCHECKED)
    prior = ~is_right * wrong / np.maximum((~is_right).sum(axis=1, keepdims=True) - 1, 1)
    prior[:, verdicts.index(UNKNOWN)] = _PRIOR_UNKNOWN
    prior[range(len(grades)), [verdicts.index(grade) for grade in grades]] = _PRIOR_RIGHT
    worse = _STREAM_ERRORS * random.lognormal(0, _STREAM_SPREAD, (DRAWS, 1, 1))
    believed = prior + pictures
    wrong_share = (believed * ~is_right).sum(axis=1) / believed.sum(axis=1)
    refuted = _refuted(
        wrong_share, believed.sum(axis=1), (audited * ~is_right).sum(axis=1), audited.sum(axis=1)
    )
    holds = random.random((DRAWS, len(grades), 1)) >= refuted[:, None]
    confusion = normalised(random.gamma(prior + holds * pictures * np.where(is_right, 1, worse) + audited))
    confusion[:, -1] = is_right[-1]
    return confusion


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


def _admit_untaught(truth: Array, audited: Array, unknown: int, random: np.random.Generator) -> Array:
    believed = random.beta(_UNTAUGHT_AUDITS, _TAUGHT_AUDITS, truth.shape[:2])
    untaught = np.minimum(_heed(believed, audited[:, -1], audited.sum(axis=1), random), 1)
    untaught[:, unknown] = 0
    mixed = truth * (1 - untaught[..., None])
    mixed[..., -1] += untaught
    return np.asarray(mixed)


def _heed(shares: Array, found: Array, audits: Array, random: np.random.Generator) -> Array:
    """A conjugate update of each share, whose draws count for as many audits as would be equally sure."""
    mean = shares.mean(axis=0)
    trust = np.clip(mean * (1 - mean) / (shares.var(axis=0) + _TINY) - 1, 1, _MOST_TRUST)
    is_refuted = random.random(shares.shape) < _refuted(mean, trust, found, audits)
    believed = np.where(is_refuted, _vague(mean) * _VAGUE_TRUST, shares * trust)
    seen = random.gamma(found, size=shares.shape)
    return np.asarray((believed + seen) / (np.where(is_refuted, _VAGUE_TRUST, trust) + audits))


def _refuted(mean: Array, trust: Array, found: Array, audits: Array) -> Array:
    """The chance that a belief does not hold on this stream at all, given what audits found."""

    def log_likelihood(mean: Array, trust: Array | float) -> Array:
        yes, no = mean * trust + _TINY, np.maximum(1 - mean, 0) * trust + _TINY
        return _log_beta(yes + found, no + np.maximum(audits - found, 0)) - _log_beta(yes, no)

    surprise = log_likelihood(_vague(mean), _VAGUE_TRUST) - log_likelihood(mean, trust)
    odds = _REFUTED_ODDS * np.exp(np.minimum(surprise, 50)) * (audits > 0)
    return np.asarray(odds / (1 + odds))


def _vague(mean: Array) -> Array:
    return np.asarray(np.clip(mean, 0.1, 0.9))


def _log_beta(one: Array, other: Array) -> Array:
    log_gamma = np.vectorize(math.lgamma)
    return np.asarray(log_gamma(one) + log_gamma(other) - log_gamma(one + other))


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
