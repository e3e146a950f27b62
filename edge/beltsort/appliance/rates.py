"""Shares and rates over the last few minutes, from counts that only grow."""

from collections import Counter, deque
from collections.abc import Mapping

_STEP_NS = 5_000_000_000
_LONG_STEPS, _SHORT_STEPS = 60, 2


class Rates:
    def __init__(self, now_ns: int) -> None:
        self._history: deque[tuple[int, Counter[str]]] = deque([(now_ns, Counter())], maxlen=_LONG_STEPS)

    def readings(self, now_ns: int, counts: Mapping[str, int]) -> dict[str, float]:
        now = Counter(counts)
        if now_ns - self._history[-1][0] >= _STEP_NS:
            self._history.append((now_ns, now))
        (long_ns, long), (short_ns, short) = (
            self._history[0],
            self._history[-min(_SHORT_STEPS, len(self._history))],
        )
        lately, just_now = now - long, now - short
        shots = sum(lately[result] for result in ("fired", "cut", "late", "limited", "failed"))
        return {
            "frames_per_s": just_now["frames"] / max(now_ns - short_ns, 1) * 1e9,
            "loop_load": just_now["busy_ns"] / max(now_ns - short_ns, 1),
            "items_per_min": lately["items"] / max(now_ns - long_ns, 1) * 60e9,
            "recent_items": lately["items"],
            "unknown_share": lately["unknown"] / max(lately["items"], 1),
            "cases_only_share": lately["by cases"] / max(lately["items"], 1),
            "recent_shots": shots,
            "late_share": lately["late"] / max(shots, 1),
        }
