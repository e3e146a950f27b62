"""Joins a delivered bundle to what the site taught, and scores it on the site's pictures while unseen."""

import io
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from beltsort.arrays import Array
from beltsort.box.shelf import Edition, digest_of
from beltsort.files.datasets import Sample
from beltsort.graders.bundle import Bundle, is_factory
from beltsort.graders.cases import CaseBase
from beltsort.graders.mass_table import AreaMass, MassTable
from beltsort.graders.subject import Subject
from beltsort.graders.verdict import Grader
from beltsort.graders.votes import Voter, is_rule
from beltsort.grades import UNKNOWN, GradeTree
from beltsort_tools.updates.pictures import digest_of_pictures

UNSEEN = "unseen.npy"
"""A part of a fitted bundle: for each of the site's pictures, its probabilities from a fit without it."""

Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Candidate:
    edition: Edition
    bundle: Bundle
    files: tuple[bytes, bytes]
    """The delivered bundle and the fitted one."""


def refit(delivered: Bundle, samples: Sequence[Sample], progress: Progress) -> Bundle:
    if not samples:
        return delivered
    from beltsort_tools.training.lessons import lesson_of
    from beltsort_tools.training.train import Recipe, train_bundle

    # The factory's grades come from studio photos, and would only compete with the site's own.
    base = None if is_factory(delivered) else delivered
    trained = train_bundle([lesson_of(each) for each in samples], progress, Recipe(base=base))
    bundle = trained.bundle
    if base is None:
        rules = [case for case in delivered.cases.cases if not case.votes]
        edits = {grade: each for grade, each in delivered.masses.entries.items() if each.source == "edited"}
        cases, masses = CaseBase([*rules, *bundle.cases.cases]), MassTable({**bundle.masses.entries, **edits})
        bundle = replace(bundle, cases=cases, masses=masses)
    unseen = trained.probabilities[: len(samples)].astype(np.float32)
    unseen[~np.isin(np.arange(len(samples)), trained.scored)] = 0
    np.save(output := io.BytesIO(), unseen)
    return replace(bundle, parts={**bundle.parts, UNSEEN: output.getvalue()})


def with_edits(cases: CaseBase, delivered: Bundle, fitted: Bundle) -> tuple[CaseBase, CaseBase] | None:
    """The delivered and the fitted case base after an edit. None if the edit needs a refit.

    Adding rules or changing a row's grade leaves the fitted votes as they are, and that is most edits.
    """
    rules = [case for case in cases.cases if is_rule(case)]
    rows = _fitted_rows(cases)
    is_of_delivered, is_of_fitted = (_fitted_rows(each.cases) == rows for each in (delivered, fitted))
    if not (is_of_delivered or is_of_fitted):
        return None
    # A rule that was made of a fitted row takes its place.
    taken = {(case.modes, case.energies) for case in rules if case.votes}

    def with_rules(base: CaseBase) -> CaseBase:
        kept = [case for case in base.cases if not is_rule(case) and (case.modes, case.energies) not in taken]
        return CaseBase([*rules, *kept])

    return (
        cases if is_of_delivered else with_rules(delivered.cases),
        cases if is_of_fitted else with_rules(fitted.cases),
    )


def _fitted_rows(base: CaseBase) -> frozenset[object]:
    return frozenset(
        (case.modes, case.energies, *sorted(case.votes.items())) for case in base.cases if case.votes
    )


def candidate(
    version: int,
    delivered: bytes,
    fitted: Bundle,
    samples: Sequence[Sample],
    piles_g_per_m2: Mapping[str, float],
    min_confidence: float | None,
) -> Candidate:
    """Raises UserError if the bundle's models do not run."""
    piles = {grade: each for grade, each in piles_g_per_m2.items() if grade in fitted.grades and samples}
    weighed = {
        grade: AreaMass(each, "pile")
        for grade, each in piles.items()
        if fitted.masses.lookup(grade).source != "edited"
    }
    fitted = replace(fitted, masses=MassTable({**fitted.masses.entries, **weighed}))
    grader = Grader(fitted, min_confidence)
    data = fitted.to_bytes() if samples else delivered
    edition = Edition(
        version=version,
        delivered=digest_of(delivered),
        fitted=digest_of(data),
        pictures=digest_of_pictures(samples),
        piles_g_per_m2=piles,
        confusion=_confusion(fitted, samples, grader.min_confidence) if samples else {},
    )
    return Candidate(edition, fitted, (delivered, data))


def _confusion(fitted: Bundle, samples: Sequence[Sample], min_confidence: float) -> dict[str, dict[str, int]]:
    """Rules are not fitted, so they join the unseen probabilities as they do on the belt."""
    voter = Voter(fitted.cases, fitted.manifest.grades)
    tree, has_rules = (
        GradeTree(voter.grades),
        any(map(is_rule, fitted.cases.cases)) or voter.grades != fitted.manifest.grades,
    )
    confusion: dict[str, Counter[str]] = defaultdict(Counter)
    unseen: Array = np.load(io.BytesIO(fitted.parts[UNSEEN]))
    for sample, taught in zip(samples, unseen, strict=True):
        ballot = voter.vote(Subject.read(sample).cells) if has_rules else None
        path = tree.likeliest(ballot.overrule(taught) if ballot else taught)
        sure = [name for name, share in path if share >= min_confidence and taught.any()]
        confusion[str(sample.grade)][sure[-1] if sure else UNKNOWN] += 1
    return {grade: dict(verdicts) for grade, verdicts in confusion.items()}
