"""Raw frames for set-up: a few in a row, or those in which a sheet rides through the view."""

import io
from pathlib import Path

import cv2
import numpy as np

from beltsort.arrays import Array, Picture
from beltsort.files.text import write_atomically
from beltsort.motion import Motion
from beltsort.scan.view import BeltView
from beltsort.sensors.frames import Frame
from beltsort.site.schema import Site

SHEET_MM = (210, 297)
_FRAMES = 14
_CHANGE_LEVELS = 45
_SAMPLES = (64, 48)


class Burst:
    def __init__(self, site: Site, waits_for_sheet: bool) -> None:
        self._waits_for_sheet = waits_for_sheet
        frame_mm2 = site.camera.width_px * site.camera.height_px * site.mm_per_px_of(site.camera) ** 2
        self._sheet_share = 0.25 * SHEET_MM[0] * SHEET_MM[1] / frame_mm2
        """Less than a sheet changes, and more than the belt's seam does."""
        self._spacing_mm = (1.2 * site.view_length_mm(site.camera) + SHEET_MM[1]) / _FRAMES
        self._earlier: tuple[float, Array] | None = None
        self._empty: tuple[Picture, Array] | None = None
        self._kept: list[tuple[Frame, float, float]] = []
        self.has_sheet = False
        self.is_done = False

    def add(self, frame: Frame, motion: Motion) -> None:
        position_mm = motion.position_at(frame.time_ns)
        if self.is_done:
            return
        if not self._waits_for_sheet:
            self._kept.append((frame, position_mm, motion.speed_mm_per_s))
            self.is_done = len(self._kept) == _FRAMES
            return
        samples = cv2.resize(frame.picture, _SAMPLES, interpolation=cv2.INTER_NEAREST)[..., 1]
        if self._empty is None:
            # The belt is empty once it looks the same as it did a little earlier.
            if self._earlier is None or position_mm - self._earlier[0] >= 80:
                if self._earlier and _changed_share(samples, self._earlier[1]) < 0.1 * self._sheet_share:
                    self._empty = frame.picture, samples
                self._earlier = position_mm, samples
        elif (share := _changed_share(samples, self._empty[1])) >= self._sheet_share:
            self.has_sheet = True
            if not self._kept or position_mm - self._kept[-1][1] >= self._spacing_mm:
                self._kept.append((frame, position_mm, motion.speed_mm_per_s))
            self.is_done = len(self._kept) == _FRAMES
        elif self.has_sheet and share < 0.5 * self._sheet_share:
            self.is_done = True

    def front_of_sheet(self, view: BeltView) -> tuple[float, float]:
        """Roughly: the reading at which its leading edge meets the scan line, and its middle across."""
        assert self._empty
        frame, position_mm, _ = self._kept[0]
        changed = cv2.absdiff(view.whole(frame.picture), view.whole(self._empty[0]))[..., 1] > _CHANGE_LEVELS
        widths = cv2.blur(changed.sum(axis=1, dtype=np.float32)[:, None], (1, 21)).ravel()
        top = int(np.argmax(widths > SHEET_MM[0] / 3 / view.mm_per_px))
        middle = float(np.median(np.nonzero(changed[top:])[1])) if changed[top:].any() else view.width_px / 2
        return position_mm + (top - view.scan_line_px) * view.mm_per_px, middle * view.mm_per_px

    def save(self, path: Path) -> None:
        frames, positions_mm, speeds = zip(*self._kept, strict=True)
        pictures = [frame.picture for frame in frames]
        np.savez(output := io.BytesIO(), pictures=pictures, positions_mm=positions_mm, speeds_mm_per_s=speeds)
        write_atomically(path, output.getvalue(), durable=False)


def _changed_share(samples: Array, before: Array) -> float:
    return float((cv2.absdiff(samples, before) > _CHANGE_LEVELS).mean())
