"""A measured camera: where each point of the belt is in its picture, and how bright white is there.

Belt points are in millimetres: x from the left edge, and y upstream from the scan line.
"""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from beltsort.arrays import Array, Picture
from beltsort.site.schema import Site

_GRID_MM = 4.0
"""Both tables are smooth, so small ones that are interpolated serve as well as one entry a pixel."""
_MOST_GAIN = 4.0


def project(
    points_mm: Array, homography: Sequence[float] | Array, distortion: float, size_px: Sequence[int]
) -> Array:
    """Belt points to pixels: a perspective from metres to half diagonals, then one radial term."""
    matrix = np.append(homography, 1).reshape(3, 3)
    mapped = points_mm / 1000 @ matrix[:, :2].T + matrix[:, 2]
    ideal = mapped[..., :2] / mapped[..., 2:]
    bent = ideal * (1 + distortion * np.square(ideal).sum(axis=-1, keepdims=True))
    return np.asarray(bent * math.hypot(*size_px) / 2 + (np.array(size_px) - 1) / 2)


def light_terms(points_mm: Array, width_mm: float, length_mm: float) -> Array:
    """The flat field is the exponential of a weighted sum of these."""
    across, along = 2 * points_mm[..., 0] / width_mm - 1, 2 * points_mm[..., 1] / length_mm
    return np.stack([across**i * along**j for i, j in _POWERS], axis=-1)


_POWERS = ((0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2), (3, 0), (4, 0))


def sample_at(picture: Array, pixels: Array) -> Array:
    """`pixels` is float32, rows x columns x 2. OpenCV's stubs lack that form."""
    no_map: Any = None
    return cv2.remap(picture, pixels, no_map, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


class Optics:
    def __init__(self, site: Site) -> None:
        assert site.optics
        optics, width_mm = site.optics, site.belt.width_mm
        self.size_mm = width_mm, optics.view_length_mm
        across, along = (np.arange(-1, side / _GRID_MM + 2) * _GRID_MM for side in self.size_mm)
        points = np.stack(np.meshgrid(across, along - optics.view_length_mm / 2), axis=-1)
        size_px = site.camera.width_px, site.camera.height_px
        self._pixels = project(points, optics.homography, optics.distortion, size_px).astype(np.float32)
        self._gains: Array | None = None
        if optics.flat_field:
            logs = light_terms(points, *self.size_mm) @ np.array(optics.flat_field).T
            self._gains = np.exp(logs.clip(-np.log(_MOST_GAIN), np.log(_MOST_GAIN))).astype(np.float32)

    def sample(self, picture: Picture, start_mm: Array, steps_mm: Array, rows: int, columns: int) -> Picture:
        """A rectangle of belt. It starts at the view's downstream left corner."""
        pixels = _look_up(self._pixels, start_mm, steps_mm, rows, columns)
        return sample_at(picture, pixels)

    def even_out(self, cut: Picture, start_mm: Array, step_mm: float) -> Picture:
        if self._gains is None:
            return cut
        gains = _look_up(self._gains, start_mm, np.full(2, step_mm), *cut.shape[:2])
        return cv2.multiply(cut, gains, dtype=cv2.CV_8U)


def _look_up(table: Array, start_mm: Array, steps_mm: Array, rows: int, columns: int) -> Array:
    matrix = np.column_stack([np.diag(steps_mm), start_mm + steps_mm / 2 + _GRID_MM]) / _GRID_MM
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(table, matrix, (columns, rows), flags=flags, borderMode=cv2.BORDER_REPLICATE)
