"""Notices a wall clock that jumps, or that starts behind the ledger."""

from beltsort.appliance.board import Board
from beltsort.appliance.bookkeeper import EventBook
from beltsort.box.faults import Fault
from beltsort.clock import Clock, local_time

STEADY_S = 30
_JUMP_MS = 2000


class ClockWatch:
    def __init__(self, clock: Clock, board: Board, events: EventBook, last_seen_ms: int) -> None:
        self._clock, self._board, self._events = clock, board, events
        self._offset_ms = self._offset_now_ms()
        self._behind_ms = last_seen_ms - _JUMP_MS
        self._steady_ns = 0

    def inspect(self) -> None:
        now_ns, offset_ms = self._clock.now_ns(), self._offset_now_ms()
        jump_ms, self._offset_ms = offset_ms - self._offset_ms, offset_ms
        if abs(jump_ms) > _JUMP_MS:
            # Someone has set it, so it may now rightly lie before a time that was wrong.
            self._behind_ms, self._steady_ns = 0, now_ns + STEADY_S * 1_000_000_000
            self._events.note("clock", f"it jumped by {jump_ms / 1000:+.0f} s")
            self._board.set(Fault.CLOCK_JUMPED, True, f"it jumped by {jump_ms / 1000:+.0f} s")
        elif self._clock.utc_ms() < self._behind_ms:
            self._board.set(
                Fault.CLOCK_JUMPED, True, f"the ledger already reaches {local_time(self._behind_ms)}"
            )
        elif now_ns >= self._steady_ns:
            self._board.set(Fault.CLOCK_JUMPED, False)

    def _offset_now_ms(self) -> int:
        return self._clock.utc_ms() - self._clock.now_ns() // 1_000_000
