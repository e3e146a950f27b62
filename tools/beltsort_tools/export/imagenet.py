"""Builds the ImageNet backbone that ships: python -m beltsort_tools.export.imagenet PICTURES OUT"""

import sys
from pathlib import Path

from beltsort.files.datasets import read_samples
from beltsort.files.text import write_atomically
from beltsort.graders.subject import Subject
from beltsort_tools.export.densenet import densenet_steps, imagenet_weights
from beltsort_tools.export.int8_model import int8_backbone

_RANGE_PICTURES = 250


def main(pictures: Path, out: Path) -> None:
    samples = read_samples(pictures)
    chosen = samples[:: max(len(samples) // _RANGE_PICTURES, 1)]
    looks = (Subject.read(sample).look((96, 160)[index % 2]) for index, sample in enumerate(chosen))
    write_atomically(out, int8_backbone(densenet_steps(imagenet_weights()), looks))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
