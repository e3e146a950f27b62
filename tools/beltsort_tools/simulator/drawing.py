"""Drawn waste: six grades of varied shape, colour, print and mass."""

from collections.abc import Callable
from typing import TypeAlias

import cv2
import numpy as np

from beltsort.arrays import Array, Mask
from beltsort_tools.simulator.sprites import MAX_ITEM_MM, MIN_ITEM_MM, Sprite

Random: TypeAlias = np.random.Generator
_MIN_WIDTH_MM = 32


def draw_item(random: Random, grade: str | None = None) -> Sprite:
    grade = grade or DRAWN_GRADES[random.integers(len(DRAWN_GRADES))]
    paint, g_per_m2, height_mm = _GRADES[grade]
    length = int(random.uniform(MIN_ITEM_MM, MAX_ITEM_MM))
    canvas = np.zeros((max(int(length * random.uniform(0.45, 0.9)), _MIN_WIDTH_MM), length, 3), np.float32)
    mask = paint(canvas, random)
    canvas *= 1 + 0.03 * smooth_noise(random, mask.shape, 25)[..., None]
    mass_g = cv2.countNonZero(mask) / 1e6 * random.uniform(*g_per_m2)
    return Sprite(grade, canvas.clip(0, 255).astype(np.uint8), mask, mass_g, random.uniform(*height_mm))


def smooth_noise(random: Random, shape: tuple[int, ...], size_px: float) -> Array:
    rows, columns = shape[:2]
    coarse = random.standard_normal((int(rows / size_px) + 2, int(columns / size_px) + 2), np.float32)
    return cv2.resize(coarse, (columns, rows), interpolation=cv2.INTER_CUBIC)


def _colour(
    random: Random, saturation: tuple[int, int] = (110, 240), value: tuple[int, int] = (130, 245)
) -> Array:
    hsv = np.array(
        [[[random.integers(180), random.integers(*saturation), random.integers(*value)]]], np.uint8
    )
    return np.asarray(cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)[0, 0], np.float32)


def _patch(canvas: Array, random: Random, smallest: float, largest: float) -> Array:
    height, width = (max(int(side * random.uniform(smallest, largest)), 2) for side in canvas.shape[:2])
    top, left = random.integers(canvas.shape[0] - height + 1), random.integers(canvas.shape[1] - width + 1)
    return canvas[top : top + height, left : left + width]


def _print(area: Array, random: Random, ink: float | Array, pitch: int, weight: int = 1) -> None:
    """Lines of words, as a camera at 1 mm per pixel sees them."""
    for row in range(1, len(area) - weight, pitch):
        line = area[row : row + weight]
        cover = (random.random(line.shape[1]) < 0.75) * random.uniform(0.5, 1, line.shape[:2])
        line += (ink - line) * cover[..., None].astype(np.float32)


def _fold(canvas: Array, random: Random) -> None:
    rows, columns = np.indices(canvas.shape[:2])
    angle = random.uniform(0, np.pi)
    side = (rows - len(canvas) / 2) * np.cos(angle) + (columns - canvas.shape[1] / 2) * np.sin(angle)
    canvas[side > random.uniform(-15, 15)] *= random.uniform(0.9, 1)


def _fill(canvas: Array, outline: Array) -> Mask:
    """`outline` holds x and y from 0 to 1."""
    corners = np.rint(outline * (np.array(canvas.shape[1::-1]) - 1)).astype(np.int32)
    return cv2.fillPoly(np.zeros(canvas.shape[:2], np.uint8), [corners], (1,))


def _oval(random: Random, corners: int, roughness: float, squareness: float = 1) -> Array:
    angles = (np.arange(corners) + random.uniform(-0.3, 0.3, corners)) * 2 * np.pi / corners
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    outline = (
        np.sign(circle) * np.abs(circle) ** (1 / squareness) * random.uniform(1 - roughness, 1, (corners, 1))
    )
    return np.asarray((outline - outline.min(axis=0)) / np.ptp(outline, axis=0))


def _sheet(canvas: Array, random: Random) -> Mask:
    """A rectangle, one with a corner torn off, or a scrap."""
    _fold(canvas, random)
    tear = random.uniform(0.4, 0.8, 2)
    outlines = (
        np.array([(0, 0), (1, 0), (1, 1), (0, 1)]),
        np.array(
            [(0, 0), (1, 0), (1, tear[0]), (0.5 + tear[1] / 2, 0.5 + tear[0] / 2), (tear[1], 1), (0, 1)]
        ),
        _oval(random, int(random.integers(7, 15)), 0.18, 1.8),
    )
    return _fill(canvas, outlines[random.integers(3)])


def _white_paper(canvas: Array, random: Random) -> Mask:
    canvas[:] = random.uniform(222, 245) + random.normal(0, 2.5, 3) + (4, 0, -2)
    for _ in range(random.integers(0, 4)):
        _print(_patch(canvas, random, 0.25, 0.8), random, random.uniform(70, 150), int(random.integers(5, 9)))
    if random.random() < 0.3:
        _patch(canvas, random, 0.08, 0.16)[:] = _colour(random)
    return _sheet(canvas, random)


