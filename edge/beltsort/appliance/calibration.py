"""How the camera's view looked when it was known to be right."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from beltsort.arrays import Array, Picture
from beltsort.files.records import damaged, read_record, write_record
from beltsort.site.schema import Site

_THUMBNAIL_MM_PER_PX = 4.0
_MIN_EDGE_LEVELS = 6.0
_MIN_LANDMARKS = 20
_NOISE_CONTRAST = 0.003
"""A view with no more detail than this has none to lose."""


def view_digest(site: Site) -> str:
    """Changes with every key that changes what the camera sees, or how far the belt is taken to move."""
    camera = site.camera.model_dump_json(
        exclude={"file", "repeat", "latency_ms", "fps"}, exclude_defaults=True
    )
    odometer = site.odometer.model_dump_json(include={"kind", "mm_per_pulse", "speed_m_per_s"})
    optics = site.optics.model_dump_json() if site.optics else ""
    return hashlib.sha256(f"{camera}{optics}{odometer}{site.belt.width_mm}".encode()).hexdigest()[:16]


def thumbnail_of(site: Site, picture: Picture) -> Array:
    """The whole frame in grey, with what lies beside the belt."""
    shrink = max(_THUMBNAIL_MM_PER_PX / site.mm_per_px_of(site.camera), 2)
    size = [max(round(side / shrink), 8) for side in picture.shape[1::-1]]
    doubled = cv2.resize(picture, [2 * side for side in size], interpolation=cv2.INTER_LINEAR)
    return cv2.resize(cv2.cvtColor(doubled, cv2.COLOR_BGR2GRAY), size, interpolation=cv2.INTER_AREA)


def white_of(site: Site, picture: Picture) -> list[float]:
    if not site.camera.white_box_px:
        return []
    x, y, width, height = site.camera.white_box_px
    return list(cv2.mean(picture[y : y + height, x : x + width])[:3])


def slopes_of(grey: Array) -> Array:
    """Levels per pixel, in x and in y."""
    return np.stack([cv2.Sobel(grey, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1))])


@dataclass(frozen=True)
class Calibration:
    view: str
    utc_ms: int
    level: float
    """The belt's brightness."""
    sharpness: float
    contrast: float
    """The least that any view had, so that items which passed meanwhile do not raise it."""
    white: list[float]
    """Blue, green and red of the white reference. Empty without one."""
    still: Array
    """A thumbnail of what does not move."""
    landmarks: Array
    """Its fixed edges beside the belt, which show whether the camera has moved."""

    @classmethod
    def measure(
        cls, site: Site, thumbnails: Sequence[Array], level: float, last: Picture, utc_ms: int
    ) -> "Calibration":
        still = np.median(thumbnails, axis=0).astype(np.uint8)
        slopes = slopes_of(still)
        strength = np.hypot(*slopes)
        wobble = np.median([np.hypot(*(slopes_of(each) - slopes)) for each in thumbnails], axis=0)
        landmarks = ((strength > _MIN_EDGE_LEVELS) & (wobble < 0.3 * strength)).astype(np.uint8)
        # Stripes on the belt itself wander as it tracks.
        x, y, width, height = (
            round(each * still.shape[1] / site.camera.width_px) for each in site.camera.box
        )
        landmarks[y + 1 : y + height - 1, x + 1 : x + width - 1] = 0
        if landmarks.sum() < _MIN_LANDMARKS:
            landmarks[:] = 0
        contrast = min(map(_contrast, (still, *thumbnails)))
        return cls(
            view_digest(site),
            utc_ms,
            level,
            sharpness_of(last, landmarks),
            contrast,
            white_of(site, last),
            still,
            landmarks,
        )

    @cached_property
    def has_landmarks(self) -> bool:
        return bool(self.landmarks.any())

    def detail_share(self, thumbnail: Array) -> float:
        """About 1 or more for a clear view, whatever the light."""
        return (_contrast(thumbnail) + _NOISE_CONTRAST) / (self.contrast + _NOISE_CONTRAST)

    def likeness(self, thumbnail: Array) -> float:
        """1 if the landmarks are where they were, and about 0 once they have moved by 8 mm."""
        then, now = (slopes[:, self.landmarks > 0] for slopes in (self._still_slopes, slopes_of(thumbnail)))
        # Each landmark has one vote, so that one bright edge cannot outvote the rest.
        strength = np.hypot(*then)
        agreement = (
            (then * now).sum(axis=0) / strength**2 * float(self.still.mean() / max(thumbnail.mean(), 1))
        )
        return float(agreement.clip(0, 1).mean())

    @cached_property
    def _still_slopes(self) -> Array:
        return slopes_of(self.still)

    def save(self, path: Path) -> None:
        pictures = {
            name: base64.b64encode(cv2.imencode(".png", getattr(self, name))[1].tobytes()).decode()
            for name in ("still", "landmarks")
        }
        write_record(
            path,
            {
                name: getattr(self, name)
                for name in ("view", "utc_ms", "level", "sharpness", "contrast", "white")
            }
            | pictures,
        )


def load_calibration(path: Path) -> Calibration | None:
    if (record := read_record(path)) is None:
        return None
    try:
        still, landmarks = (
            cv2.imdecode(np.frombuffer(base64.b64decode(record[name]), np.uint8), cv2.IMREAD_GRAYSCALE)
            for name in ("still", "landmarks")
        )
        if still is None or landmarks is None or still.shape != landmarks.shape:
            raise ValueError("its pictures do not open")
        return Calibration(
            str(record["view"]),
            int(record["utc_ms"]),
            float(record["level"]),
            float(record["sharpness"]),
            float(record["contrast"]),
            list(map(float, record["white"])),
            still,
            landmarks,
        )
    except (KeyError, TypeError, ValueError, cv2.error) as error:
        raise damaged(path, error) from None


def sharpness_of(picture: Picture, landmarks: Array) -> float:
    """How much of the landmarks' slope a slight blur would take away. 0 without landmarks."""
    if not landmarks.any():
        return 0.0
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    where = cv2.resize(landmarks, grey.shape[::-1], interpolation=cv2.INTER_NEAREST)
    fine, blurred = (
        sum(
            cv2.norm(cv2.Sobel(each, cv2.CV_16S, *order), cv2.NORM_L2SQR, where) for order in ((1, 0), (0, 1))
        )
        for each in (grey, cv2.GaussianBlur(grey, (0, 0), 1.5))
    )
    return max(1 - blurred / max(fine, 1), 0)


def _contrast(thumbnail: Array) -> float:
    return float(np.sqrt(np.square(slopes_of(thumbnail)).mean()) / max(thumbnail.mean(), 1))
