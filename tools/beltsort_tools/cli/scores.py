"""Scores on standard output."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from beltsort.cli.output import print_table

if TYPE_CHECKING:
    from beltsort_tools.evaluation.metrics import MassScore


def score_record(pairs: Sequence[tuple[str, str]], mass: "MassScore | None") -> dict[str, object]:
    from beltsort_tools.evaluation.metrics import accuracy, family_accuracy, grade_scores

    return {
        "accuracy": accuracy(pairs).record(),
        "family_accuracy": family_accuracy(pairs).record(),
        "grades": {grade: asdict(score) for grade, score in grade_scores(pairs).items()},
        "mass": asdict(mass) if mass else None,
    }


def print_scores(pairs: Sequence[tuple[str, str]], lines: Mapping[str, str]) -> None:
    from beltsort_tools.evaluation.metrics import grade_scores

    print_table(
        ["grade", "pictures", "precision", "recall", "F1"],
        [
            (grade, s.count, f"{s.precision:.3f}", f"{s.recall:.3f}", f"{s.f1:.3f}")
            for grade, s in grade_scores(pairs).items()
        ],
    )
    for name, value in lines.items():
        print(f"{name}: {value}")
