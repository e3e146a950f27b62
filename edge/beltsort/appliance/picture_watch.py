"""Notices a frozen picture, a dead lamp, a covered lens and a knocked camera."""

from collections import deque

import numpy as np

from beltsort.appliance.board import Board
from beltsort.appliance.calibration import Calibration, thumbnail_of, white_of
from beltsort.arrays import Array, Picture
from beltsort.box.faults import Fault
from beltsort.sensors.frames import Frame
from beltsort.site.schema import Site

BLINDING = (Fault.CAMERA_LOST, Fault.CAMERA_FROZEN, Fault.NO_LIGHT, Fault.LENS_COVERED, Fault.CAMERA_MOVED)
_SAMPLES_ACROSS = 32
_FROZEN_NS = 200_000_000
_DARK_LEVEL, _DARK_SHARE, _DARK_FRAMES = 8, 0.4, 3
_LIT_AGAIN_NS = 500_000_000
_LAMP_GAINS = (0.7, 1.7)
_COMPARE_NS = 150_000_000
_COVERED_BELOW, _CLEAR_ABOVE = 0.25, 0.5
_MOVED_BELOW, _BACK_ABOVE = 0.35, 0.55


def belt_samples(site: Site, picture: Picture) -> Array:
    x, y, width, height = site.camera.box
    step = max(min(width, height) // _SAMPLES_ACROSS, 1)
    return picture[y : y + height : step, x : x + width : step, 1].flatten()


class PictureWatch:
    def __init__(self, site: Site, board: Board, calibration: Calibration | None) -> None:
        self._site, self._board = site, board
        self.calibration = calibration
        self._samples: Array = np.zeros(0, np.uint8)
        self._changed_ns = self._dark_ns = self._compared_ns = 0
        self._dark_frames = 0
        self._details: deque[float] = deque(maxlen=2)
        self._likenesses: deque[float] = deque(maxlen=3)
        self._levels: deque[float] = deque(maxlen=40)
        self._whites: deque[list[float]] = deque(maxlen=40)
        self.lamp_gains: list[float] = []

    @property
    def level(self) -> float | None:
        """The belt's brightness over the last few seconds."""
        return float(np.median(self._levels)) if self._levels else None

    def recalibrate(self, calibration: Calibration) -> None:
        self.calibration = calibration
        self._details.clear()
        self._whites.clear()
        self.lamp_gains = []
        self._likenesses.clear()
        self._board.set(Fault.CAMERA_MOVED, False)

    def inspect(self, frame: Frame, belt_stands: bool) -> bool:
        """Whether the frame is fit to be scanned."""
        samples = belt_samples(self._site, frame.picture)
        is_dark = self._is_dark(samples, frame.time_ns)
        is_repeat = self._is_repeat(samples, frame.time_ns, excused=belt_stands or is_dark)
        if frame.time_ns - self._compared_ns >= _COMPARE_NS:
            self._compared_ns = frame.time_ns
            self._levels.append(float(np.median(samples)))
            if self.calibration and not is_dark and not is_repeat:
                self._compare(self.calibration, thumbnail_of(self._site, frame.picture))
                self._follow_lamp(self.calibration, frame.picture)
        return not (is_dark or is_repeat or any(fault in self._board for fault in BLINDING))

    def _is_dark(self, samples: Array, time_ns: int) -> bool:
        """Nearly all of the belt must be dark, so that dark items on a light belt do not count."""
        limit = max(_DARK_SHARE * self.calibration.level, _DARK_LEVEL) if self.calibration else _DARK_LEVEL
        is_dark = bool(np.count_nonzero(samples > limit) < samples.size // 20)
        self._dark_frames = self._dark_frames + 1 if is_dark else 0
        self._dark_ns = time_ns if is_dark else self._dark_ns
        if self._dark_frames >= _DARK_FRAMES or time_ns - self._dark_ns > _LIT_AGAIN_NS:
            self._board.set(Fault.NO_LIGHT, is_dark)
        return is_dark

    def _is_repeat(self, samples: Array, time_ns: int, excused: bool) -> bool:
        """A sensor's noise makes every frame differ. A file cannot freeze, and need not have noise."""
        is_repeat = self._site.camera.kind != "video" and np.array_equal(samples, self._samples)
        self._samples = samples
        if not is_repeat or excused:
            self._changed_ns = time_ns
        if not is_repeat or time_ns - self._changed_ns >= _FROZEN_NS:
            self._board.set(Fault.CAMERA_FROZEN, is_repeat)
        return is_repeat

    def _compare(self, calibration: Calibration, thumbnail: Array) -> None:
        self._details.append(detail := calibration.detail_share(thumbnail))
        self._judge(Fault.LENS_COVERED, self._details, _COVERED_BELOW, _CLEAR_ABOVE)
        if calibration.has_landmarks and detail >= _COVERED_BELOW and Fault.LENS_COVERED not in self._board:
            self._likenesses.append(calibration.likeness(thumbnail))
            self._judge(Fault.CAMERA_MOVED, self._likenesses, _MOVED_BELOW, _BACK_ABOVE)

    def _follow_lamp(self, calibration: Calibration, picture: Picture) -> None:
        """The median outvotes an item that hangs over the reference, and a covered one changes nothing."""
        if calibration.white:
            self._whites.append(white_of(self._site, picture))
            gains = np.array(calibration.white) / np.maximum(np.median(self._whites, axis=0), 1)
            if _LAMP_GAINS[0] < gains.min() and gains.max() < _LAMP_GAINS[1]:
                self.lamp_gains = gains.tolist()

    def _judge(self, fault: Fault, scores: deque[float], bad_below: float, good_above: float) -> None:
        if len(scores) == scores.maxlen and (max(scores) < bad_below or min(scores) > good_above):
            self._board.set(fault, max(scores) < bad_below)
