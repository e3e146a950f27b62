"""Chooses cases from the data and fits their votes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from scipy import sparse

from beltsort.arrays import Array
from beltsort.cells.features import Cells
from beltsort.graders.case_index import NO_CASE, CaseIndex
from beltsort.graders.cases import Case, CaseBase, first_match
from beltsort.graders.subject import Subject
from beltsort.graders.votes import VOTES_PER_LOGIT, vote_strengths
from beltsort_tools.training.softmax import fit_softmax

LIGHTS = (1.0, 0.93, 1.07)
"""Each picture is also learned under a weaker and a stronger lamp."""
MOST_CASES = 20_000
_MOST_POOLED = 900_000
_CANDIDATES_PER_ROUND = 1000
_PENALTY = 0.3


def relit_cells(subject: Subject, count: int = len(LIGHTS)) -> list[Cells]:
    """The subject's cells under the first `count` of LIGHTS."""
    return [subject.cells] + [
        replace(subject, picture=cv2.convertScaleAbs(subject.picture, alpha=light)).cells
        for light in LIGHTS[1:count]
    ]


def sample_cells(cells: Sequence[Cells], count: int, random: np.random.Generator) -> Cells:
    joined = _join(cells)
    return _pick(joined, random.permutation(joined.modes.shape[2])[:count])


def _join(cells: Sequence[Cells]) -> Cells:
    modes, energies = [each.modes for each in cells], [each.energies for each in cells]
    return Cells(np.concatenate(modes, axis=2), np.concatenate(energies, axis=2))


def choose_cases(samples: Sequence[Cells], count: int, kept: Sequence[Case] = ()) -> CaseBase:
    """Enrol the commonest cells that no case matches yet, round by round, after those that are kept."""
    random, cases = np.random.default_rng(0), list(kept)
    pool = sample_cells(samples, _MOST_POOLED, random)
    while len(cases) < count:
        pool = _pick(pool, np.flatnonzero(CaseBase(cases).index.match(pool) == NO_CASE))
        drawn = _pick(pool, random.permutation(pool.modes.shape[2])[:_CANDIDATES_PER_ROUND])
        modes, energies = drawn.modes[:, 0].T.astype(np.int32), drawn.energies[:, 0].T.astype(np.int32)
        hits = CaseIndex(modes, energies).count(pool)
        chosen: list[int] = []
        for row in np.argsort(-hits, kind="stable")[: _CANDIDATES_PER_ROUND // 2]:
            case = Case("", tuple(modes[row].tolist()), tuple(energies[row].tolist()))
            if hits[row] >= 2 and first_match(modes[chosen], energies[chosen], case) is None:
                chosen.append(row)
                cases.append(case)
        if len(chosen) < _CANDIDATES_PER_ROUND // 50:
            break
    return CaseBase(cases[: max(count, len(kept))])


def strengths_of(cells: Sequence[Cells], base: CaseBase) -> Any:
    """A sparse row of vote strengths for each set of cells."""
    rows = [vote_strengths(base.index.count(each), each.modes[0].size) for each in cells]
    return sparse.csr_array(np.array(rows))


def fit_votes(strengths: Any, allowed: Array, start: Array | None = None) -> Array:
    """Logits per case and grade, in the steps that the CSV can hold."""
    # A case that nearly every picture has says little, so its votes are held back harder.
    freedom = (
        0.5 / np.sqrt(np.bincount(strengths.indices, minlength=strengths.shape[1]) / len(allowed) + 0.05)
    ).astype(np.float32)
    scaled = sparse.csr_array(
        (strengths.data * freedom[strengths.indices], strengths.indices, strengths.indptr), strengths.shape
    )
    weights = freedom[:, None] * fit_softmax(
        scaled, allowed, _PENALTY, None if start is None else start / freedom[:, None]
    )
    return np.asarray(np.rint(weights * VOTES_PER_LOGIT) / VOTES_PER_LOGIT, np.float32)


def with_votes(base: CaseBase, weights: Array, grades: Sequence[str]) -> list[Case]:
    votes = np.rint(weights * VOTES_PER_LOGIT).astype(int)
    return [
        replace(case, grade=grades[int(row.argmax())], votes=dict(zip(grades, row.tolist(), strict=True)))
        for case, row in zip(base.cases, votes, strict=True)
    ]


def _pick(cells: Cells, places: Array) -> Cells:
    return Cells(cells.modes.take(places, axis=2), cells.energies.take(places, axis=2))
