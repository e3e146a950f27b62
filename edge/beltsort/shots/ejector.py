"""Turns routed items into shots, with an eye on their neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import accumulate

from beltsort.items.item import Footprint
from beltsort.motion import Motion
from beltsort.shots.pulses import Pulse, chords_under, fit_to_mass, strikes, total_mm
from beltsort.site.schema import Site
from beltsort.valves.messages import Shot

_ENOUGH_AIR = 0.6
"""The share of the needed air with which a shot that spares its neighbours is still worth firing."""


class Action(StrEnum):
    SHOT = "shot"
    KEPT = "kept"
    """Its outlet is the belt's end."""
    HELD = "held"
    """The air would have taken a kept neighbour along."""
    OUT_OF_REACH = "out of reach"
    FAULT = "fault"
    WATCHED = "watched"
    """It would have been shot, had the box been armed."""


@dataclass(eq=False)
class Target:
    """A footprint on its way to the valves."""

    item_id: int
    footprint: Footprint
    outlet: int | None = None
    """None until the item is graded."""
    g_per_mm2: float = 0.0
    action: Action | None = None


class Ejector:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._nozzles_mm = [bank.positions_mm for bank in site.banks]
        self._first_nozzles = [0, *accumulate(map(len, self._nozzles_mm))]
        self._reach_mm = site.air.jet_width_mm / 2

    def aim(self, targets: Sequence[Target], unfinished: Sequence[Footprint], motion: Motion) -> list[Shot]:
        """Settle each graded target's action. One beside an ungraded neighbour waits while there is time."""
        shots = []
        for target in targets:
            if target.action or target.outlet is None:
                continue
            if target.outlet == len(self._site.banks):
                target.action = Action.KEPT
                continue
            bank, footprint = self._site.banks[target.outlet], target.footprint
            speed_mm_per_s = max(motion.speed_mm_per_s, 0)
            reach_mm = self._reach_mm + speed_mm_per_s * self._site.air.min_pulse_ms / 1000
            near = [
                other
                for other in (*targets, *(Target(-1, each) for each in unfinished))
                if other.item_id != target.item_id and footprint.is_near(other.footprint, reach_mm)
            ]
            has_time = motion.position_mm < footprint.lead_mm + self._site.last_call_mm(bank, speed_mm_per_s)
            if has_time and any(other.outlet is None for other in near):
                continue
            kept = [other.footprint for other in near if self._must_stay(other, target.outlet)]
            target.action, pulses = self._plan(target, target.outlet, kept, speed_mm_per_s)
            shots += [self._shot(target, target.outlet, pulse) for pulse in pulses]
        return shots

    def _must_stay(self, other: Target, outlet: int) -> bool:
        """Whether a neighbour will still be on the belt at this bank, and does not belong in its outlet."""
        banks = self._site.banks
        if other.outlet is None or other.outlet == len(banks):
            return True
        left_earlier = (
            banks[other.outlet].distance_mm < banks[outlet].distance_mm and other.action is Action.SHOT
        )
        return other.outlet != outlet and not left_earlier

    def _plan(
        self, target: Target, outlet: int, kept: list[Footprint], speed_mm_per_s: float
    ) -> tuple[Action, list[Pulse]]:
        air = self._site.air
        chords = chords_under(target.footprint, self._nozzles_mm[outlet], air.jet_width_mm)
        if not chords:
            return Action.OUT_OF_REACH, []
        needed_mm = target.g_per_mm2 * target.footprint.area_mm2 * air.ms_per_g / 1000 * speed_mm_per_s
        pulses = fit_to_mass(chords, needed_mm)
        shortest_mm = speed_mm_per_s * air.min_pulse_ms / 1000
        harmless = [
            pulse
            for pulse in pulses
            if not any(
                strikes(pulse, other, self._reach_mm, max(shortest_mm - pulse.length_mm, 0)) for other in kept
            )
        ]
        if harmless and total_mm(harmless) >= _ENOUGH_AIR * min(needed_mm, total_mm(pulses)):
            return Action.SHOT, harmless
        return (Action.HELD, []) if self._site.sorting.prefer == "purity" else (Action.SHOT, pulses)

    def _shot(self, target: Target, outlet: int, pulse: Pulse) -> Shot:
        distance_mm, end_mm = self._site.banks[outlet].distance_mm, self._site.belt.end_mm
        middle_mm = target.footprint.lead_mm + target.footprint.length_mm / 2
        return Shot(
            target.item_id,
            self._first_nozzles[outlet] + pulse.nozzle,
            pulse.start_mm + distance_mm,
            pulse.end_mm + distance_mm,
            middle_mm + end_mm if end_mm is not None and distance_mm > end_mm else None,
        )
