"""Reads each lesson's picture and keeps only what fitting needs."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np

from beltsort.arrays import Array, Picture
from beltsort.cells.features import Cells
from beltsort.errors import UserError
from beltsort.graders.network import Backbones
from beltsort.graders.subject import Input, Subject
from beltsort_tools.training.case_learning import relit_cells, sample_cells
from beltsort_tools.training.lessons import Lesson

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and the steps in all."""

Variation: TypeAlias = Callable[[Subject, Sequence[Input], int, int, np.random.Generator], list[Picture]]
"""Network inputs for a subject, a size in pixels and a way to lay it down, as they might also have been."""

_POOL_CELLS = 900_000
_MIN_KEPT_CELLS = 400
_BATCH = 32
_MOST_ERRORS = 20
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Notes:
    grade: str
    item: str
    mass_g: float | None
    embeddings: Array
    """Looks x views x embedding. The first view is the one that the belt takes."""
    cells: Cells
    """A sample, from all the lights."""
    features: dict[str, float]
    """Empty without a scale."""


def turned(
    subject: Subject, inputs: Sequence[Input], size_px: int, view: int, _: np.random.Generator
) -> list[Picture]:
    return subject.looks(size_px, inputs, view)


def load_for(lesson: Lesson, inputs: Sequence[Input]) -> Subject:
    subject = lesson.load()
    if "depth" in inputs and subject.relief is None:
        raise UserError(
            f"{lesson.name}: has no depth, or most of it is missing. Drop it, or use --inputs colour."
        )
    return subject


def take_notes(
    lessons: Sequence[Lesson],
    backbones: Backbones,
    looks_px: Sequence[int],
    views: int,
    vary: Variation,
    progress: Progress,
) -> list[Notes]:
    def study(index: int) -> Notes:
        lesson, random, inputs = lessons[index], np.random.default_rng(index), backbones.inputs
        subject = load_for(lesson, inputs)
        looks = (
            [subject.looks(size_px, inputs, look)]
            + [vary(subject, inputs, size_px, look + view, random) for view in range(1, views)]
            for look, size_px in enumerate(looks_px)
        )
        return Notes(
            lesson.grade,
            lesson.item,
            lesson.mass_g,
            np.array([[backbones.embed(view) for view in look] for look in looks], np.float16),
            sample_cells(relit_cells(subject), max(_POOL_CELLS // len(lessons), _MIN_KEPT_CELLS), random),
            subject.features if subject.mm_per_px else {},
        )

    def study_or_error(index: int) -> Notes | UserError:
        try:
            return study(index)
        except UserError as error:
            return error

    results = list(on_all_cores(study_or_error, len(lessons), "Looking at pictures", progress))
    if errors := [str(each) for each in results if isinstance(each, UserError)]:
        more = [f"... and {len(errors) - _MOST_ERRORS} more."] * (len(errors) > _MOST_ERRORS)
        raise UserError("\n".join(errors[:_MOST_ERRORS] + more))
    return [each for each in results if isinstance(each, Notes)]


def on_all_cores(
    work: Callable[[int], _Result], count: int, stage: str, progress: Progress
) -> Iterator[_Result]:
    """In batches, so that an error or Ctrl-C does not wait for the rest."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for first in range(0, count, _BATCH):
            progress(stage, first, count)
            yield from pool.map(work, range(first, min(first + _BATCH, count)))
    progress(stage, count, count)
