"""An item before it lies on the belt."""

from collections.abc import Callable
from dataclasses import dataclass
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
        return Sprite(self.grade, picture[box].copy(), mask[box].copy(), self.mass_g, self.height_mm)


SpriteSource: TypeAlias = Callable[[np.random.Generator], Sprite]
