"""A first pass over a clip, in place of a site file: which way the belt runs and what it looks like."""

import contextlib
from dataclasses import dataclass, replace
from typing import get_args

import cv2
import numpy as np

from beltsort.arrays import Array, Picture
from beltsort.errors import UserError
from beltsort.items.belt_model import BeltModel, cell_levels
from beltsort.loop.clip import Clip
from beltsort.odometer.shift import changed_pixels, detail_of, measure_shift
from beltsort.scan.view import BeltView
from beltsort.sensors.video import CutOffVideoError
from beltsort.site.geometry import MIN_VIEW_PX, Box, Direction, along_and_across

_PAIR_GAP_NS = 50_000_000
_MOST_PAIRS = 36
_ENOUGH_PAIRS = 300
"""The survey ends once this many pairs of frames have differed: 15 s of a busy belt."""
_SAMPLE_PX = 640
_RASTER_WIDTH_PX = 400
_MOST_VIEW_ROWS = 1600


@dataclass(frozen=True)
class Survey:
    clip: Clip
    view: BeltView
    belt: BeltModel
    static: Array
    """The detail that stands still, for the odometer."""


def survey_clip(clip: Clip, direction: Direction | None, belt_width_mm: float) -> Survey:
    box, pairs = _sample_pairs(clip)
    if clip.box is None and (inner := _inside_padding(box, pairs)):
        box, pairs = _sample_pairs(clip := replace(clip, box=inner))
    if not (direction := direction or _find_direction(pairs)):
        raise UserError(
            f"{clip.path}: nothing is seen to travel through the picture. "
            "Mark the belt with --belt X,Y,W,H, or use inspect for stills."
        )
    along_px, across_px = along_and_across(box, direction)
    camera_mm_per_px = belt_width_mm / across_px
    mm_per_px = max(belt_width_mm / _RASTER_WIDTH_PX, along_px * camera_mm_per_px / _MOST_VIEW_ROWS)
    view = BeltView(box, direction, camera_mm_per_px, mm_per_px)
    samples = [cv2.resize(sample, box[2:]) for _, sample in pairs]
    static = np.median([detail_of(view, sample)[0] for sample in samples], axis=0)
    return Survey(clip, view, BeltModel([cell_levels(view.whole(sample)) for sample in samples]), static)


def _sample_pairs(clip: Clip) -> tuple[Box, list[tuple[Picture, Picture]]]:
    """Small pairs of frames from all over the survey. A belt that stands gives only one."""
    frames = clip.frames(_PAIR_GAP_NS)
    first = next(frames).picture
    pairs = [(previous := _sample(first), previous)]
    count, stride = 0, 1
    with contextlib.suppress(CutOffVideoError):
        while count < _ENOUGH_PAIRS and (frame := next(frames, None)):
            if _differs(previous, sample := _sample(frame.picture)):
                if (count := count + 1) % stride == 0:
                    pairs.append((previous, sample))
                if len(pairs) > _MOST_PAIRS:
                    pairs, stride = pairs[::2], stride * 2
                previous = sample
    return (0, 0, first.shape[1], first.shape[0]), pairs


def _inside_padding(box: Box, pairs: list[tuple[Picture, Picture]]) -> Box | None:
    """The real picture, if a video editor put plain bars around it. They do not follow the belt's light."""
    changes = [cv2.cvtColor(cv2.absdiff(*pair), cv2.COLOR_BGR2GRAY) > 0 for pair in pairs]
    restless = np.mean(changes, axis=0) > 0.25
    x, y, width, height = cv2.boundingRect(cv2.medianBlur(restless.astype(np.uint8), 5))
    bars = np.ones(restless.shape, bool)
    bars[max(y - 4, 0) : y + height + 4, max(x - 4, 0) : x + width + 4] = False
    if min(width, height) < 2 * MIN_VIEW_PX or bars.mean() < 0.05 or pairs[0][0][bars].std(axis=0).max() > 2:
        return None
    # On a spotless drawn belt only the items' edges change, and the belt is no bar.
    if restless[y : y + height, x : x + width].mean() < 0.5:
        return None
    scale = box[2] / restless.shape[1]
    return round((x + 2) * scale), round((y + 2) * scale), int((width - 4) * scale), int((height - 4) * scale)


def _sample(picture: Picture) -> Picture:
    height, width = picture.shape[:2]
    shrink = -(-max(width, height) // _SAMPLE_PX)
    size = (max(width // shrink, MIN_VIEW_PX), max(height // shrink, MIN_VIEW_PX))
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def _differs(before: Picture, after: Picture) -> bool:
    return np.count_nonzero(cv2.blur(cv2.absdiff(before, after), (3, 3)) > 12) > 60


def _find_direction(pairs: list[tuple[Picture, Picture]]) -> Direction | None:
    """The way that most pairs agree on. A shaking hand votes for all ways alike, and cancels."""
    height, width = pairs[0][0].shape[:2]
    pairs = pairs[:: 2 if len(pairs) > _MOST_PAIRS * 3 // 4 else 1]
    votes: dict[Direction, float] = dict.fromkeys(get_args(Direction), 0.0)
    axes: tuple[tuple[Direction, Direction], ...] = (("up", "down"), ("left", "right"))
    for forward, backward in axes:
        view = BeltView((0, 0, width, height), forward, 1, 1)
        details: list[list[Array]] = [[detail_of(view, picture)[0] for picture in pair] for pair in pairs]
        static = np.median([before for before, _ in details], axis=0) if len(details) > 4 else np.float32(0)
        for before, after in details:
            weights = changed_pixels(before, after)
            if weights is not None and (
                shift := measure_shift(before - static, after - static, weights, None)
            ):
                votes[forward] += shift.quality**2 * float(np.clip(shift.rows, -2, 2))
        votes[backward] = -votes[forward]
    best = max(votes, key=votes.__getitem__)
    return best if votes[best] > 0.8 else None
