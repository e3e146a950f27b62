"""Gathers a calibration from the running belt."""

import math

import numpy as np

from beltsort.appliance.calibration import Calibration, thumbnail_of
from beltsort.appliance.motion_watch import SeenTravel
from beltsort.appliance.picture_watch import belt_samples
from beltsort.arrays import Array
from beltsort.errors import UserError
from beltsort.motion import Motion
from beltsort.sensors.frames import Frame
from beltsort.site.schema import Site

PATIENCE_S = 60
_VIEWS, _SPACING_MM = 16, 100.0
_LEVELS = (15, 240)
_MIN_COMPARED_FRAMES = 12
_TOLERANCE = 0.15
"""The top of a tall item moves a tenth faster than the belt."""


class Calibrating:
    def __init__(self, site: Site, now_ns: int) -> None:
        self._site = site
        self._deadline_ns = now_ns + PATIENCE_S * 1_000_000_000
        self._thumbnails: list[Array] = []
        self._levels: list[float] = []
        self._seen = SeenTravel(site)
        self._ratios: list[float] = []
        self._last_mm = 0.0
        self._next_mm = -math.inf

    @property
    def odometer_ratio(self) -> float | None:
        """The picture's travel over the odometer's. None unless the picture showed it steadily."""
        if self._site.odometer.kind == "picture" or len(self._ratios) < _MIN_COMPARED_FRAMES:
            return None
        low, middle, high = np.percentile(self._ratios, [25, 50, 75])
        return float(middle) if high - low < _TOLERANCE * abs(middle) else None

    def check_time(self, now_ns: int) -> None:
        if now_ns > self._deadline_ns:
            raise UserError(
                f"Not calibrated: {_VIEWS * _SPACING_MM / 1000:g} m of belt did not pass in {PATIENCE_S} s. "
                "Run the belt forwards, and check the camera and the odometer with beltsort health."
            )

    def add(self, frame: Frame, motion: Motion, utc_ms: int) -> Calibration | None:
        position_mm = motion.position_at(frame.time_ns)
        if (step_mm := self._seen.step_mm(frame)) is not None and position_mm > self._last_mm:
            self._ratios.append(step_mm / (position_mm - self._last_mm))
        self._last_mm = position_mm
        if motion.runs_forward and position_mm >= self._next_mm:
            self._next_mm = position_mm + _SPACING_MM
            self._thumbnails.append(thumbnail_of(self._site, frame.picture))
            self._levels.append(float(np.median(belt_samples(self._site, frame.picture))))
        if len(self._thumbnails) < _VIEWS:
            return None
        level = float(np.percentile(self._levels, 25))
        if not _LEVELS[0] <= level <= _LEVELS[1]:
            raise UserError(
                f"Not calibrated: the belt's level is {level:.0f}, outside {_LEVELS[0]} to {_LEVELS[1]}. "
                "Change the lamp, exposure_us or gain."
            )
        if (ratio := self.odometer_ratio) is not None and abs(ratio - 1) > _TOLERANCE:
            raise UserError(
                f"Not calibrated: the picture moves {ratio:.2f} m for each metre on the odometer. Check "
                "camera.direction, belt_box_px, belt.width_mm and the odometer's scale."
            )
        return Calibration.measure(self._site, self._thumbnails, level, frame.picture, utc_ms)
