"""Splits a blob that is several touching items.

Where two items touch, the outline has a notch on either side and the picture has an edge between the notches.
"""

from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np

from beltsort.arrays import Array, Mask
from beltsort.items.blobs import Blob

_NOTCH_SPAN = 0.2
"""How far along the outline a notch reaches, as a share of the square root of the blob's area."""
_MIN_PART_SHARE = 0.1
_MIN_CUT_SCORE = 0.35
_TANGLED_DEPTH, _TANGLED_SCORE, _TANGLED_SOLIDITY = 0.09, 0.04, 0.88
_MOST_NOTCHES = 6
_MOST_CUTS = 8


@dataclass(frozen=True)
class _Notch:
    index: int
    inward: Array
    """From the notch's mouth to its tip."""


def split_blob(blob: Blob, levels: Array, min_cells: float, cuts_left: int = _MOST_CUTS) -> list[Blob]:
    """The blob's items. `levels` is the cell levels of the grid that the blob lies in."""
    outline = _outline(blob.mask)
    notches = _notches(outline, blob.area**0.5)
    if len(notches) < 2:
        return [blob]
    colours = np.ascontiguousarray(
        levels[:, blob.top : blob.bottom, blob.left : blob.right].transpose(1, 2, 0)
    )
    smallest = max(1.5 * min_cells, _MIN_PART_SHARE * blob.area)
    cuts = [_try_cut(outline, pair, colours, smallest) for pair in combinations(notches, 2)]
    score, side = max(cuts, key=lambda cut: cut[0])
    if score < _MIN_CUT_SCORE or not cuts_left:
        deep_notches = sum(np.hypot(*notch.inward) > _TANGLED_DEPTH * blob.area**0.5 for notch in notches)
        tangled = deep_notches >= 2 and score > _TANGLED_SCORE and _solidity(outline) < _TANGLED_SOLIDITY
        return [blob.part(blob.mask, bool(tangled))]
    first = cv2.fillPoly(np.zeros_like(blob.mask), [side], (1,)) & blob.mask
    parts = [blob.part(_largest(mask)) for mask in (first, blob.mask - first) if mask.any()]
    return [item for part in parts for item in split_blob(part, levels, min_cells, cuts_left - 1)]


def _outline(mask: Mask) -> Array:
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return np.asarray(max(outlines, key=len))[:, 0]


def _largest(mask: Mask) -> Mask:
    return cv2.fillPoly(np.zeros_like(mask), [_outline(mask)], (1,))


def _solidity(outline: Array) -> float:
    return cv2.contourArea(outline) / max(cv2.contourArea(cv2.convexHull(outline)), 1)


def _notches(outline: Array, size: float) -> list[_Notch]:
    """The sharpest inward corners, in outline order."""
    span = max(round(_NOTCH_SPAN * size), 4)
    before, after = np.roll(outline, span, axis=0), np.roll(outline, -span, axis=0)
    inward, chord = outline - (before + after) / 2, after - before
    # OpenCV walks an outer outline in one sense, so the cross product's sign tells a dent from a bulge.
    depths = np.hypot(*inward.T) * (chord[:, 1] * inward[:, 0] > chord[:, 0] * inward[:, 1])
    notches: list[_Notch] = []
    while len(notches) < _MOST_NOTCHES and depths[index := int(depths.argmax())] >= max(0.25 * span, 1.8):
        notches.append(_Notch(index, inward[index]))
        depths[np.arange(index - span, index + span + 1) % len(depths)] = 0
    return sorted(notches, key=lambda notch: notch.index)


def _try_cut(
    outline: Array, pair: tuple[_Notch, _Notch], colours: Array, smallest: float
) -> tuple[float, Array]:
    """How much a straight cut between two notches looks like a border, and the outline of one side."""
    first, second = pair
    side = outline[first.index : second.index + 1]
    other = np.concatenate([outline[second.index :], outline[: first.index + 1]])
    areas = cv2.contourArea(side), cv2.contourArea(other)
    if min(areas) < smallest:
        return 0.0, side
    start, end = outline[first.index], outline[second.index]
    length = max(float(np.hypot(*(end - start))), 1)
    # A notch counts as far as it points at the other one.
    facing = max(first.inward @ (end - start), 0) * max(second.inward @ (start - end), 0)
    waist = 2 * facing**0.5 / length**2 * min(min(areas) / length**2, 1)
    roundness = max(_solidity(side), _solidity(other)) ** 4 * min(_solidity(side), _solidity(other))
    return roundness * min(waist, 2) * (0.5 + _edge_along(start, end, colours)), side


def _edge_along(start: Array, end: Array, colours: Array) -> float:
    """0 where the picture is even across a line, 2 where a strong edge follows it all the way."""
    along = (end - start).astype(np.float32)
    length = max(float(np.hypot(*along)), 1)
    reach = max(round(0.12 * length), 2)
    across = np.arange(-reach, reach + 1)[:, None] * along[::-1] * (1, -1) / length
    points = (start + np.linspace(0.2, 0.8, 9)[:, None, None] * along + across).astype(np.float32)
    profiles = cv2.remap(
        colours, points[..., 0], points[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    steps = np.abs(profiles[:, 2:] - profiles[:, :-2]).max(axis=(1, 2))
    return min(float(np.median(steps)) / 30, 2)
