"""Decides which valves are open. It does no I/O and reads no clock, so the simulator runs it unchanged."""

import heapq
import math
from collections import Counter
from dataclasses import dataclass, field

from beltsort.motion import Motion
from beltsort.timing import QUIET_S, STALE_S
from beltsort.valves.limiter import Limiter
from beltsort.valves.messages import Outcome, Shot, ValveSettings

MAX_QUEUED_SHOTS = 20_000
_REVERSAL_MM = 10.0
_IDLE_NS = 1_000_000_000


@dataclass(order=True)
class _Entry:
    due_mm: float
    """The reading at which the shot next needs attention, lag aside."""
    shot: Shot = field(compare=False)
    flight: Motion | None = field(default=None, compare=False)
    opened_ns: int | None = field(default=None, compare=False)
    lacked_air: bool = field(default=False, compare=False)


class ValveController:
    def __init__(self, settings: ValveSettings) -> None:
        self._nozzles = settings.nozzles
        self._limits = settings.limits
        self._limiter = Limiter(settings.limits)
        self._longest_lag_ns = max(nozzle.open_lag_ns for nozzle in settings.nozzles)
        self._queue: list[_Entry] = []
        self._near: list[_Entry] = []
        self._motion = Motion(0, 0.0, 0.0, measured=False)
        self._trusted_until_ns = 0
        self._halted_ns: int | None = None
        self._furthest_mm = -math.inf
        self.has_air = True
        self.counts: Counter[Outcome] = Counter()
        self.ended: list[tuple[int, Outcome]] = []
        self.pulses = self._limiter.pulses

    @property
    def open_nozzles(self) -> frozenset[int]:
        return frozenset(self._limiter.must_close_ns)

    def receive(self, motion: Motion, shots: list[Shot], sent_ns: int) -> None:
        self._motion = motion
        self._trusted_until_ns = min(sent_ns + round(QUIET_S * 1e9), motion.time_ns + round(STALE_S * 1e9))
        for shot in shots:
            if len(self._queue) >= MAX_QUEUED_SHOTS:
                self._end(_Entry(0, shot), Outcome.CANCELLED)
            else:
                due_mm = shot.start_mm if shot.release_mm is None else min(shot.start_mm, shot.release_mm)
                heapq.heappush(self._queue, _Entry(due_mm, shot))
        if motion.position_mm < self._furthest_mm - _REVERSAL_MM:
            self.shut_down(sent_ns)
            self._furthest_mm = motion.position_mm
        self._furthest_mm = max(self._furthest_mm, motion.position_mm)

    def advance(self, now_ns: int, may_fire: bool = True) -> int:
        """Bring `open_nozzles` up to date, and return the time at which to be called again."""
        if now_ns >= self._trusted_until_ns or not self._motion.runs_forward:
            return self._halt(now_ns)
        self._halted_ns = None
        if not may_fire:
            self._close_all(now_ns)
        wakes_ns = [self._trusted_until_ns]
        while self._queue:
            if (due_ns := self._motion.time_at(self._queue[0].due_mm) - self._longest_lag_ns) > now_ns:
                wakes_ns.append(due_ns)
                break
            self._near.append(heapq.heappop(self._queue))
        timed = [
            (entry, next_ns)
            for entry in self._near
            if (next_ns := self._follow(entry, now_ns, may_fire)) is not None
        ]
        refused = self._limit(
            {entry.shot.nozzle for entry, _ in timed if entry.opened_ns is not None}, now_ns
        )
        self._near = []
        for entry, next_ns in timed:
            if entry.opened_ns is not None and entry.shot.nozzle in refused:
                self._end(entry, Outcome.LIMITED if entry.opened_ns == now_ns else Outcome.CUT)
            else:
                self._near.append(entry)
                wakes_ns.append(next_ns)
        return min([*wakes_ns, *self._limiter.must_close_ns.values()])

    def puff(self, nozzle: int, now_ns: int) -> int:
        """Instead of `advance`, for as long as a test shot lasts. The limits hold for it too."""
        self._limit({nozzle}, now_ns)
        return self._limiter.must_close_ns.get(nozzle, now_ns + _IDLE_NS)

    def shut_down(self, now_ns: int) -> None:
        """Close everything, and cancel and count what is queued."""
        self._close_all(now_ns)
        for entry in (*self._near, *self._queue):
            self._end(entry, Outcome.CANCELLED)
        self._queue, self._near = [], []

    def _end(self, entry: _Entry, outcome: Outcome) -> None:
        outcome = Outcome.FAILED if entry.lacked_air else outcome
        self.counts[outcome] += 1
        self.ended.append((entry.shot.item_id, outcome))

    def _follow(self, entry: _Entry, now_ns: int, may_fire: bool) -> int | None:
        """The time of the shot's next event, or None once it is over and counted."""
        shot, nozzle = entry.shot, self._nozzles[entry.shot.nozzle]
        release_ns = None
        if shot.release_mm is not None and entry.flight is None:
            release_ns = self._motion.time_at(shot.release_mm)
            if release_ns <= now_ns:
                entry.flight, release_ns = self._motion, None
        motion = entry.flight or self._motion
        if entry.opened_ns is None:
            open_ns = motion.time_at(shot.start_mm) - nozzle.open_lag_ns
            if open_ns > now_ns:
                return open_ns if release_ns is None else min(open_ns, release_ns)
            if not may_fire:
                self._end(entry, Outcome.BLOCKED if self.has_air else Outcome.FAILED)
                return None
            if (now_ns - open_ns) / 1e9 * motion.speed_mm_per_s > self._limits.late_mm:
                self._end(entry, Outcome.LATE)
                return None
            entry.opened_ns = now_ns
        entry.lacked_air |= not self.has_air
        close_ns = max(
            motion.time_at(shot.end_mm) - nozzle.close_lag_ns, entry.opened_ns + self._limits.min_pulse_ns
        )
        if close_ns <= now_ns:
            self._end(entry, Outcome.FIRED)
            return None
        return close_ns

    def _limit(self, wanted: set[int], now_ns: int) -> set[int]:
        """Open and close to match what is wanted, and return the nozzles that a limit keeps closed."""
        limiter = self._limiter
        for nozzle, must_close_ns in list(limiter.must_close_ns.items()):
            if nozzle not in wanted or now_ns >= must_close_ns:
                limiter.close(nozzle, now_ns)
        return {
            nozzle
            for nozzle in sorted(wanted - limiter.must_close_ns.keys())
            if not limiter.try_open(nozzle, now_ns)
        }

    def _halt(self, now_ns: int) -> int:
        """Queued shots outlast a short halt, because they are tied to the belt and not to the clock."""
        self._close_all(now_ns)
        if self._halted_ns is None:
            self._halted_ns = now_ns
        if now_ns < (cancel_ns := self._halted_ns + self._limits.long_stop_ns):
            return cancel_ns
        self.shut_down(now_ns)
        return now_ns + _IDLE_NS

    def _close_all(self, now_ns: int) -> None:
        self._limit(set(), now_ns)
        for entry in self._near:
            if entry.opened_ns is not None:
                self._end(entry, Outcome.CUT)
        self._near = [entry for entry in self._near if entry.opened_ns is None]
