"""A simulated clock, with the valve station on it and an encoder wheel on the belt."""

import math
from collections.abc import Callable

from beltsort.clock import Clock
from beltsort.motion import Motion
from beltsort.odometer.encoder import EncoderOdometer
from beltsort.valves.messages import Command, Report, Shot, ValveSettings
from beltsort.valves.mock_pins import TappedFactory
from beltsort.valves.station import Station


class Stage(Clock):
    """It is an appliance's clock and its link to the valves. Time passes only in `sleep`."""

    def __init__(self, pins: TappedFactory, travel_mm: Callable[[float], float]) -> None:
        self._pins, self._travel_mm = pins, travel_mm
        self._station: Station | None = None
        self._wake_ns = 0
        self.time_ns = 0
        self.wall_offset_ms = super().utc_ms()
        self.settings: ValveSettings | None = None
        self.wheel: tuple[EncoderOdometer, float] | None = None
        """The odometer that it feeds, and the true millimetres between its edges."""

    def now_ns(self) -> int:
        return self.time_ns

    def utc_ms(self) -> int:
        return self.wall_offset_ms + self.time_ns // 1_000_000

    def sleep(self, seconds: float) -> None:
        began_ns, end_ns = self.time_ns, self.time_ns + round(seconds * 1e9)
        while self._station and self._wake_ns <= end_ns:
            self.time_ns = max(self._wake_ns, self.time_ns)
            self._wake_ns = self._station.tick(self.time_ns)
        self.time_ns = end_ns
        if self.wheel:
            odometer, edge_mm = self.wheel
            first, last = (self._travel_mm(time_ns / 1e9) / edge_mm for time_ns in (began_ns, end_ns))
            for edge in range(math.floor(first) + 1, math.floor(last) + 1):
                odometer.count_edge(
                    began_ns + round((edge - first) / (last - first) * (end_ns - began_ns)), 1
                )

    def start(self) -> None:
        assert self.settings
        self._pins.reset()
        self._station = Station(self.settings, self._pins)
        self._wake_ns = self._station.tick(self.time_ns)

    def send(self, motion: Motion, shots: list[Shot], command: Command) -> None:
        if self._station:
            self._station.receive(motion, shots, self.time_ns, command)
            self._wake_ns = self._station.tick(self.time_ns)

    def reports(self) -> list[Report]:
        if self._station is None:
            return []
        self._station.forget(report := self._station.report())
        return [report]

    def close(self) -> None:
        if self._station:
            self._station.close(self.time_ns)
            self._wake_ns = 2**63
