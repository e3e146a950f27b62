"""Reads each lesson's picture and keeps only what fitting needs."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np

from beltsort.arrays import Array, Picture
from beltsort.cells.features import Cells
from beltsort.graders.network import Backbone
from beltsort_tools.training.case_learning import relit_cells, sample_cells
from beltsort_tools.training.lessons import Lesson

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and the steps in all."""

_POOL_CELLS = 600_000
_ENOUGH_VIEWS = 400
_MOST_TURNS = 4
_BATCH = 32
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Notes:
    embeddings: Array
    """Looks x turns x embedding. The first turn is the picture as it is."""
    cells: Cells
    features: dict[str, float] | None
    """None without a scale."""
    area_mm2: float


def turn(picture: Picture, way: int) -> Picture:
    """One of the eight ways to lay a square down."""
    return np.ascontiguousarray(np.rot90(picture[:, ::-1] if way >= 4 else picture, way))


def take_notes(
    lessons: Sequence[Lesson], backbone: Backbone, looks_px: Sequence[int], progress: Progress
) -> list[Notes]:
    turns = min(max(_ENOUGH_VIEWS // len(lessons), 1), _MOST_TURNS)

    def study(index: int) -> Notes:
        subject = lessons[index].load()
        looks = [subject.look(size_px) for size_px in looks_px]
        ways = [0, *np.random.default_rng(index).permutation(np.arange(1, 8))[: turns - 1]]
        return Notes(
            np.array([[backbone.embed(turn(look, way)) for way in ways] for look in looks], np.float16),
            sample_cells(
                relit_cells(subject), max(_POOL_CELLS // len(lessons), 30), np.random.default_rng(index)
            ),
            subject.features if subject.mm_per_px else None,
            subject.area_mm2,
        )

    return list(on_all_cores(study, len(lessons), "Looking at pictures", progress))


def on_all_cores(
    work: Callable[[int], _Result], count: int, stage: str, progress: Progress
) -> Iterator[_Result]:
    """In batches, so that an error or Ctrl-C does not wait for the rest."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for first in range(0, count, _BATCH):
            progress(stage, first, count)
            yield from pool.map(work, range(first, min(first + _BATCH, count)))
    progress(stage, count, count)
