"""What a belt does to a picture: turns, blur, light, and belt behind and through the item."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from beltsort.arrays import Array, Mask, Picture
from beltsort.graders.subject import Input, Subject, turn

STORED_PX = 224


def augmented(
    subject: Subject, inputs: Sequence[Input], size_px: int, _: int, random: np.random.Generator
) -> list[Picture]:
    return augment_all(subject.looks(STORED_PX, inputs), inputs, size_px, random)


def augment_all(
    pictures: Iterable[Picture], inputs: Sequence[Input], size_px: int, random: np.random.Generator
) -> list[Picture]:
    """Light and belt mean nothing to a height picture, so that is only turned."""
    return [
        _augment(picture, size_px, random)
        if kind == "colour"
        else turn(Subject(picture).look(size_px), int(random.integers(8)))
        for picture, kind in zip(pictures, inputs, strict=True)
    ]


def _augment(picture: Picture, size_px: int, random: np.random.Generator) -> Picture:
    """A network input made from a square picture of the item."""
    draw = random.random()
    if draw < 0.22:
        picture = _on_a_belt(picture, random)
    elif draw < 0.3:
        picture = Subject(picture, _torn_outline(len(picture), random)).look(len(picture))
    picture = _reframe(picture, random)
    coarse_px = int(random.uniform(48, size_px)) if random.random() < 0.2 else size_px
    picture = cv2.resize(picture, (coarse_px, coarse_px), interpolation=cv2.INTER_AREA)
    picture = cv2.resize(picture, (size_px, size_px))
    if random.random() < 0.15:
        picture = cv2.blur(picture, (int(random.integers(2, 5)), 1))
    return turn(_relight(picture, random), int(random.integers(8)))


def _reframe(picture: Picture, random: np.random.Generator) -> Picture:
    size = len(picture)
    angle = random.uniform(-45, 45) if random.random() < 0.3 else 0
    zoom = np.exp(random.uniform(0, 0.4) * random.random() ** 0.5 + random.uniform(-0.08, 0.08, 2)).clip(1)
    matrix = cv2.getRotationMatrix2D((size / 2, size / 2), angle, 1) * zoom[:, None]
    matrix[:, 2] -= size * (zoom - 1) * random.random(2)
    return cv2.warpAffine(picture, matrix, (size, size), borderMode=cv2.BORDER_REFLECT)


def _relight(picture: Picture, random: np.random.Generator) -> Picture:
    strength = 1.0 if random.random() < 0.5 else 0.3
    gains = np.exp(strength * (random.normal(0, 0.15) + random.normal(0, 0.04, 3)))
    curve = (np.arange(256) / 255) ** np.exp(strength * random.normal(0, 0.15))
    picture = cv2.LUT(picture, (255 * curve[:, None, None] * gains).clip(0, 255).astype(np.uint8))
    grey = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    saturation = 1 + strength * random.normal(0, 0.2)
    picture = cv2.addWeighted(picture, saturation, grey, 1 - saturation, 0)
    if random.random() < 0.2:
        noise = random.standard_normal(picture.shape, np.float32) * random.uniform(1, 5)
        picture = (picture + noise).clip(0, 255).astype(np.uint8)
    return picture


def _on_a_belt(picture: Picture, random: np.random.Generator) -> Picture:
    """Cut the item from a plain background as the item finder would. Clear parts show the belt."""
    mask = _item_on_plain_ground(picture)
    if mask is None:
        return Subject(picture, _torn_outline(len(picture), random)).look(len(picture))
    size = len(picture)
    belt = _belt(size, random)
    if random.random() < 0.4:
        ground = np.median(picture[mask == 0], axis=0)
        clear = np.exp(-np.square(picture - ground).mean(axis=2, keepdims=True) / 900) * random.uniform(
            0.1, 0.5
        )
        picture = (picture * (1 - clear) + belt * clear).astype(np.uint8)
    rim = int(random.integers(1, 8))
    return Subject(cv2.copyTo(picture, mask, belt), cv2.dilate(mask, np.ones((rim, rim), np.uint8))).look(
        size
    )


def _item_on_plain_ground(picture: Picture) -> Mask | None:
    """The hull of the picture's edges, or None if the item fills the picture."""
    edges = cv2.Canny(cv2.GaussianBlur(picture, (3, 3), 0), 20, 55)
    joined = cv2.morphologyEx(edges, cv2.MORPH_CLOSE, np.ones((15, 15), np.uint8))
    outlines, _ = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return None
    mask = np.zeros(picture.shape[:2], np.uint8)
    cv2.fillConvexPoly(mask, cv2.convexHull(max(outlines, key=cv2.contourArea)), (1,))
    holds_the_edges = edges[mask > 0].sum() > 0.8 * edges.sum()
    return mask if holds_the_edges and 0.06 < mask.mean() < 0.85 else None


def _torn_outline(size: int, random: np.random.Generator) -> Mask:
    count = int(random.integers(6, 14))
    angles = (np.arange(count) + random.random(count)) * 2 * np.pi / count
    corners = size * (0.5 + random.uniform(0.42, 0.62, count) * np.array([np.cos(angles), np.sin(angles)]))
    return cv2.fillPoly(np.zeros((size, size), np.uint8), [corners.T.astype(np.int32)], (1,))


def _belt(size: int, random: np.random.Generator) -> Picture:
    def blotches(rows: int, columns: int) -> Array:
        return cv2.resize(random.standard_normal((rows, columns)), (size, size))

    texture = 1 + 0.12 * blotches(1, 12) + 0.1 * blotches(8, 8) + 0.08 * blotches(50, 50)
    colour = random.uniform(25, 95) * np.exp(random.normal(0, 0.12, 3))
    return np.asarray((texture[:, :, None] * colour).clip(0, 255), np.uint8)
