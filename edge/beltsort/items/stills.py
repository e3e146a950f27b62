"""Items in stills from one fixed camera, found with the loop's belt model, blobs and splitting."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2

from beltsort.arrays import Mask, Picture
from beltsort.cells.features import CELL_PX
from beltsort.items.belt_model import BeltModel, cell_levels
from beltsort.items.blobs import find_blobs, is_item
from beltsort.items.item import pixel_mask
from beltsort.items.split import split_blob
from beltsort.site.geometry import Box

MIN_STILLS = 3
MOST_LEARNED_STILLS = 48
_WORKING_PX = 960


@dataclass(frozen=True)
class StillItem:
    box: Box
    picture: Picture
    mask: Mask
    mm_per_px: float
    tangled: bool
    cut_by_edge: bool


def learn_belt(stills: Iterator[Picture]) -> BeltModel:
    return BeltModel([cell_levels(_working_copy(still)) for still in stills])


def find_in_still(
    still: Picture, belt: BeltModel, mm_per_px: float, min_item_mm: float
) -> Sequence[StillItem]:
    picture = _working_copy(still)
    scale = still.shape[1] / picture.shape[1]
    levels = cell_levels(picture)
    contrast = belt.compare_still(levels)
    min_cells = (min_item_mm / (mm_per_px * scale * CELL_PX)) ** 2
    items = []
    for blob in find_blobs(contrast):
        for part in split_blob(blob, levels, min_cells) if is_item(blob, contrast, min_cells) else []:
            mask = pixel_mask(part.mask)
            x, y, (height, width) = part.left * CELL_PX, part.top * CELL_PX, mask.shape
            items.append(
                StillItem(
                    (round(x * scale), round(y * scale), round(width * scale), round(height * scale)),
                    picture[y : y + height, x : x + width],
                    mask,
                    mm_per_px * scale,
                    part.tangled,
                    0 in (part.top, part.left, part.bottom - len(contrast), part.right - contrast.shape[1]),
                )
            )
    return sorted(items, key=lambda item: item.box)


def _working_copy(still: Picture) -> Picture:
    scale = _WORKING_PX / max(still.shape[:2])
    return still if scale >= 1 else cv2.resize(still, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
