"""Scores for grades and masses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from beltsort.arrays import Array
from beltsort.grades import family, is_kind_of

_Z_95 = 1.96


@dataclass(frozen=True)
class Share:
    hits: int
    count: int

    @property
    def value(self) -> float | None:
        return self.hits / self.count if self.count else None

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval. Repeated pictures of one item make it too narrow."""
        total = self.count + _Z_95**2
        middle = (self.hits + _Z_95**2 / 2) / total
        half = (
            _Z_95
            * math.sqrt(self.hits * (self.count - self.hits) / max(self.count, 1) + _Z_95**2 / 4)
            / total
        )
        return max(middle - half, 0), min(middle + half, 1)

    def record(self) -> dict[str, object]:
        return {"value": self.value, "count": self.count, "low": self.interval[0], "high": self.interval[1]}

    def __str__(self) -> str:
        return f"{self.value:.1%} ({self.interval[0]:.1%} to {self.interval[1]:.1%})" if self.count else "-"


@dataclass(frozen=True)
class GradeScore:
    count: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class MassScore:
    count: int
    r2: float
    rmse_g: float
    mae_g: float
    total_error: float
    """The estimated total over the true total, less 1."""

    @classmethod
    def of(cls, true_g: Array, estimated_g: Array) -> "MassScore":
        errors = estimated_g - true_g
        variance, squared = float(true_g.var()), float(np.square(errors).mean())
        r2 = 1 - squared / variance if variance else 0.0
        return cls(
            len(errors),
            r2,
            math.sqrt(squared),
            float(np.abs(errors).mean()),
            float(errors.sum() / true_g.sum()),
        )

    def __str__(self) -> str:
        errors = f"RMSE {self.rmse_g:.1f} g, MAE {self.mae_g:.1f} g"
        return f"R² {self.r2:.3f}, {errors}, total {self.total_error:+.1%}"


def accuracy(pairs: Sequence[tuple[str, str]]) -> Share:
    """Each pair is a label and a guess. A guess may be more specific than its label."""
    return Share(sum(is_kind_of(guess, label) for label, guess in pairs), len(pairs))


def family_accuracy(pairs: Sequence[tuple[str, str]]) -> Share:
    return accuracy([(family(label), guess) for label, guess in pairs])


def grade_scores(pairs: Sequence[tuple[str, str]]) -> dict[str, GradeScore]:
    """For each label and family. An item labelled only paper counts neither way for paper/white."""
    scores = {}
    for grade in sorted({name for label, _ in pairs for name in (label, family(label))}):
        judged = [
            (is_kind_of(label, grade), is_kind_of(guess, grade))
            for label, guess in pairs
            if label == grade or not is_kind_of(grade, label)
        ]
        hits, (true, called) = judged.count((True, True)), map(sum, zip(*judged, strict=True))
        scores[grade] = GradeScore(true, hits / max(called, 1), hits / true, 2 * hits / (true + called))
    return scores
