"""A simulated line up to the camera: the belt, its items and its sensors."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from beltsort.items.item import Footprint
from beltsort.loop.lookout import site_view
from beltsort.odometer.base import Odometer
from beltsort.odometer.encoder import EncoderOdometer
from beltsort.odometer.fixed import FixedSpeedOdometer
from beltsort.odometer.picture import PictureOdometer
from beltsort.sensors.frames import Frame
from beltsort.site.schema import Site
from beltsort_tools.simulator.camera import SimulatedCamera
from beltsort_tools.simulator.depth_camera import SimulatedDepthCamera
from beltsort_tools.simulator.drive import Drive
from beltsort_tools.simulator.judge import items_under
from beltsort_tools.simulator.stream import Placed

LOST_FRAME_SHARE = 0.01
_RUN_OUT_MM = 400


def sight_mm(site: Site) -> float:
    """No sensor sees further upstream than this."""
    depth_mm = site.depth.upstream_mm + site.view_length_mm(site.depth) if site.depth else 0
    return max(site.view_length_mm(site.camera), depth_mm)


class Line:
    def __init__(
        self, site: Site, drive: Drive, items: Iterable[Placed], random: np.random.Generator
    ) -> None:
        self.site, self.drive, self._random = site, drive, random
        self._camera = SimulatedCamera(site, random)
        self.depth = SimulatedDepthCamera(site, site.depth, random) if site.depth else None
        self._coming = iter(items)
        self._next = next(self._coming, None)
        self._end_mm = max(bank.distance_mm for bank in site.banks) + _RUN_OUT_MM
        self._edges = self._arrivals = 0
        self._first_s, self._last_s = math.inf, 0.0
        self.on_belt: deque[Placed] = deque()
        self.now_s = 0.0
        self.odometer = self._odometer()

    @property
    def items_per_min(self) -> float:
        """Lower than was asked for if the items found no room."""
        return (
            60 * (self._arrivals - 1) / (self._last_s - self._first_s)
            if self._last_s > self._first_s
            else 0.0
        )

    def frames(self) -> Iterator[Frame]:
        """Each frame as it arrives, with `now_s` set to then, until the belt is empty."""
        camera, drive = self.site.camera, self.drive
        reach_mm = sight_mm(self.site)
        for index in count():
            exposed_s = index / camera.fps
            travel_mm = drive.travel_mm(exposed_s)
            while self._next and self._next.lead_mm < travel_mm + reach_mm:
                self.on_belt.append(self._next)
                self._arrivals += 1
                self._first_s, self._last_s = min(self._first_s, exposed_s), exposed_s
                self._next = next(self._coming, None)
            if not self._next and not self.on_belt:
                return
            self._pass_time(exposed_s + camera.latency_ms / 1000)
            if self.depth and self.depth.due_s <= exposed_s + 1e-6:
                self.depth.expose(exposed_s, travel_mm, self.on_belt)
            if self._random.random() >= LOST_FRAME_SHARE:
                picture = self._camera.expose(
                    exposed_s, travel_mm, drive.speed_mm_per_s(exposed_s), self.on_belt
                )
                yield Frame(picture, round(exposed_s * 1e9))

    def departures(self) -> Iterator[Placed]:
        """Takes the items that have passed every bank off the belt."""
        travel_mm = self.drive.travel_mm(self.now_s)
        while self.on_belt and self.on_belt[0].corner_mm(travel_mm)[0] > self._end_mm + len(
            self.on_belt[0].sprite.mask
        ):
            yield self.on_belt.popleft()

    def items_under(self, footprint: Footprint) -> list[Placed]:
        """The true items under something that the sorter reports, whose odometer may have another zero."""
        motion = self.odometer.motion(round(self.now_s * 1e9))
        offset_mm = self.drive.travel_mm(motion.time_ns / 1e9) - motion.position_mm
        return items_under(replace(footprint, lead_mm=footprint.lead_mm + offset_mm), self.on_belt)

    def _odometer(self) -> Odometer:
        settings = self.site.odometer
        if settings.mm_per_pulse:
            return EncoderOdometer(settings.mm_per_pulse / settings.edges_per_pulse)
        if settings.speed_m_per_s:
            half_mm_per_s = 500 * settings.speed_m_per_s
            return FixedSpeedOdometer(
                2 * half_mm_per_s, lambda: self.drive.speed_mm_per_s(self.now_s) > half_mm_per_s
            )
        return PictureOdometer(site_view(self.site))

    def _pass_time(self, until_s: float) -> None:
        settings = self.site.odometer
        if isinstance(self.odometer, EncoderOdometer) and settings.mm_per_pulse:
            edge_mm = settings.mm_per_pulse / settings.edges_per_pulse
            start, end = (self.drive.travel_mm(time_s) / edge_mm for time_s in (self.now_s, until_s))
            step = 1 if end > start else -1
            while self._edges != math.floor(end):
                share = (self._edges + (step > 0) - start) / (end - start)
                self._edges += step
                self.odometer.count_edge(round((self.now_s + share * (until_s - self.now_s)) * 1e9), step)
        self.now_s = until_s
