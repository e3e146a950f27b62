"""Talks to the valve process, and replaces it when it ends or hangs."""

from collections.abc import Callable

from beltsort.appliance.board import Board
from beltsort.appliance.bookkeeper import ItemBook
from beltsort.box.faults import Fault
from beltsort.clock import Clock
from beltsort.motion import Motion
from beltsort.shots.ejector import Action
from beltsort.site.schema import Site
from beltsort.valves.link import Link, ValveError
from beltsort.valves.messages import TEST_ITEM, Command, Outcome, PanelEvent, Report, Shot

_RETRY_NS = 2_000_000_000


class ValveWatch:
    """It is what the sorter takes for its valves. Shots pass only if `command` allows them."""

    def __init__(self, site: Site, link: Link, board: Board, items: ItemBook, clock: Clock) -> None:
        self._link, self._board, self._items, self._clock = link, board, items, clock
        self._has_interlock = site.safety.interlock_pin is not None
        self._is_up = False
        self._started_ns = -_RETRY_NS
        self.command = Command()
        self.holds_fire = False
        """While a pile is taught."""
        self.test_shots: list[Shot] = []
        self.test_outcome: Outcome | None = None
        self.on_shots: Callable[[list[Shot]], None] = lambda _: None
        self.report: Report | None = None
        """The newest, if the process is up."""

    def start(self) -> None:
        self._started_ns = self._clock.now_ns()
        self._link.start()
        self._is_up = True

    def send(self, motion: Motion, shots: list[Shot]) -> None:
        is_watching = self.holds_fire or not self.command.permit
        withheld = Action.WATCHED if is_watching else Action.FAULT if self.command.hold else ""
        self._items.aimed(shots, withheld)
        self.on_shots([] if withheld else shots)
        tests, self.test_shots = self.test_shots, []
        if self._is_up:
            self._link.send(motion, tests if withheld else shots, self.command)

    def listen(self) -> list[PanelEvent]:
        try:
            if not self._is_up and self._clock.now_ns() - self._started_ns >= _RETRY_NS:
                self.start()
            reports = self._link.reports() if self._is_up else []
        except ValveError as error:
            self._lose(error)
            return [PanelEvent.PUFF_STOPPED]
        for report in reports:
            self._items.reported(report)
            self.test_outcome = dict(report.ended).get(TEST_ITEM, self.test_outcome)
            self.report = report
        if reports and self.report:
            self._board.set(Fault.VALVES_LOST, False)
            self._board.set(Fault.INTERLOCK_OPEN, self._has_interlock and not self.report.interlock_closed)
            self._board.set(Fault.NO_AIR, not self.report.has_air)
        return [event for report in reports for event in report.events]

    def _lose(self, error: ValveError) -> None:
        """A hung process may hold a valve open, so the first attempt to replace it never waits."""
        was_up, self._is_up, self.report = self._is_up, False, None
        self._board.set(Fault.VALVES_LOST, True, str(error))
        self._items.interrupt()
        if was_up:
            try:
                self.start()
            except ValveError as again:
                self._board.set(Fault.VALVES_LOST, True, str(again))
