"""The chores that touch the disk, done on a thread of their own."""

import logging
import shutil
from collections import deque

import numpy as np

from beltsort.appliance.arming import Arming
from beltsort.appliance.bundles import Bundles
from beltsort.appliance.calibration import Calibration, sharpness_of
from beltsort.appliance.gathering import Gathering
from beltsort.appliance.sampler import Sampler
from beltsort.arrays import Picture
from beltsort.box.folder import Box
from beltsort.box.outcome import stick_led
from beltsort.clock import Clock
from beltsort.errors import UserError
from beltsort.health.host import MIN_FREE_BYTES
from beltsort.led import Led

PERIOD_S = 0.25
_FOCUS_EVERY = 20
_log = logging.getLogger(__name__)


class Keeper:
    def __init__(self, box: Box, arming: Arming, bundles: Bundles, clock: Clock) -> None:
        self._clock = clock
        self._box, self._arming, self._bundles = box, arming, bundles
        self._round = 0
        self._last_error = ""
        self._focus: deque[float] = deque(maxlen=3)
        self.sampler = Sampler(box)
        self.gathering: Gathering | None = None
        self.picture: tuple[Picture, Calibration] | None = None
        """The loop leaves the newest good picture here."""
        self.focus: float | None = None
        """As a share of the calibration's."""
        self.disk_is_full = False
        self.stick_led: Led | None = None
        self.must_restart = False

    def tend(self) -> None:
        for chore in (
            self._arming.save,
            self._look_around,
            self._bundles.tend,
            self._keep_items,
            self._measure_focus,
        ):
            try:
                chore()
            except (OSError, UserError) as error:
                if self._last_error != (message := str(error)):
                    self._last_error = message
                    _log.warning("%s", message)
        self._round += 1

    def _look_around(self) -> None:
        self.disk_is_full = shutil.disk_usage(self._box.root).free < MIN_FREE_BYTES
        self.must_restart = self._box.restoring.is_dir()
        self.stick_led = stick_led(self._box)

    def _keep_items(self) -> None:
        if self.gathering:
            self.gathering.save()
        if not self.disk_is_full:
            self.sampler.save(self._clock.now_ns())

    def _measure_focus(self) -> None:
        if self._round % _FOCUS_EVERY == 0 and self.picture:
            (picture, calibration), self.picture = self.picture, None
            if calibration.sharpness:
                self._focus.append(sharpness_of(picture, calibration.landmarks) / calibration.sharpness)
                self.focus = float(np.median(self._focus))
