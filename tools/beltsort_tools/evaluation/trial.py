"""Grades a data set with a bundle, one picture at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from beltsort.graders.bundle import Bundle
from beltsort.graders.mass import mass_from_table
from beltsort.graders.verdict import Grader, Method, Verdict
from beltsort.grades import family, is_kind_of
from beltsort_tools.evaluation.metrics import MassScore, Share
from beltsort_tools.training.lessons import Lesson
from beltsort_tools.training.study import Progress, on_all_cores

SURE = 0.9
_KNOWN_ACCEPTED = 0.95


@dataclass(frozen=True)
class Trial:
    lessons: Sequence[Lesson]
    verdicts: Sequence[Verdict]
    grades: Sequence[str]
    """The bundle's."""
    true_masses_g: Sequence[float]
    """Weighed, or else estimated from the label, so that a wrong guess does not change an item's mass."""

    @classmethod
    def run(cls, lessons: Sequence[Lesson], bundle: Bundle, method: Method, progress: Progress) -> "Trial":
        grader = Grader(bundle)

        def grade(row: int) -> tuple[Verdict, float]:
            lesson, subject = lessons[row], lessons[row].load()
            return grader.grade(subject, method), lesson.mass_g or mass_from_table(
                bundle.masses, subject, lesson.grade
            )[0]

        verdicts, masses_g = zip(*on_all_cores(grade, len(lessons), "Grading", progress), strict=True)
        return cls(lessons, verdicts, grader.grades, masses_g)

    @cached_property
    def known(self) -> list[int]:
        """The rows whose family the bundle was taught."""
        families = {family(grade) for grade in self.grades}
        return [row for row, lesson in enumerate(self.lessons) if family(lesson.grade) in families]

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return [(self.lessons[row].grade, self.verdicts[row].guess) for row in self.known]

    @property
    def accepted(self) -> Share:
        return Share(sum(self.verdicts[row].accepted for row in self.known), len(self.known))

    @property
    def confidently_wrong(self) -> Share:
        """Accepted as another family, with a probability of at least SURE."""
        verdicts = ((family(self.lessons[row].grade), self.verdicts[row]) for row in self.known)
        wrong = (
            v.accepted and family(v.guess) != label and share_of(v, family(v.guess)) >= SURE
            for label, v in verdicts
        )
        return Share(sum(wrong), len(self.known))

    @property
    def strangers_refused(self) -> tuple[Share, Share]:
        """Untaught grades called unknown: as the bundle is set, and if it accepted 95% of the rest."""
        strangers = [self.verdicts[row] for row in sorted(set(range(len(self.lessons))) - set(self.known))]
        usual = [each for row in self.known if (each := self.verdicts[row].familiarity) is not None]
        as_set = Share(sum(not each.accepted for each in strangers), len(strangers))
        if not usual:
            return as_set, Share(0, 0)
        limit = np.quantile(usual, 1 - _KNOWN_ACCEPTED)
        return as_set, Share(sum(int((each.familiarity or 0) < limit) for each in strangers), len(strangers))

    @property
    def masses_g(self) -> list[tuple[float, float]]:
        """True and estimated, where a picture has both a mass and a scale."""
        pairs = zip(self.lessons, self.verdicts, strict=True)
        return [
            (lesson.mass_g, v.mass_g)
            for lesson, v in pairs
            if lesson.mass_g and "assumed" not in v.mass_source
        ]

    @property
    def mass(self) -> MassScore | None:
        return MassScore.of(*np.array(pairs).T) if (pairs := self.masses_g) else None

    @property
    def mistakes(self) -> list[int]:
        """The rows that were graded wrongly, the surest first."""
        wrong = [
            row for row in self.known if not is_kind_of(self.verdicts[row].guess, self.lessons[row].grade)
        ]
        return sorted(wrong, key=lambda row: -self.verdicts[row].confidence)


def share_of(verdict: Verdict, name: str) -> float:
    return sum(share for grade, share in verdict.probabilities.items() if is_kind_of(grade, name))
