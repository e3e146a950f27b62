"""Items laid on the belt."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from beltsort.items.item import Footprint
from beltsort_tools.simulator.sprites import Sprite, SpriteSource

STANDARD_GAP_MM = 30
_EDGE_MM = 8
_TRIES = 8


@dataclass(frozen=True, eq=False)
class Placed:
    """The simulator's truth about one item. The sorter never sees it."""

    sprite: Sprite
    lead_mm: int
    """The belt's travel when the leading edge reaches the scan line."""
    left_mm: int
    slip: tuple[float, float] = (0.0, 0.0)
    """A rolling item falls behind, and strays right, by these shares of the travel past the scan line."""

    @property
    def footprint(self) -> Footprint:
        return Footprint(self.lead_mm, self.left_mm, 1.0, self.sprite.mask)

    def corner_mm(self, travel_mm: float) -> tuple[float, float]:
        """How far its leading edge is past the scan line, and its left edge from the belt's."""
        past_mm = travel_mm - self.lead_mm
        rolled_mm = max(past_mm, 0)
        return past_mm - rolled_mm * self.slip[0], self.left_mm + rolled_mm * self.slip[1]


@dataclass(frozen=True)
class Stream:
    source: SpriteSource
    count: int
    spacing_mm: float
    """The mean travel from one item to the next."""
    crowded: bool = False
    tall_share: float = 0.0
    rolling_share: float = 0.0

    def lay(self, belt_width_mm: float, start_mm: float, random: np.random.Generator) -> Iterator[Placed]:
        """Items in the order of their leading edges. One that finds no room waits for the next gap."""
        recent: list[Placed] = []
        earliest_mm = 0
        for index in range(self.count):
            sprite = self.source(random).turned(random.uniform(0, 360))
            if random.random() < self.tall_share:
                sprite = replace(sprite, height_mm=random.uniform(60, 120))
            rolls = random.random() < self.rolling_share
            slip = (random.uniform(0.01, 0.08), random.normal(0, 0.015)) if rolls else (0.0, 0.0)
            lead_mm = max(round(start_mm + (index + random.uniform(0, 2)) * self.spacing_mm), earliest_mm)
            recent = [each for each in recent if each.footprint.tail_mm + STANDARD_GAP_MM > lead_mm]
            room_mm = max(int(belt_width_mm) - sprite.mask.shape[1] - 2 * _EDGE_MM, 1)
            while True:
                tries = (
                    Placed(sprite, lead_mm, _EDGE_MM + int(x), slip)
                    for x in random.integers(room_mm, size=_TRIES)
                )
                if placed := next(
                    (each for each in tries if self.crowded or _keeps_its_distance(each, recent)), None
                ):
                    break
                lead_mm += 6
            earliest_mm = lead_mm
            recent.append(placed)
            yield placed


def shared_mm2(first: Footprint, second: Footprint) -> float:
    """The belt that two footprints both cover."""
    if not first.is_near(second, 0):
        return 0.0
    scale = second.cell_mm / first.cell_mm
    shift = (np.array([second.left_mm - first.left_mm, second.lead_mm - first.lead_mm])) / first.cell_mm + (
        scale - 1
    ) / 2
    matrix = np.column_stack([np.eye(2) * scale, shift])
    moved = cv2.warpAffine(second.cells, matrix, first.cells.shape[::-1], flags=cv2.INTER_NEAREST)
    return cv2.countNonZero(moved & first.cells) * first.cell_mm**2


def _keeps_its_distance(item: Placed, others: list[Placed]) -> bool:
    near = [other.footprint for other in others if item.footprint.is_near(other.footprint, STANDARD_GAP_MM)]
    if not near:
        return True
    outside = np.pad(1 - item.sprite.mask, STANDARD_GAP_MM, constant_values=1)
    halo = (cv2.distanceTransform(outside, cv2.DIST_L2, 5) < STANDARD_GAP_MM).astype(np.uint8)
    zone = Footprint(item.lead_mm - STANDARD_GAP_MM, item.left_mm - STANDARD_GAP_MM, 1.0, halo)
    return not any(shared_mm2(zone, other) for other in near)
