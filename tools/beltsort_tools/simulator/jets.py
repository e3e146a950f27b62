"""The physics of the air: which outlet an item really ends in, given only the edges on the outputs."""

import math
from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from beltsort.arrays import Array, Mask
from beltsort.site.schema import Site
from beltsort_tools.simulator.drive import Drive
from beltsort_tools.simulator.sprites import MAX_ITEM_MM
from beltsort_tools.simulator.stream import Placed

JET_WIDTH_MM, JET_DEPTH_MM = 25, 9
LEAVING_SPEED_M_PER_S = 1.5
JITTER_S = 0.0005
_STEP_S = 0.001


@dataclass(frozen=True)
class Mounting:
    """What the site file gets wrong about the real banks, or does not say."""

    extra_lag_ms: float = 0.0
    shift_mm: float = 0.0
    jet_force_n: float = 0.6


@dataclass
class Puff:
    bank: int
    across_mm: float
    start_s: float
    end_s: float = math.inf


class Jets:
    def __init__(self, site: Site, drive: Drive, mounting: Mounting, random: np.random.Generator) -> None:
        self._site, self._drive, self._mounting, self._random = site, drive, mounting, random
        self._nozzles = [(index, mm) for index, bank in enumerate(site.banks) for mm in bank.positions_mm]
        self._blowing: dict[int, Puff] = {}
        self.puffs: deque[Puff] = deque()

    def switch(self, time_s: float, open_nozzles: frozenset[int]) -> None:
        """The outputs' levels from this time on."""
        for nozzle in sorted(open_nozzles ^ self._blowing.keys()):
            index, across_mm = self._nozzles[nozzle]
            bank = self._site.banks[index]
            lag_ms = self._mounting.extra_lag_ms + (
                bank.open_lag_ms if nozzle in open_nozzles else bank.close_lag_ms
            )
            air_s = time_s + lag_ms / 1000 + self._random.normal(0, JITTER_S)
            if nozzle in open_nozzles:
                self._blowing[nozzle] = Puff(index, across_mm + self._mounting.shift_mm, air_s)
                self.puffs.append(self._blowing[nozzle])
            else:
                self._blowing.pop(nozzle).end_s = air_s

    def forget_before(self, time_s: float) -> None:
        while self.puffs and self.puffs[0].end_s < time_s:
            self.puffs.popleft()

    def outlet_of(self, item: Placed, now_s: float) -> int:
        """For an item that has passed every bank: the first whose air gave it enough impulse."""
        banks = self._site.banks
        push = _push_map(item.sprite.mask)
        needed_newton_s = item.sprite.mass_g / 1000 * LEAVING_SPEED_M_PER_S
        for index in sorted(range(len(banks)), key=lambda index: banks[index].distance_mm):
            if self._impulse_newton_s(item, push, index, now_s) >= needed_newton_s:
                return index
        return len(banks)

    def _impulse_newton_s(self, item: Placed, push: Array, index: int, now_s: float) -> float:
        drive, distance_mm, end_mm = self._drive, self._site.banks[index].distance_mm, self._site.belt.end_mm
        length_mm, carried = len(item.sprite.mask), 1 - item.slip[0]
        first_s, last_s = (
            drive.time_at(item.lead_mm + (distance_mm + mm) / carried, now_s)
            for mm in (-MAX_ITEM_MM, length_mm + MAX_ITEM_MM)
        )
        travel_mm = drive.travel_mm
        if end_mm is not None and distance_mm > end_mm:
            off_mm = item.lead_mm + (end_mm + length_mm / 2) / carried
            off_s = drive.time_at(off_mm, now_s)

            def travel_mm(time_s: float) -> float:
                return (
                    drive.travel_mm(time_s)
                    if time_s < off_s
                    else off_mm + drive.speed_mm_per_s(off_s) * (time_s - off_s)
                )

        pushed_s = 0.0
        for puff in self.puffs:
            if puff.bank != index or puff.start_s > last_s or puff.end_s < first_s:
                continue
            for time_s in np.arange(puff.start_s + _STEP_S / 2, min(puff.end_s, last_s), _STEP_S).tolist():
                past_mm, left_mm = item.corner_mm(travel_mm(time_s))
                row, column = (
                    round(past_mm - distance_mm) + JET_WIDTH_MM,
                    round(puff.across_mm - left_mm) + JET_WIDTH_MM,
                )
                if not 0 <= column < push.shape[1]:
                    break
                if 0 <= row < len(push):
                    pushed_s += _STEP_S * float(push[row, column])
        return self._mounting.jet_force_n * pushed_s


def _push_map(mask: Mask) -> Array:
    """The share of a jet's force that moves the item, by the jet's place, with a jet's width of margin.

    Air under the middle lifts an item. Towards the rim it only tips it, and spills past.
    """
    rows, columns = np.nonzero(mask)
    offsets = np.column_stack([rows - rows.mean(), columns - columns.mean()])
    # Four times the variance is the squared half axis of an ellipse.
    reach = (offsets @ np.linalg.inv(4 * np.cov(offsets.T) + np.eye(2)) * offsets).sum(axis=1)
    lever = np.zeros(mask.shape, np.float32)
    lever[rows, columns] = np.maximum(1 - reach, 0)
    return cv2.blur(np.pad(lever, JET_WIDTH_MM), (JET_WIDTH_MM, JET_DEPTH_MM))
