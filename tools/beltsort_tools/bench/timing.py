"""What all benchmarks share."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from beltsort.files.datasets import read_samples
from beltsort.graders.subject import Subject
from beltsort_tools.simulator.drawing import draw_item

_MOST_PICTURES = 400
_Input = TypeVar("_Input")


@dataclass(frozen=True)
class Result:
    name: str
    ours: float
    baseline: float
    unit: str
    note: str

    @property
    def ratio(self) -> float:
        return self.baseline / self.ours


@dataclass(frozen=True)
class Photos:
    subjects: list[Subject]
    origin: str
    data: Path = Path()
    """The folder of real data sets."""


def find_photos(named: Path | None, data: Path) -> Photos:
    if (path := named or data / "trashnet" / "val.csv").exists() or named:
        samples = read_samples(path)
        chosen = samples[:: -(-len(samples) // _MOST_PICTURES)]
        return Photos([Subject.read(sample) for sample in chosen], f"{len(chosen)} real photos from {path}")
    random = np.random.default_rng(0)
    sprites = [draw_item(random) for _ in range(200)]
    return Photos(
        [Subject(each.picture, each.mask) for each in sprites], "drawn items, because no photos were given"
    )


def race(
    contestants: Sequence[Callable[[_Input], object]], inputs: Sequence[_Input], rounds: int
) -> list[float]:
    """Each one's mean milliseconds per input, as the median of rounds in which all take turns."""
    times_ms = np.zeros((rounds, len(contestants)))
    for contestant in contestants:
        contestant(inputs[0])
    for times in times_ms:
        for index, contestant in enumerate(contestants):
            start_s = time.thread_time()
            for each in inputs:
                contestant(each)
            times[index] = (time.thread_time() - start_s) / len(inputs) * 1000
    return [float(median) for median in np.median(times_ms, axis=0)]
