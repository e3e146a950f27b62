"""What the main process and the valve process tell each other."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from beltsort.motion import Motion

MAX_PACKET_BYTES = 1 << 17


@dataclass(frozen=True)
class Shot:
    """Air on one nozzle while the odometer goes from `start_mm` to `end_mm`."""

    item_id: int
    nozzle: int
    """Counted through all banks."""
    start_mm: float
    end_mm: float
    release_mm: float | None = None
    """For a bank past the belt's end: the reading at which the item takes off and keeps its speed."""


@dataclass
class ShotCounts:
    """Every shot ends in exactly one of these."""

    fired: int = 0
    cut: int = 0
    """Shortened or refused by a limit, or interrupted by a halt."""
    late: int = 0
    cancelled: int = 0

    def __str__(self) -> str:
        return f"{self.fired} fired, {self.cut} cut, {self.late} late, {self.cancelled} cancelled"


@dataclass(frozen=True)
class Nozzle:
    open_lag_ns: int
    close_lag_ns: int
    pin: int | None = None
    register_output: int | None = None


@dataclass(frozen=True)
class Limits:
    min_pulse_ns: int
    max_on_ns: int
    rest_ns: int
    max_duty: float
    max_open: int
    late_mm: float
    long_stop_ns: int


@dataclass(frozen=True)
class RegisterChain:
    count: int
    enable_pin: int
    chip_select: int


@dataclass(frozen=True)
class ValveSettings:
    nozzles: tuple[Nozzle, ...]
    limits: Limits
    chain: RegisterChain | None = None
    mock_log: Path | None = None
    """If set, no real pin is touched and every edge is appended to this file."""


class Valves(Protocol):
    def send(self, motion: Motion, shots: list[Shot]) -> None:
        """Each call also tells the valves that the main process is alive."""
