"""A camera as someone really bolted it on: tilted, turned, with a wide lens and a tinted lamp."""

from dataclasses import dataclass

import cv2
import numpy as np

from beltsort.arrays import Array, Picture
from beltsort.scan.optics import sample_at
from beltsort.site import schema


@dataclass(frozen=True)
class Mount:
    height_mm: float = 640
    view_degrees: float = 52
    """Along the picture's width."""
    tilt_degrees: tuple[float, float] = (4, -3)
    turn_degrees: float = -88
    distortion: float = -0.14
    cast: tuple[float, float, float] = (0.78, 1.0, 1.2)
    lamp: float = 0.8
    """At 1, white paper needs 500 microseconds at a gain of 2."""


class MountedCamera:
    def __init__(self, mount: Mount, settings: schema.Camera, scene_px: tuple[int, int]) -> None:
        """It looks at a scene drawn at 1 mm a pixel, whose middle lies below it."""
        width, height = settings.width_px, settings.height_px
        focal_px = width / 2 / np.tan(np.radians(mount.view_degrees / 2))
        lens = np.array([[focal_px, 0, (width - 1) / 2], [0, focal_px, (height - 1) / 2], [0, 0, 1]])
        pixels = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1).astype(np.float32)
        ideal = cv2.undistortPoints(pixels.reshape(-1, 1, 2), lens, np.array([mount.distortion, 0, 0, 0]))
        tilt, turn = (
            cv2.Rodrigues(np.radians(each))[0]
            for each in ((*mount.tilt_degrees, 0), (0, 0, mount.turn_degrees))
        )
        rays = np.column_stack([ideal.reshape(-1, 2), np.ones(width * height)]) @ (tilt @ turn).T
        on_belt = mount.height_mm * rays[:, :2] / rays[:, 2:] + (np.array(scene_px) - 1) / 2
        # The installer aimed it nearly at the middle of the belt.
        on_belt[:, 0] += (
            (scene_px[0] - 1) / 2 - on_belt.reshape(height, width, 2)[height // 2, width // 2, 0] + 6
        )
        self._pixels = on_belt.reshape(height, width, 2).astype(np.float32)
        vignette = (1 + np.square(ideal).sum(axis=-1).reshape(height, width, 1)) ** -1.0
        gains = (
            np.array([settings.blue_gain / 2, 1, settings.red_gain / 2]) * settings.gain / 2
            if settings.kind == "pi"
            else 1
        )
        self._response: Array = (
            vignette * mount.cast * gains * mount.lamp * settings.exposure_us / 500
        ).astype(np.float32)

    def expose(self, scene: Picture) -> Picture:
        seen = sample_at(scene, self._pixels)
        return cv2.multiply(seen, self._response, dtype=cv2.CV_8U)
