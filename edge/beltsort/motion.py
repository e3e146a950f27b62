"""How the belt moves: all that the valve process knows of the odometer."""

from dataclasses import dataclass

STANDSTILL_MM_PER_S = 20.0


@dataclass(frozen=True)
class Motion:
    time_ns: int
    """When the evidence for this reading was taken."""
    position_mm: float
    speed_mm_per_s: float
    measured: bool = True
    """False for a speed that is only held from earlier. That serves a replay, and never fires a valve."""

    @property
    def runs_forward(self) -> bool:
        return self.measured and self.speed_mm_per_s >= STANDSTILL_MM_PER_S

    def position_at(self, time_ns: int) -> float:
        return self.position_mm + self.speed_mm_per_s * (time_ns - self.time_ns) / 1e9

    def time_at(self, position_mm: float) -> int:
        """Only for a belt that runs forward."""
        return self.time_ns + round((position_mm - self.position_mm) / self.speed_mm_per_s * 1e9)
