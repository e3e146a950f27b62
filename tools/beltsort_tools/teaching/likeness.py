"""How alike pictures of items are, by the general-purpose backbone and by colour."""

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np

from beltsort.arrays import Array, Picture
from beltsort.files.datasets import Sample
from beltsort.files.pictures import scaled_to
from beltsort.graders.bundle import IMAGENET_BACKBONE
from beltsort.graders.network import Backbones
from beltsort.graders.subject import BACKDROP_LEVEL, Subject

_LOOK_PX = 96
_COLOUR_WEIGHT = 0.6
_TILE_PX, _TILES_ACROSS = 120, 10


@cache
def _backbone() -> Backbones:
    return Backbones({"colour": IMAGENET_BACKBONE.read_bytes()})


@lru_cache(maxsize=2000)
def _signature(path: Path, _modified_ns: int) -> Array:
    subject = Subject.read(Sample(path, path.name))
    shape = np.sqrt(np.maximum(_backbone().embed([subject.look(_LOOK_PX)]), 0))
    colours = cv2.calcHist([subject.picture], [0, 1, 2], subject.mask, [4] * 3, [0, 256] * 3).ravel()
    return np.concatenate(
        [shape / max(np.linalg.norm(shape), 1e-9), _COLOUR_WEIGHT * np.sqrt(colours / colours.sum())]
    )


def signatures(paths: Sequence[Path]) -> Array:
    """Alike pictures lie close together."""
    return np.array([_signature(path, path.stat().st_mtime_ns) for path in paths])


def contact_sheet(tiles: Sequence[tuple[str, Path] | None]) -> Picture:
    """Captioned pictures in rows. None starts a new row."""
    rows: list[list[Picture]] = [[]]
    for tile in tiles:
        if rows[-1] and (tile is None or len(rows[-1]) == _TILES_ACROSS):
            rows.append([])
        if tile:
            rows[-1].append(_tile(*tile))
    blank = np.full((_TILE_PX + 20, _TILE_PX, 3), 255, np.uint8)
    return np.vstack([np.hstack([*row, *[blank] * (_TILES_ACROSS - len(row))]) for row in rows])


def _tile(caption: str, path: Path) -> Picture:
    subject = Subject.read(Sample(path, path.name))
    picture = subject.picture.copy()
    if subject.mask is not None:
        picture[subject.mask == 0] = BACKDROP_LEVEL
    small = scaled_to(picture, _TILE_PX - 6)
    tile = np.full((_TILE_PX + 20, _TILE_PX, 3), 255, np.uint8)
    tile[20 : 20 + len(small), 3 : 3 + small.shape[1]] = small
    return cv2.putText(tile, caption, (3, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0), 1, cv2.LINE_AA)
