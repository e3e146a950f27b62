"""The box's own loop, valve station, ledger and commands, on a simulated belt and clock, and mock pins."""

import time
from collections import defaultdict
from contextlib import ExitStack

import numpy as np

import cards
from beltsort.appliance.appliance import Appliance, Parts
from beltsort.appliance.bundles import Bundles
from beltsort.appliance.desk import Desk
from beltsort.appliance.reporter import Reporter
from beltsort.box.folder import Box
from beltsort.health.examine import examine
from beltsort.ledger.reading import last_events, last_items
from beltsort.odometer.encoder import EncoderOdometer
from beltsort.sensors.frames import CameraError, Frame
from beltsort.site.load import load_site
from beltsort.valves.mock_pins import TappedFactory
from beltsort.valves.settings import valve_settings
from beltsort_tools.simulator.camera import SimulatedCamera
from beltsort_tools.simulator.stage import Stage
from beltsort_tools.simulator.stream import Placed

S = 1_000_000_000
VALVE_PINS = [pin for pins in cards.VALVES.values() for pin in pins]


class SimulatedBox(Stage):
    """It is the appliance's clock, camera and valve link. Tests set its attributes to break things."""

    def __init__(self, folder, interlock_closed=True, wall_offset_ms=0):
        super().__init__(
            TappedFactory(self._on_write, lambda name: self.closed[int(name.removeprefix("GPIO"))]), float
        )
        self.box = Box(folder).prepare()
        self.time_ns, self.wall_offset_ms = 100 * S, time.time_ns() // 1_000_000 - 100_000 + wall_offset_ms
        self.speed_mm_per_s, self.travel_mm, self.grades = 1000, 0.0, ["red", "green"]
        self.is_plugged_in = self.encoder_works = self.disk_works = self.network_runs = True
        self.spoil = lambda picture: picture
        self.edges, self.decisions, self.openings = defaultdict(list), [], 0
        self._random, self._on_belt, self._steps = np.random.default_rng(1), [], 0
        self._next_card_mm = 200
        site_file = load_site(self.box.own_site)
        self._camera = SimulatedCamera(site_file.site, self._random)
        self._odometer, self.settings = EncoderOdometer(4.0), valve_settings(site_file.site)
        self.closed = {cards.INTERLOCK: interlock_closed, cards.AIR: True, cards.BUTTON: False}
        parts = Parts(self._open_camera, self._odometer, self, self, on_mock_pins=False)
        self.appliance = Appliance(self.box, site_file, Bundles(self.box, site_file), parts)
        self.desk, self._reporter = Desk(self.appliance), Reporter(self.appliance)

    def run(self, seconds):
        end_ns = self.time_ns + seconds * S
        while self.time_ns < end_ns:
            self.decisions += self.appliance.step()
            if self.network_runs:
                self.appliance.graders.queue.drain()
            self.desk.attend()
            self._steps += 1
            if self._steps % 8 == 0 and self.disk_works:
                self.appliance.keeper.tend()
            if self._steps % 30 == 0 and self.disk_works:
                self.appliance.ledger.flush()
        return self

    def run_until(self, condition, most_s=15):
        end_ns = self.time_ns + most_s * S
        while not condition():
            assert self.time_ns < end_ns, self.health().lines()
            self.run(0.001)

    def command(self, operation, **arguments):
        reply = self.desk.submit(operation, arguments)
        self.run_until(reply.done, most_s=70)
        return reply.result()()

    def stop(self):
        self.appliance.close_valves()
        self.decisions += self.appliance.wind_down()
        self.close()
        self.appliance.close()
        self.appliance.bundles.close()

    def health(self):
        self._reporter.status().publish(self.box)
        return examine(self.box)

    def faults(self):
        return [fault.label for fault in self.appliance.board.faults]

    def items(self):
        self.appliance.ledger.flush()
        return last_items(self.box.ledger, 10_000)

    def events(self, kind):
        self.appliance.ledger.flush()
        return [each for each in last_events(self.box.ledger, 1000) if each["kind"] == kind]

    def level(self, pin):
        return bool(self.edges[pin]) and self.edges[pin][-1][1]

    def rises(self, pins, since_ns=0):
        return sorted(
            time_ns for pin in pins for time_ns, high in self.edges[pin] if high and time_ns >= since_ns
        )

    def pulses(self, since_ns=0):
        return self.rises(VALVE_PINS, since_ns)

    def a_valve_is_open(self):
        return any(map(self.level, VALVE_PINS))

    def until_it_fires(self):
        since_ns = self.time_ns
        self.run_until(lambda: self.pulses(since_ns) and self.level(cards.SORTING))
        return self

    def sleep(self, seconds):
        began_ns, began_mm = self.time_ns, self.travel_mm
        self._travel_mm = lambda time_s: began_mm + self.speed_mm_per_s * (time_s - began_ns / S)
        self.wheel = (self._odometer, 4.0) if self.encoder_works else None
        super().sleep(seconds)
        self.travel_mm = self._travel_mm(self.time_ns / S)

    def _open_camera(self, _: ExitStack):
        self.openings += 1
        if not self.is_plugged_in:
            raise CameraError("camera: it is missing.")
        return self, None

    def read(self):
        self.sleep(1 / 30 if self.is_plugged_in else 0.5)
        if not self.is_plugged_in:
            raise CameraError("camera: no frame for 0.5 s.")
        while self._next_card_mm < self.travel_mm + 200:
            if self.grades:
                grade = self.grades[self._next_card_mm // 250 % len(self.grades)]
                self._on_belt = [
                    *self._on_belt[-2:],
                    Placed(cards.card(grade, self._random), self._next_card_mm, 30),
                ]
            self._next_card_mm += 250
        picture = self._camera.expose(self.time_ns / S, self.travel_mm, self.speed_mm_per_s, self._on_belt)
        return Frame(self.spoil(picture), self.time_ns)

    def _on_write(self, name, value):
        self.edges[int(name.removeprefix("GPIO"))].append((self.time_ns, value == "1"))
