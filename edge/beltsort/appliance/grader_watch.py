"""Puts a newly loaded bundle to work, and notices graders that crash or hang."""

from beltsort.appliance.board import Board
from beltsort.appliance.bookkeeper import EventBook
from beltsort.appliance.bundles import Bundles
from beltsort.box.faults import Fault
from beltsort.graders.look_queue import Crash, Job, LookQueue
from beltsort.loop.sorter import Sorter

_HUNG_NS = 15_000_000_000
_SHOWN_NS = 5_000_000_000
"""A crash is shown this long, which also spaces out the reloads."""


class GraderWatch:
    def __init__(self, bundles: Bundles, board: Board, events: EventBook) -> None:
        self._bundles, self._board, self._events = bundles, board, events
        self._crashes: list[Crash] = []
        self._look: tuple[Job | None, int] = (None, 0)
        self._reload_ns = 0
        self._cause = ""
        self.loaded = bundles.loaded
        self.queue = LookQueue(self.loaded.grader, self._crashes)

    def inspect(self, sorter: Sorter, now_ns: int) -> None:
        if (loaded := self._bundles.loaded) is not self.loaded:
            self._events.note("bundle", loaded.edition.label, f"It follows {self.loaded.edition.label}.")
            self.loaded, self._cause = loaded, ""
            sorter.switch(loaded.grader)
        if (job := self.queue.looking_at) is not self._look[0]:
            self._look = job, now_ns
        elif job and now_ns - self._look[1] > _HUNG_NS:
            self._crashes.append(Crash(job.grader, TimeoutError("it hangs"), cases_too=False))
            self.queue.replace_worker()
        while self._crashes:
            if (crash := self._crashes.pop()).grader is self.loaded.grader:
                self._cause = f"{type(crash.error).__name__}: {crash.error}"[:200]
                self._board.set(
                    Fault.GRADER_DEAD if crash.cases_too else Fault.GRADER_CRASHED, True, self._cause
                )
        if now_ns >= self._reload_ns:
            if self._cause:
                self._bundles.failure, self._reload_ns = self._cause, now_ns + _SHOWN_NS
            else:
                self._board.set(Fault.GRADER_DEAD, False)
                self._board.set(Fault.GRADER_CRASHED, False)
