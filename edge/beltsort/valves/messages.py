"""What the main process and the valve process tell each other."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from beltsort.led import Led
from beltsort.motion import Motion

MAX_PACKET_BYTES = 1 << 17
TEST_ITEM = -1
"""The item of a shot at the set-up sheet."""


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


class Outcome(StrEnum):
    """Every shot ends in exactly one of these."""

    FIRED = "fired"
    CUT = "cut"
    """Shortened by a limit or a halt."""
    LIMITED = "limited"
    """A limit kept the valve closed."""
    LATE = "late"
    CANCELLED = "cancelled"
    BLOCKED = "blocked"
    """It fell due while firing was not allowed."""
    FAILED = "failed"
    """There was no air pressure."""


@dataclass(frozen=True)
class Puff:
    """A test shot."""

    number: int
    nozzle: int | None
    """None opens no valve itself, and lets shots fire for that long."""
    on_ns: int


@dataclass(frozen=True)
class Command:
    """What the main process wants. The default lets nothing fire."""

    permit: int = 0
    """The number of this arming, or 0. The interlock spends it, and only a higher one fires again."""
    hold: bool = True
    sorting: bool = False
    led: Led = Led.OFF
    puff: Puff | None = None


class Phase(StrEnum):
    SHUT = "shut"
    WARNING = "warning"
    LIVE = "live"


class PanelEvent(StrEnum):
    INTERLOCK_OPENED = "the interlock opened"
    BUTTON_PRESSED = "the button was pressed"
    BUTTON_HELD = "the button was held"
    PUFF_FIRED = "fired"
    PUFF_STOPPED = "stopped"


@dataclass
class Report:
    """The valve process's state, and what has happened since its last report."""

    phase: Phase = Phase.SHUT
    interlock_closed: bool = False
    has_air: bool = True
    events: list[PanelEvent] = field(default_factory=list)
    ended: list[tuple[int, Outcome]] = field(default_factory=list)
    """The item and the outcome of each shot that is over."""
    pulses: list[tuple[int, int]] = field(default_factory=list)
    """The nozzle and the nanoseconds of each pulse."""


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
class PanelSettings:
    interlock_pin: int | None = None
    air_pressure_pin: int | None = None
    arm_button_pin: int | None = None
    warning_pin: int | None = None
    heartbeat_pin: int | None = None
    sorting_pin: int | None = None
    led_pin: int | None = None
    warning_s: float = 3.0


@dataclass(frozen=True)
class ValveSettings:
    nozzles: tuple[Nozzle, ...]
    limits: Limits
    chain: RegisterChain | None = None
    panel: PanelSettings = PanelSettings()
    mock_log: Path | None = None
    """If set, no real pin is touched and every edge is appended to this file."""


class Valves(Protocol):
    def send(self, motion: Motion, shots: list[Shot]) -> None:
        """Each call also tells the valves that the main process is alive."""
