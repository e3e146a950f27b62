"""Decides whether any valve may open. It does no I/O and reads no clock."""

from beltsort.timing import PAUSE_S
from beltsort.valves.messages import Command, PanelEvent, Phase, Puff

_PAUSE_NS = round(PAUSE_S * 1e9)


class Gate:
    def __init__(self, warning_s: float) -> None:
        self._warning_ns = round(warning_s * 1e9)
        self._spent_permit = self._spent_puff = 0
        self._warned_for: int | Puff | None = None
        self._live_ns = 0
        self._working_ns = 0
        self.command = Command()
        self.phase = Phase.SHUT
        self.puff: Puff | None = None
        """The test shot that is being announced or fired."""
        self.events: list[PanelEvent] = []

    @property
    def is_armed(self) -> bool:
        return self.command.permit > self._spent_permit

    def disarm(self) -> None:
        self._spent_permit = max(self._spent_permit, self.command.permit)
        if self.command.puff:
            self._end_puff(self.command.puff, PanelEvent.PUFF_STOPPED)

    def advance(
        self, now_ns: int, interlock_closed: bool, main_is_alive: bool, is_paused: bool
    ) -> int | None:
        """Bring `phase` up to date, and give the time of its next change if one is due.

        `is_paused` says that the belt stands or the air is off. People reach in then, so a long pause ends
        in a new warning.
        """
        if not interlock_closed:
            self.disarm()
        is_working = main_is_alive and not is_paused
        was_working_lately = now_ns - self._working_ns < _PAUSE_NS
        if is_working:
            self._working_ns = now_ns
        self.puff = self._wanted_puff(now_ns, main_is_alive)
        if self.puff is None and not was_working_lately:
            self._warned_for = None
        may_sort = self.is_armed and not self.command.hold and (is_working or self._warned_for is not None)
        purpose = self.puff or (self.command.permit if may_sort else None)
        if purpose != self._warned_for:
            self._warned_for, self._live_ns = purpose, now_ns + self._warning_ns
        if purpose is None:
            self.phase = Phase.SHUT
            return None
        if now_ns < self._live_ns:
            self.phase = Phase.WARNING
            return self._live_ns
        self.phase = Phase.LIVE
        return self._live_ns + self.puff.on_ns if self.puff else None

    def _wanted_puff(self, now_ns: int, main_is_alive: bool) -> Puff | None:
        if (puff := self.command.puff) is None:
            return None
        if self.is_armed or not main_is_alive:
            self._end_puff(puff, PanelEvent.PUFF_STOPPED)
        elif self._warned_for == puff and now_ns >= self._live_ns + puff.on_ns:
            self._end_puff(
                puff, PanelEvent.PUFF_FIRED if self.phase is Phase.LIVE else PanelEvent.PUFF_STOPPED
            )
        return puff if puff.number > self._spent_puff else None

    def _end_puff(self, puff: Puff, event: PanelEvent) -> None:
        if puff.number > self._spent_puff:
            self._spent_puff = puff.number
            self.events.append(event)
