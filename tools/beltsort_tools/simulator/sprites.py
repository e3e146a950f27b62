"""An item before it lies on the belt."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import cv2
import numpy as np

from beltsort.arrays import Array, Mask, Picture

MIN_ITEM_MM, MAX_ITEM_MM = 40, 150


@dataclass(frozen=True)
class Sprite:
    """Drawn at 1 mm per pixel."""

    grade: str
    picture: Picture
    mask: Mask
    mass_g: float
    height_mm: float = 0.0
    heights_mm: Array | None = None
    """For each pixel. Without it, the top is flat."""

    def turned(self, degrees: float) -> "Sprite":
        rows, columns = self.mask.shape
        side = int(np.hypot(rows, columns)) + 2
        matrix: Array = cv2.getRotationMatrix2D((columns / 2, rows / 2), degrees, 1)
        matrix[:, 2] += (side - columns) / 2, (side - rows) / 2
        picture = cv2.warpAffine(
            self.picture, matrix, (side, side), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
        mask = (cv2.warpAffine(self.mask * np.uint8(255), matrix, (side, side)) > 127).astype(np.uint8)
        x, y, width, height = cv2.boundingRect(mask)
        box = np.s_[y : y + height, x : x + width]
        heights_mm = None
        if self.heights_mm is not None:
            heights_mm = (
                cv2.warpAffine(self.heights_mm, matrix, (side, side), flags=cv2.INTER_NEAREST) * mask
            )[box]
        return replace(self, picture=picture[box].copy(), mask=mask[box].copy(), heights_mm=heights_mm)


SpriteSource: TypeAlias = Callable[[np.random.Generator], Sprite]
