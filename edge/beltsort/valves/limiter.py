"""Limits on on-time, duty and nozzles open at once. It sees pulses after they have merged."""

from collections import defaultdict, deque

from beltsort.valves.messages import Limits

DUTY_WINDOW_NS = 1_000_000_000


class Limiter:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._opened_ns: dict[int, int] = {}
        self._recent: dict[int, deque[tuple[int, int]]] = defaultdict(deque)
        self._rests_until_ns: dict[int, int] = {}
        self.must_close_ns: dict[int, int] = {}
        """The open nozzles, each with the time at which a limit closes it."""
        self.pulses: list[tuple[int, int]] = []
        """The nozzle and the nanoseconds of each pulse, until they are taken away."""

    def try_open(self, nozzle: int, now_ns: int) -> bool:
        limits = self._limits
        if len(self.must_close_ns) >= limits.max_open or now_ns < self._rests_until_ns.get(nozzle, now_ns):
            return False
        pulses, since_ns = self._recent[nozzle], now_ns - DUTY_WINDOW_NS
        while pulses and pulses[0][1] <= since_ns:
            pulses.popleft()
        used_ns = sum(closed - max(opened, since_ns) for opened, closed in pulses)
        allowed_ns = min(int(limits.max_duty * DUTY_WINDOW_NS) - used_ns, limits.max_on_ns)
        if allowed_ns < limits.min_pulse_ns:
            return False
        self._opened_ns[nozzle], self.must_close_ns[nozzle] = now_ns, now_ns + allowed_ns
        return True

    def close(self, nozzle: int, now_ns: int) -> None:
        opened_ns = self._opened_ns.pop(nozzle)
        self._recent[nozzle].append((opened_ns, now_ns))
        self.pulses.append((nozzle, now_ns - opened_ns))
        if now_ns >= self.must_close_ns.pop(nozzle):
            # Without a rest the next shot would reopen it at once, and the limit would mean nothing.
            self._rests_until_ns[nozzle] = now_ns + self._limits.rest_ns
