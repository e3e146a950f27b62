"""Builds the ImageNet backbone that ships: python -m beltsort_tools.export.imagenet PICTURES OUT"""

import sys
from pathlib import Path

import numpy as np

from beltsort.files.datasets import read_samples
from beltsort.files.text import write_atomically
from beltsort.graders.network import Backbones
from beltsort.graders.subject import Subject
from beltsort_tools.export.check import check_export
from beltsort_tools.export.densenet import densenet_steps, imagenet_weights
from beltsort_tools.export.float_model import float_backbone
from beltsort_tools.export.int8_model import RANGE_PICTURES, int8_backbone


def main(pictures: Path, out: Path) -> None:
    samples, steps = read_samples(pictures), densenet_steps(imagenet_weights())
    stride = max(len(samples) // RANGE_PICTURES, 2)
    looks = (
        Subject.read(sample).look((96, 160)[index % 2]) for index, sample in enumerate(samples[::stride])
    )
    model = int8_backbone(steps, looks)
    others = [Subject.read(sample).look(128) for sample in samples[1::stride]]
    backbones = (Backbones({"colour": each}) for each in (float_backbone(steps), model))
    exact, rounded = (np.array([each.embed([look]) for look in others]) for each in backbones)
    print(check_export(exact, rounded))
    write_atomically(out, model)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
