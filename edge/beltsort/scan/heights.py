"""Heights above the belt, in the same raster coordinates as the colour."""

import math
from dataclasses import replace

import numpy as np

from beltsort.arrays import Array
from beltsort.motion import Motion
from beltsort.scan.raster import Raster
from beltsort.scan.view import BeltView
from beltsort.sensors.depth import DepthCamera
from beltsort.sensors.frames import CameraError
from beltsort.site.geometry import fits_in

_PLANE_POINTS = 4000
_MIN_VALID_SHARE = 0.2
_REFIT_MM = 2000.0
_KEPT_PLANES = 9


def fit_belt_plane(distances_mm: Array) -> Array | None:
    """Three coefficients of the empty belt, or None if too little was measured. Items may lie on it.

    For a flat belt, it is the inverse of the distance that is linear in the picture's x and y.
    """
    step = max(math.isqrt(distances_mm.size // _PLANE_POINTS), 1)
    sparse = distances_mm[::step, ::step]
    rows, columns = np.nonzero(sparse)
    if len(rows) < max(_MIN_VALID_SHARE * sparse.size, 10):
        return None
    places, inverses = (
        np.column_stack([columns * step, rows * step, np.ones(len(rows))]),
        1 / sparse[rows, columns],
    )
    on_belt = np.ones(len(rows), bool)
    for attempt in range(8):
        plane = np.linalg.lstsq(places[on_belt], inverses[on_belt])[0]
        nearer = inverses - places @ plane
        # Items only ever stand out, so start from the far half. Then centre on the noise.
        limit = 3.5 * np.median(np.abs(nearer[on_belt])) + 1e-12
        on_belt = nearer <= np.median(nearer) if attempt < 4 else np.abs(nearer) <= limit
    return np.asarray(plane)


class HeightScanner:
    """Calibrates the belt's plane as it runs, so a knocked camera mends itself."""

    def __init__(
        self, camera: DepthCamera, view: BeltView, width_px: int, upstream_mm: float, history_mm: float
    ) -> None:
        self._camera = camera
        self._view = replace(view, box=(0, 0, *view.box[2:]))
        self._box = view.box
        self._width_px, self._upstream_mm = width_px, upstream_mm
        rows = math.ceil((history_mm + upstream_mm) / view.mm_per_px) + 2 * view.length_px
        self.raster = Raster(rows, np.full(width_px, np.nan, np.float32))
        """Millimetres, and NaN where the height is missing."""
        self._planes: list[Array] = []
        self._belt_mm: Array | None = None
        self._next_fit_mm = -math.inf
        self._head = -(2**62)

    def advance(self, time_ns: int, motion: Motion) -> None:
        view, (x, y, width, height) = self._view, self._box
        for frame in self._camera.poll(time_ns):
            if not fits_in(self._box, frame.picture.shape[1], frame.picture.shape[0]):
                raise CameraError(
                    f"depth: the belt box is outside its {frame.picture.shape[::-1]} picture. Correct it."
                )
            distances_mm = frame.picture[y : y + height, x : x + width].astype(np.float32)
            position_mm = motion.position_at(frame.time_ns) + self._upstream_mm
            if position_mm >= self._next_fit_mm:
                self._calibrate(distances_mm, position_mm)
            top = position_mm / view.mm_per_px - view.scan_line_px
            # It reads ahead of its middle, so heights are there when the same belt's colour arrives.
            first, end = max(self._head, math.ceil(top)), int(top + 0.75 * view.length_px)
            if self._belt_mm is not None and end > first:
                heights_mm = np.where(distances_mm > 0, self._belt_mm - distances_mm, np.float32("nan"))
                self.raster.write(first, view.cut(heights_mm, first - top, 0, end - first, self._width_px))
                self._head = end

    def _calibrate(self, distances_mm: Array, position_mm: float) -> None:
        if (plane := fit_belt_plane(distances_mm)) is not None:
            # The median of several fits outvotes one on which a large sheet hid the belt.
            self._planes = [*self._planes, plane][-_KEPT_PLANES:]
            per_x, per_y, constant = np.median(self._planes, axis=0)
            rows, columns = np.indices(distances_mm.shape, sparse=True)
            self._belt_mm = (1 / (per_x * columns + per_y * rows + constant)).astype(np.float32)
            self._next_fit_mm = position_mm + _REFIT_MM / (
                1 if len(self._planes) == _KEPT_PLANES else _KEPT_PLANES
            )
