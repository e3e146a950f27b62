"""What the case base says about an item.

Fitted rows vote with integer weights for every grade. A row that a person added, or whose grade a person
changed, is a rule: it is matched first, and it outranks every grader where it is the item's commonest case.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from beltsort.arrays import Array
from beltsort.cells.features import Cells
from beltsort.graders.case_index import CaseIndex
from beltsort.graders.cases import Case, CaseBase

VOTES_PER_LOGIT = 100
MIN_RULE_SHARE = 0.02
_RULE_SHARPNESS = 4
_STRENGTH_POWER = 0.35


@dataclass(frozen=True)
class Ballot:
    logits: Array
    """From the fitted rows, per taught grade."""
    rule_shares: Array
    """How much of the verdict the rules claim, per grade of the voter. At most 1 in all."""
    matched_share: float

    def overrule(self, taught: Array) -> Array:
        """Per grade of the voter: the rules' shares, and the rest as the taught grades divide it."""
        probabilities = self.rule_shares.copy()
        probabilities[: len(taught)] += (1 - self.rule_shares.sum()) * taught
        return probabilities


def vote_strengths(counts: Array, cell_count: int) -> Array:
    """A root of each case's share of the cells, so that one large plain area cannot drown the print."""
    return np.asarray((counts.astype(np.float32) / max(cell_count, 1)) ** _STRENGTH_POWER)


def is_rule(case: Case) -> bool:
    return not case.votes or case.votes.get(case.grade) != max(case.votes.values())


class Voter:
    def __init__(self, base: CaseBase, taught: Sequence[str]) -> None:
        ruling = [is_rule(case) or case.grade not in taught for case in base.cases]
        order = np.argsort(np.logical_not(ruling), kind="stable")
        rules, fitted = ([base.cases[row] for row in rows] for rows in np.split(order, [sum(ruling)]))
        self.grades = list(dict.fromkeys([*taught, *(case.grade for case in rules)]))
        self._index = CaseIndex(base.modes[order], base.energies[order])
        votes = [[case.votes.get(grade, 0) for grade in taught] for case in fitted]
        self._votes = np.array(votes, np.float32).reshape(len(fitted), len(taught)) / VOTES_PER_LOGIT
        self._rule_grades = np.array([self.grades.index(case.grade) for case in rules], np.intp)
        self._rule_is_new = np.array([not case.votes for case in rules], bool)

    def vote(self, cells: Cells) -> Ballot:
        cell_count = cells.modes[0].size
        counts = self._index.count(cells)
        ruled, fitted = counts[: len(self._rule_grades)], counts[len(self._rule_grades) :]
        claims: Array = np.zeros(len(self.grades))
        if ruled.any():
            # New rows of one grade add up. Changed rows do not: they may be hundreds of commonplace cells.
            np.maximum.at(claims, self._rule_grades, ruled)
            claims = np.maximum(
                claims, np.bincount(self._rule_grades, ruled * self._rule_is_new, len(claims))
            )
            claims = (claims / max(fitted.max(initial=0), MIN_RULE_SHARE * cell_count)) ** _RULE_SHARPNESS
        hit = np.flatnonzero(fitted > 0)
        return Ballot(
            vote_strengths(fitted[hit], cell_count) @ self._votes.take(hit, axis=0),
            claims / (1 + claims.sum()),
            int(counts.sum()) / max(cell_count, 1),
        )
