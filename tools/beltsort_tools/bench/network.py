"""The factory bundle's network, all looks counted, against float DenseNet-121 at 224 px."""

from dataclasses import replace

import cv2
import numpy as np

from beltsort.graders.bundle import load_bundle
from beltsort.graders.network import Backbones
from beltsort.graders.subject import Subject
from beltsort.graders.verdict import Grader
from beltsort_tools.bench.timing import Photos, Result, race
from beltsort_tools.export.densenet import densenet_steps, untrained_weights
from beltsort_tools.export.float_model import float_backbone

_BASELINE_PX = 224
_BASELINE_PICTURES = 30


def run(photos: Photos) -> list[Result]:
    grader = Grader(load_bundle())
    # A float network takes the same time whatever its weights are, and the real ones would be a download.
    baseline = Backbones({"colour": float_backbone(densenet_steps(untrained_weights()))})
    looks = []

    def ours(subject: Subject) -> None:
        looks.append(grader.grade(replace(subject)).looks)

    def straightforward(subject: Subject) -> None:
        baseline.embed([cv2.resize(subject.picture, (_BASELINE_PX, _BASELINE_PX))])

    rounds = [
        race([ours], photos.subjects, 1) + race([straightforward], photos.subjects[:_BASELINE_PICTURES], 1)
        for _ in range(3)
    ]
    ours_ms, baseline_ms = np.median(rounds, axis=0).tolist()
    note = f"the whole verdict, {np.mean(looks):.2f} looks an item, against float at {_BASELINE_PX} px"
    return [Result("network", ours_ms, baseline_ms, "ms", note)]
