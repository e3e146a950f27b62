"""A slightly tilted depth camera, with noise, spikes and missing pixels."""

from collections.abc import Iterable

import cv2
import numpy as np

from beltsort.arrays import Array
from beltsort.sensors.frames import Frame
from beltsort.site.schema import Depth, Site
from beltsort_tools.simulator.camera import facing, overlap
from beltsort_tools.simulator.drawing import smooth_noise
from beltsort_tools.simulator.stream import Placed

_DISTANCE_MM = 700
_NOISE_MM = 0.8
_SPIKE_SHARE = 0.002
_SPARE_ROWS = 97


class SimulatedDepthCamera:
    def __init__(self, site: Site, settings: Depth, random: np.random.Generator) -> None:
        self._settings, self._random = settings, random
        self._shape = (round(site.view_length_mm(settings)), round(site.belt.width_mm))
        width, height = settings.box[2:]
        rows, columns = np.indices((height, width))
        self._belt_mm = (_DISTANCE_MM / (1 + 0.03 * rows / height - 0.02 * columns / width)).astype(
            np.float32
        )
        spare = (height + _SPARE_ROWS, width)
        self._errors_mm = (
            random.normal(0, _NOISE_MM, spare) - 60 * (random.random(spare) < _SPIKE_SHARE)
        ).astype(np.float32)
        self._missing = smooth_noise(random, spare, 3) > 1.4
        self._frames: list[Frame] = []
        self.due_s = 0.0

    def expose(self, time_s: float, travel_mm: float, items: Iterable[Placed]) -> None:
        settings = self._settings
        scene: Array = np.zeros(self._shape, np.float32)
        for item in items:
            past_mm, left_mm = item.corner_mm(travel_mm)
            top, sprite = round(len(scene) // 2 - past_mm - settings.upstream_mm), item.sprite
            if meeting := overlap(scene, sprite.mask, top, round(left_mm)):
                heights_mm = (
                    sprite.mask * sprite.height_mm if sprite.heights_mm is None else sprite.heights_mm
                )
                scene[meeting[0]] = np.maximum(scene[meeting[0]], heights_mm[meeting[1]])
        x, y, width, height = settings.box
        spare = np.s_[(first := self._random.integers(_SPARE_ROWS)) : first + height]
        distances_mm = (
            self._belt_mm
            - cv2.resize(facing(scene, settings.direction), (width, height))
            + self._errors_mm[spare]
        )
        picture = np.zeros((settings.height_px, settings.width_px), np.uint16)
        picture[y : y + height, x : x + width] = np.rint(distances_mm) * ~self._missing[spare]
        self._frames.append(Frame(picture, round(time_s * 1e9)))
        self.due_s += 1 / settings.fps

    def poll(self, time_ns: int) -> list[Frame]:
        frames, self._frames = self._frames, []
        return frames
