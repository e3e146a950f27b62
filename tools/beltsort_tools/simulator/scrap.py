"""Cast, wrought and stainless scrap. Mass follows from the solid, which no camera sees into."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np

from beltsort.arrays import Array
from beltsort_tools.simulator.drawing import Random, smooth_noise
from beltsort_tools.simulator.sprites import MAX_ITEM_MM, MIN_ITEM_MM, Sprite

MIN_MASS_G, MAX_MASS_G = 5, 200
_Range: TypeAlias = tuple[float, float]


@dataclass(frozen=True)
class Solid:
    """Two maps at 1 mm per pixel."""

    top_mm: Array
    metal_mm: Array
    """The metal under each pixel, without the air."""


def _grid(length_mm: float, width_mm: float) -> tuple[Array, Array]:
    """Coordinates from -1 to 1 along and across a piece."""
    along, across = ((np.arange(round(mm)) + 0.5) / round(mm) * 2 - 1 for mm in (length_mm, width_mm))
    return np.broadcast_arrays(along[None], across[:, None])  # type: ignore[return-value]


def _dome(random: Random, length_mm: float, width_mm: float, roughness: float) -> Array:
    along, across = _grid(length_mm, width_mm)
    radius = np.hypot(along, across) * (
        1 + roughness * np.abs(smooth_noise(random, along.shape, length_mm / 2.5))
    )
    return np.asarray(np.sqrt((1 - radius**2).clip(0)))


def _compact(random: Random, length_mm: float, _: float) -> Solid:
    dome = _dome(random, length_mm, length_mm * random.uniform(0.65, 1), 0.1)
    half_mm, underside = length_mm * random.uniform(0.1, 0.25), random.uniform(0.4, 1)
    return Solid(half_mm * (underside + dome) * (dome > 0), half_mm * (1 + underside) * dome)


def _bar(random: Random, length_mm: float, _: float) -> Solid:
    width_mm = random.uniform(16, 30)
    across = _grid(length_mm, width_mm)[1]
    if random.random() < 0.5:
        return _pipe_of(across, width_mm / 2, width_mm / 2)
    thickness: Array = np.full(across.shape, random.uniform(5, width_mm * 0.7))
    return Solid(thickness, thickness)


def _pipe(random: Random, length_mm: float, wall_mm: float) -> Solid:
    width_mm = random.uniform(20, 45)
    return _pipe_of(_grid(length_mm, width_mm)[1], width_mm / 2, wall_mm)


def _pipe_of(across: Array, radius_mm: float, wall_mm: float) -> Solid:
    outer, bore = (
        np.sqrt((r**2 - (across * radius_mm) ** 2).clip(0)) for r in (radius_mm, radius_mm - wall_mm)
    )
    return Solid(radius_mm + outer, 2 * (outer - bore))


def _sheet(random: Random, length_mm: float, wall_mm: float) -> Solid:
    along, across = _grid(length_mm, length_mm * random.uniform(0.5, 0.9))
    lift = smooth_noise(random, along.shape, length_mm / 1.5) * random.uniform(1, 5)
    inside = along + 0.5 * across * random.uniform(-1, 1) < random.uniform(0.7, 1.5)
    slope = np.hypot(*np.gradient(lift))
    return Solid((lift - lift.min() + wall_mm) * inside, wall_mm * np.hypot(1, slope) * inside)


def _hollow(random: Random, length_mm: float, wall_mm: float) -> Solid:
    """A box section or a housing: from above, a solid block."""
    width_mm, height_mm = random.uniform(22, 50), random.uniform(12, 35)
    _, across = _grid(length_mm, width_mm)
    in_wall = ((np.abs(across) * width_mm / 2 + 0.5 - (width_mm / 2 - wall_mm)).clip(0, 1)) * (
        height_mm - 2 * wall_mm
    )
    return Solid(np.full(across.shape, height_mm), 2 * wall_mm + in_wall)


def _irregular(random: Random, length_mm: float, wall_mm: float) -> Solid:
    """Torn and balled up by the shredder: a few layers, with air between them."""
    dome = _dome(random, length_mm, length_mm * random.uniform(0.55, 0.9), 0.22)
    top = (
        length_mm * random.uniform(0.12, 0.3) * dome * (1 + 0.18 * smooth_noise(random, dome.shape, 9))
    ).clip(0)
    return Solid(top + 2 * (dome > 0), np.minimum(top, wall_mm * (1 + top / random.uniform(7, 11))))


@dataclass(frozen=True)
class _Alloy:
    g_per_cm3: float
    wall_mm: _Range
    shapes: tuple[Callable[[Random, float, float], Solid], ...]
    level: _Range
    tint: tuple[float, float, float]
    grain: _Range
    gloss: _Range


_ALLOYS = {
    "cast": _Alloy(
        2.7, (3.5, 5), (_compact, _compact, _irregular, _hollow), (115, 160), (1, 1, 1), (5, 11), (0, 25)
    ),
    "wrought": _Alloy(
        2.7,
        (1.8, 2.8),
        (_bar, _sheet, _pipe, _hollow, _irregular),
        (145, 200),
        (1.03, 1, 0.98),
        (1, 5),
        (15, 55),
    ),
    "stainless": _Alloy(
        7.9,
        (0.9, 1.4),
        (_bar, _sheet, _pipe, _hollow, _irregular),
        (115, 165),
        (0.95, 1, 1.02),
        (1, 4),
        (45, 95),
    ),
}
SCRAP_GRADES = tuple(_ALLOYS)


def draw_scrap(random: Random) -> Sprite:
    grade = SCRAP_GRADES[random.integers(len(SCRAP_GRADES))]
    alloy = _ALLOYS[grade]
    shape = alloy.shapes[random.integers(len(alloy.shapes))]
    mass_g = 0.0
    while not MIN_MASS_G <= mass_g <= MAX_MASS_G:
        solid = shape(random, random.uniform(MIN_ITEM_MM, MAX_ITEM_MM), random.uniform(*alloy.wall_mm))
        mass_g = float(solid.metal_mm.sum()) * alloy.g_per_cm3 / 1000
    top_mm = solid.top_mm.astype(np.float32)
    mask = (top_mm > 0).astype(np.uint8)
    return Sprite(grade, _shade(top_mm, alloy, random), mask, mass_g, float(top_mm[mask > 0].mean()), top_mm)


def _shade(top_mm: Array, alloy: _Alloy, random: Random) -> Array:
    slope_y, slope_x = np.gradient(cv2.GaussianBlur(top_mm, (0, 0), 1))
    facing = 1 / np.sqrt(1 + slope_x**2 + slope_y**2)
    glints = np.exp(-8 * ((slope_x - random.normal(0, 0.3)) ** 2 + (slope_y - random.normal(0, 0.3)) ** 2))
    level = random.uniform(*alloy.level) * (0.65 + 0.35 * facing) + random.uniform(*alloy.gloss) * (
        glints - 0.3
    )
    level += random.uniform(*alloy.grain) * smooth_noise(random, top_mm.shape, 1.6)
    level += random.uniform(0, 5) * random.standard_normal((len(top_mm), 1))
    grime = (smooth_noise(random, top_mm.shape, 14) - 0.7).clip(0, 1)[..., None] * random.uniform(0, 1)
    colour = level[..., None] * (alloy.tint + random.normal(0, 0.012, 3)) * (1 - grime * (0.35, 0.27, 0.2))
    return np.asarray(colour.clip(0, 255), np.uint8)
