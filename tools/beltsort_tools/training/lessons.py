"""Labelled items to learn from, and how they divide into folds."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from beltsort.arrays import Array
from beltsort.errors import UserError
from beltsort.files.datasets import Sample, read_dataset
from beltsort.graders.manifest import MAX_GRADES
from beltsort.graders.subject import Subject
from beltsort.grades import family, is_kind_of, most_specific, normalise_grade

MAX_PICTURES = 20_000


@dataclass(frozen=True)
class Lesson:
    load: Callable[[], Subject]
    """Pictures are read when needed, so memory does not hold a data set."""
    grade: str
    item: str
    """Lessons of one physical object share this, and never sit on both sides of a split."""
    mass_g: float | None = None
    name: str = ""
    has_depth: bool = False


def lesson_of(sample: Sample) -> Lesson:
    item = sample.item or str(sample.path)
    load = partial(Subject.read, sample)
    return Lesson(load, str(sample.grade), item, sample.mass_g, sample.name, sample.depth is not None)


def read_lessons(path: Path, mm_per_px: float | None = None) -> list[Lesson]:
    samples = read_dataset(path)
    if len(samples) > MAX_PICTURES:
        raise UserError(
            f"{path}: has {len(samples):,} pictures, and the limit is {MAX_PICTURES:,}. Use fewer."
        )
    lessons = [lesson_of(replace(sample, mm_per_px=sample.mm_per_px or mm_per_px)) for sample in samples]
    if len(most_specific(lesson.grade for lesson in lessons)) > MAX_GRADES:
        raise UserError(f"{path}: has over {MAX_GRADES} grades, which is the limit. Check its grade names.")
    return lessons


def narrow_lessons(
    lessons: list[Lesson], without: Sequence[str], per_family: int | None, seed: int
) -> list[Lesson]:
    for name in without:
        try:
            kept = [lesson for lesson in lessons if not is_kind_of(lesson.grade, normalise_grade(name))]
        except ValueError:
            kept = lessons
        if len(kept) in (0, len(lessons)):
            raise UserError(f"--without {name}: leaves out nothing, or everything. Name one of the grades.")
        lessons = kept
    taken: Counter[str] = Counter()
    rows = []
    for row in np.random.default_rng(seed).permutation(len(lessons)):
        taken[name := family(lessons[row].grade)] += 1
        if taken[name] <= (per_family or len(lessons)):
            rows.append(row)
    return [lessons[row] for row in sorted(rows)]


@dataclass(frozen=True)
class Labels:
    grades: list[str]
    allowed: Array
    """Lessons x grades."""

    @classmethod
    def of(cls, names: Sequence[str], kept_grades: Sequence[str] = ()) -> "Labels":
        """A label such as paper allows every kind of paper.

        With only one kind to choose from, or if it was a grade before, it means the rest of its family.
        """
        leaves = most_specific([*names, *kept_grades])
        own = {name for name in set(names) if sum(is_kind_of(leaf, name) for leaf in leaves) < 2}
        grades = sorted(own.union(kept_grades))
        rows = {
            name: [grade == name if name in grades else is_kind_of(grade, name) for grade in grades]
            for name in set(names)
        }
        return cls(grades, np.array([rows[name] for name in names]))


def balancing_weights(allowed: Array, strength: float = 0.5) -> Array:
    """A weight per row that lifts rare grades. At strength 1 every grade weighs the same."""
    shares = allowed / allowed.sum(axis=1, keepdims=True)
    weights = shares @ np.maximum(shares.sum(axis=0), 1e-9) ** -strength
    return np.asarray(weights / weights.mean())


def assign_folds(grades: Sequence[str], items: Sequence[str], count: int, seed: int = 0) -> Array:
    """A fold per lesson, with each item in one fold and each grade spread over all.

    scikit-learn's splitter refuses a grade with fewer items than folds, which is how teaching starts.
    """
    grade_of = dict(zip(items, grades, strict=True))
    names = list(grade_of)
    shuffled = [names[index] for index in np.random.default_rng(seed).permutation(len(names))]
    fold_of = {item: place % count for place, item in enumerate(sorted(shuffled, key=grade_of.__getitem__))}
    return np.array([fold_of[item] for item in items])
