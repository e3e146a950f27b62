"""Renders what the camera sees: a dirty belt, items and shadows, uneven light, blur and noise."""

import math
from collections.abc import Iterable
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from beltsort.arrays import Array, Mask, Picture
from beltsort.site.schema import Site
from beltsort_tools.simulator.drawing import smooth_noise
from beltsort_tools.simulator.stream import Placed

CAMERA_HEIGHT_MM = 1000
_BELT_LOOP_MM = 5000
_SENSOR_NOISE = 2.0
_TURNS = {"right": cv2.ROTATE_90_CLOCKWISE, "down": cv2.ROTATE_180, "left": cv2.ROTATE_90_COUNTERCLOCKWISE}


class SimulatedCamera:
    def __init__(self, site: Site, random: np.random.Generator) -> None:
        self._settings = site.camera
        self._random = random
        self._rows, self._columns = round(site.view_length_mm(site.camera)), round(site.belt.width_mm)
        belt = _dirty_belt(self._columns, random)
        self._belt = np.concatenate([belt, belt[: self._rows]])
        along, across = np.meshgrid(
            np.linspace(-1, 1, self._rows), np.linspace(-1, 1, self._columns), indexing="ij"
        )
        light = 1 - 0.09 * across**2 - 0.05 * along**2 + 0.03 * across
        self._light = np.repeat(np.rint(200 * light).astype(np.uint8)[..., None], 3, axis=2)
        width_px, height_px = site.camera.box[2:]
        self._noise = np.rint(random.normal(0, _SENSOR_NOISE, (height_px + 64, width_px, 3))).astype(np.int8)
        self._seen: WeakKeyDictionary[Placed, tuple[Picture, Mask]] = WeakKeyDictionary()

    def expose(
        self, time_s: float, travel_mm: float, speed_mm_per_s: float, items: Iterable[Placed]
    ) -> Picture:
        top = (round(travel_mm) - self._rows // 2) % _BELT_LOOP_MM
        scene = self._belt[top : top + self._rows].copy()
        for item in items:
            self._draw(scene, item, travel_mm)
        lamp = 1 + 0.03 * math.sin(time_s / 7)
        scene = cv2.multiply(scene, self._light, scale=lamp / 200)
        blur_mm = max(abs(speed_mm_per_s) * self._settings.exposure_us / 1e6, 1.2)
        taps = (
            blur_mm / 2 + 0.5 - np.abs(np.arange(-math.ceil(blur_mm / 2), math.ceil(blur_mm / 2) + 1))
        ).clip(0, 1)
        scene = cv2.filter2D(scene, -1, (taps / taps.sum()).astype(np.float32)[:, None])
        return self._to_sensor(scene)

    def _draw(self, scene: Picture, item: Placed, travel_mm: float) -> None:
        past_mm, left_mm = item.corner_mm(travel_mm)
        if not -self._rows / 2 < past_mm < self._rows / 2 + len(item.sprite.mask):
            return
        # The top of a tall item is nearer the lens, so it looks larger, lies further out and moves faster.
        zoom = CAMERA_HEIGHT_MM / (CAMERA_HEIGHT_MM - item.sprite.height_mm)
        if item not in self._seen:
            self._seen[item] = (
                cv2.resize(item.sprite.picture, None, fx=zoom, fy=zoom),
                cv2.resize(item.sprite.mask, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST),
            )
        picture, mask = self._seen[item]
        top, left = (
            round(self._rows // 2 - past_mm * zoom),
            round(self._columns / 2 + (left_mm - self._columns / 2) * zoom),
        )
        shadow_mm = round(1 + item.sprite.height_mm / 4)
        if shadow := overlap(scene, mask, top + shadow_mm, left + shadow_mm):
            ground = scene[shadow[0]]
            cv2.copyTo(cv2.convertScaleAbs(ground, alpha=0.6), mask[shadow[1]], ground)
        if body := overlap(scene, mask, top, left):
            cv2.copyTo(picture[body[1]], mask[body[1]], scene[body[0]])

    def _to_sensor(self, scene: Picture) -> Picture:
        settings = self._settings
        x, y, width, height = settings.box
        scene = facing(scene, settings.direction)
        if scene.shape[:2] != (height, width):
            scene = cv2.resize(scene, (width, height))
        first = self._random.integers(64)
        scene = cv2.add(scene, self._noise[first : first + height], dtype=cv2.CV_8U)
        below, right = settings.height_px - y - height, settings.width_px - x - width
        return cv2.copyMakeBorder(scene, y, below, x, right, cv2.BORDER_CONSTANT, value=(150, 145, 140))


def facing(scene: Array, direction: str) -> Array:
    """Turn a scene in which the belt runs up."""
    return cv2.rotate(scene, _TURNS[direction]) if direction in _TURNS else scene


def overlap(
    scene: Array, mask: Mask, top: int, left: int
) -> tuple[tuple[slice, slice], tuple[slice, slice]] | None:
    """The part of the scene, and of the mask, where the two meet."""
    y0, x0 = max(top, 0), max(left, 0)
    y1, x1 = min(top + mask.shape[0], scene.shape[0]), min(left + mask.shape[1], scene.shape[1])
    if y0 >= y1 or x0 >= x1:
        return None
    return np.s_[y0:y1, x0:x1], np.s_[y0 - top : y1 - top, x0 - left : x1 - left]


def _dirty_belt(columns: int, random: np.random.Generator) -> Picture:
    rows = _BELT_LOOP_MM
    level = (
        52
        + 4 * smooth_noise(random, (1, columns), 30)
        + 2.5 * random.standard_normal((rows, columns), np.float32)
    )
    level += 2.5 * smooth_noise(random, (rows, columns), 7)
    dust = (
        smooth_noise(random, (rows, columns), 60) + 0.5 * smooth_noise(random, (rows, columns), 12) - 0.6
    ).clip(0, 1)
    belt = level[..., None] * np.array([1.04, 1, 0.97], np.float32) + dust[..., None] * np.array(
        [5, 9, 12], np.float32
    )
    for _ in range(rows * columns // 12_000):
        centre = (int(random.integers(columns)), int(random.integers(rows)))
        cv2.circle(belt, centre, int(random.integers(1, 4)), (random.uniform(80, 170),) * 3, -1)
    seam = rows // 3
    belt[seam : seam + 14] = np.where(np.arange(columns) % 6 < 4, 135, 60)[:, None]
    return np.asarray(belt.clip(0, 255), np.uint8)
