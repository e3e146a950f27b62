"""The real loop and the real valve controller on a simulated line and clock."""

from collections.abc import Iterator

import numpy as np

from beltsort.graders.look_queue import Job, LookQueue
from beltsort.graders.verdict import Grader
from beltsort.loop.lookout import Lookout
from beltsort.loop.sorter import Banks, Decision, Sorter
from beltsort.motion import Motion
from beltsort.valves.controller import ValveController
from beltsort.valves.messages import Shot
from beltsort.valves.settings import valve_settings
from beltsort_tools.simulator.jets import Jets, Mounting
from beltsort_tools.simulator.judge import Judge
from beltsort_tools.simulator.line import Line

LOOK_MS = (10.0, 25.0)
"""What the simulated clock charges for a first and a later look. Fixed, so a seed has one result."""


class Simulation:
    def __init__(
        self,
        line: Line,
        grader: Grader,
        random: np.random.Generator,
        mounting: Mounting | None = None,
        look_ms: tuple[float, float] = LOOK_MS,
    ) -> None:
        self.line = line
        self.jets = Jets(line.site, line.drive, mounting or Mounting(), random)
        self.judge = Judge(line.site, grader.grades)
        self.valves = ValveController(valve_settings(line.site))
        self._queue = LookQueue(grader)
        self._look_ms = look_ms
        self._looking: tuple[Job, int] | None = None
        self._now_ns = self._wake_ns = 0
        self.lookout = Lookout.for_site(line.site, line.odometer, line.depth)
        self.sorter = Sorter(self.lookout, self._queue, Banks(line.site, grader.grades, self))

    def run(self) -> Iterator[list[Decision]]:
        """One step for each frame, giving what was decided in it."""
        line = self.line
        for frame in line.frames():
            self._pass_time(round(line.now_s * 1e9))
            self.sorter.take(self.lookout.see(frame), frame.time_ns)
            decisions = self.sorter.act(self._now_ns)
            for decision in decisions:
                self.judge.note(decision, line.items_under(decision.footprint))
            for item in line.departures():
                self.judge.retire(item, self.jets.outlet_of(item, line.now_s))
                self.jets.forget_before(line.drive.time_at(item.lead_mm, line.now_s))
            yield decisions

    def send(self, motion: Motion, shots: list[Shot]) -> None:
        self.valves.receive(motion, shots, self._now_ns)
        self._wake_ns = self._now_ns

    def _pass_time(self, until_ns: int) -> None:
        while self._wake_ns < until_ns:
            woken_ns, self._wake_ns = self._wake_ns, self.valves.advance(self._wake_ns)
            self.jets.switch(woken_ns / 1e9, self.valves.open_nozzles)
        self.valves.ended.clear()
        self.valves.pulses.clear()
        self._looking = self._looking or self._next_look(self._now_ns)
        while self._looking and self._looking[1] <= until_ns:
            job, done_ns = self._looking
            self._queue.look(job)
            self._looking = self._next_look(done_ns)
        self._now_ns = until_ns

    def _next_look(self, start_ns: int) -> tuple[Job, int] | None:
        job = self._queue.next_job()
        return (job, start_ns + round(self._look_ms[job.latest is not None] * 1e6)) if job else None