def _newsprint(canvas: Array, random: Random) -> Mask:
    canvas[:] = random.uniform(172, 200) * np.array([random.uniform(0.86, 0.95), 0.98, 1])
    column = int(random.integers(22, 40))
    for left in range(3, canvas.shape[1], column):
        _print(canvas[3:-3, left : left + column - 4], random, 75, 3)
    _print(_patch(canvas, random, 0.2, 0.5)[:7], random, 40, 9, 4)
    for _ in range(random.integers(0, 3)):
        photo = _patch(canvas, random, 0.15, 0.35)
        photo[:] = _colour(random, (0, 50), (110, 160)) + 20 * smooth_noise(random, photo.shape, 6)[..., None]
    return _sheet(canvas, random)


def _magazine(canvas: Array, random: Random) -> Mask:
    canvas[:] = _colour(random)
    for _ in range(random.integers(3, 7)):
        photo = _patch(canvas, random, 0.25, 0.7)
        blend = (0.5 + 0.5 * smooth_noise(random, photo.shape, 12)).clip(0, 1)[..., None]
        photo[:] = _colour(random) * blend + _colour(random, (20, 200)) * (1 - blend)
    for _ in range(random.integers(1, 4)):
        _print(
            _patch(canvas, random, 0.2, 0.5), random, random.choice([40, 245]), 6, int(random.integers(1, 4))
        )
    return _sheet(canvas, random)


def _cardboard(canvas: Array, random: Random) -> Mask:
    canvas[:] = random.uniform(145, 200) * np.array(
        [random.uniform(0.45, 0.62), random.uniform(0.73, 0.82), 1]
    )
    canvas *= 1 + 0.04 * np.sin(np.arange(canvas.shape[1]) * random.uniform(0.7, 1.3))[:, None]
    if random.random() < 0.4:
        _patch(canvas, random, 0.9, 1)[:, :14] *= random.uniform(1.08, 1.2)
    if random.random() < 0.5:
        _print(_patch(canvas, random, 0.2, 0.5), random, 50, 8, 3)
    if random.random() < 0.2:
        _patch(canvas, random, 0.15, 0.3)[:] = 225
    return _sheet(canvas, random)


def _metal(canvas: Array, random: Random) -> Mask:
    """A flattened can or a ball of foil."""
    rows, columns = canvas.shape[:2]
    canvas[:] = random.uniform(145, 180) * np.array([1.04, 1, 0.97])
    is_can = random.random() < 0.65
    if is_can:
        canvas[:, columns // 4 : -columns // 4] = _colour(random) * 0.6 + 50
        canvas *= 0.9 + 0.25 * np.cos(np.linspace(-3, 3, rows) + random.normal(0, 0.5))[:, None, None]
        canvas[:, 2:4] = canvas[:, -4:-2] = 235
    creases = smooth_noise(random, canvas.shape, random.uniform(4, 8))[..., None]
    canvas += 22 * creases + 70 * (creases > 1.1)
    return _fill(canvas, _oval(random, 24, 0.05, 4) if is_can else _oval(random, 16, 0.16))


def _plastic(canvas: Array, random: Random) -> Mask:
    """A bottle with cap and label, or a tub with a rim."""
    rows, columns = canvas.shape[:2]
    canvas[:] = _colour(random, (60, 220), (160, 240))
    if random.random() < 0.6:
        canvas[:, -columns // 10 :] = _colour(random)
        if random.random() < 0.6:
            canvas[:, columns // 4 : columns // 2] = _colour(random, (0, 120), (190, 245))
        half = [(0, 0.12), (0.05, 0), (0.62, 0), (0.85, 0.3), (1, 0.3)]
        mask = _fill(canvas, np.array(half + [(x, 1 - y) for x, y in half[::-1]]))
    else:
        mask = _fill(canvas, _oval(random, 40, 0, random.uniform(1, 3)))
        inner = cv2.erode(mask, np.ones((9, 9), np.uint8), borderValue=(0,))
        canvas[inner > 0] *= 0.85
    across = np.linspace(-1, 1, rows)[:, None, None]
    canvas *= 1 - 0.22 * across**2
    canvas += 55 * np.exp(-(((across - random.uniform(-0.4, 0.4)) * 8) ** 2))
    return mask


_Range: TypeAlias = tuple[float, float]
_GRADES: dict[str, tuple[Callable[[Array, Random], Mask], _Range, _Range]] = {
    # The painter, grams per square metre of belt covered, and height in mm.
    "paper/white": (_white_paper, (240, 400), (0, 3)),
    "paper/newsprint": (_newsprint, (200, 400), (0, 5)),
    "paper/magazine": (_magazine, (400, 700), (0, 4)),
    "cardboard": (_cardboard, (500, 800), (3, 8)),
    "metal": (_metal, (900, 1300), (8, 25)),
    "plastic": (_plastic, (650, 1000), (10, 35)),
}
DRAWN_GRADES = tuple(_GRADES)
