"""Steps a box on the simulated plant as fast as it will go, with no threads and no socket."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

from beltsort.appliance.appliance import Appliance
from beltsort.appliance.bundles import Bundles
from beltsort.appliance.desk import Desk
from beltsort.box import control
from beltsort.box.folder import Box
from beltsort.errors import UserError
from beltsort.site.load import load_site
from beltsort_tools.commission.conversation import Result
from beltsort_tools.commission.setup import STEPS, Setup
from beltsort_tools.simulator import person
from beltsort_tools.simulator.plant import Plant
from beltsort_tools.teaching.pile import Pile
from beltsort_tools.teaching.proposal import Proposal
from beltsort_tools.updates.fitting import Progress

_CHORES_EVERY = 8


class FastForward:
    def __init__(self, box: Box, plant: Plant) -> None:
        self._box, self._plant = box, plant
        self._running: tuple[Appliance, Desk] | None = None
        self._steps = 0

    @contextmanager
    def answering(self) -> Iterator["FastForward"]:
        """Commands reach this box instead of a socket, and time passes while they wait."""
        with mock.patch.object(control, "ask", self._ask):
            try:
                yield self
            finally:
                self._stop()

    def run_until(self, condition: Callable[[], object]) -> None:
        while not condition():
            appliance, desk = self._current()
            appliance.step()
            appliance.graders.queue.drain()
            desk.attend()
            self._steps += 1
            if self._steps % _CHORES_EVERY == 0:
                appliance.keeper.tend()
            if self._steps % (4 * _CHORES_EVERY) == 0:
                appliance.ledger.flush()

    def run(self, frames: int) -> None:
        last = self._steps + frames
        self.run_until(lambda: self._steps >= last)

    def do_step(self, name: str) -> Result:
        conversation = Setup(self._box).begin(name)
        while prompt := conversation.prompt:
            conversation.answer(person.answer(self._box, prompt))
        assert conversation.result
        return conversation.result

    def commission(self, progress: Progress) -> None:
        for done, name in enumerate(STEPS):
            progress("Setting up", done, len(STEPS))
            if not (result := self.do_step(name)).passed:
                raise UserError(f"The simulated set-up failed at {name}: {' '.join(result.lines)}")
        progress("Setting up", len(STEPS), len(STEPS))

    def run_pile(self, grade: str, items: int) -> Pile:
        person.lay(self._box, "empty")
        self.run_until(lambda: not self._current()[0].lookout.is_learning)
        self.run(20)
        (pile := Pile(self._box)).start(grade)
        person.lay(self._box, f"pile of {grade}")
        gathering = self._current()[0].keeper.gathering
        self.run_until(lambda: gathering is None or gathering.pictures >= items)
        pile.stop()
        return pile

    def go_live(self, proposal: Proposal) -> None:
        proposal.confirm()
        self.run(2 * _CHORES_EVERY)

    def _ask(self, _: Box, operation: str, patience_s: float = 0, **arguments: object) -> dict[str, Any]:
        reply = self._current()[1].submit(operation, arguments)
        self.run_until(reply.done)
        return reply.result()()

    def _current(self) -> tuple[Appliance, Desk]:
        if self._running and self._running[0].must_restart:
            self._stop()
        if self._running is None:
            site_file = load_site(self._box.site)
            parts = self._plant.parts(site_file, ExitStack())
            appliance = Appliance(self._box, site_file, Bundles(self._box, site_file), parts)
            self._running = appliance, Desk(appliance)
        return self._running

    def _stop(self) -> None:
        if self._running:
            appliance, self._running = self._running[0], None
            appliance.close_valves()
            appliance.wind_down()
            appliance.parts.link.close()
            appliance.close()
            appliance.bundles.close()
