"""The faults that are in force."""

from beltsort.box.faults import Fault
from beltsort.clock import Clock


class Board:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.faults: dict[Fault, tuple[str, int]] = {}
        """The detail of each, and when it began."""

    def __contains__(self, fault: Fault) -> bool:
        return fault in self.faults

    def set(self, fault: Fault, is_present: object, detail: str = "") -> None:
        if not is_present:
            self.faults.pop(fault, None)
        else:
            self.faults[fault] = detail, self.faults[fault][1] if fault in self else self._clock.now_ns()

    @property
    def closing(self) -> list[Fault]:
        """Those that close the valves, the most basic first."""
        return (
            [fault for fault in Fault if fault in self.faults and fault.closes_valves] if self.faults else []
        )

    def listing(self) -> dict[str, tuple[str, float]]:
        now_ns = self._clock.now_ns()
        return {
            fault.label: (detail, (now_ns - since_ns) / 1e9)
            for fault, (detail, since_ns) in self.faults.items()
        }
