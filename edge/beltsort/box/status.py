"""What the service says of itself, several times a second."""

import os
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from beltsort.box.folder import Box
from beltsort.files.records import damaged, read_record, write_record

HUNG_AFTER_S = 3.0
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


@dataclass
class Status:
    state: str
    """watching, armed, fault or stopped."""
    armed: bool = False
    """In a fault: whether firing resumes once it clears."""
    activity: str = ""
    faults: dict[str, tuple[str, float]] = field(default_factory=dict)
    """By label: the detail, and the seconds since it began."""
    missing: list[str] = field(default_factory=list)
    """What arming still needs."""
    disarmed_because: str = ""
    bundle: str = ""
    version: int | None = None
    unchecked: list[str] = field(default_factory=list)
    has_interlock: bool = False
    has_air_switch: bool = False
    stand_ins: list[str] = field(default_factory=list)
    """The parts that are not real hardware."""
    site_modified_ns: int = 0
    readings: dict[str, float] = field(default_factory=dict)
    totals: dict[str, int] = field(default_factory=dict)
    """Items by result, since the start."""
    most_worn: str = ""
    pid: int = field(default_factory=os.getpid)
    boot_id: str = field(default_factory=_BOOT_ID.read_text)
    stamp_ns: int = field(default_factory=time.monotonic_ns)
    utc_ms: int = field(default_factory=lambda: time.time_ns() // 1_000_000)

    @property
    def age_s(self) -> float:
        if self.boot_id != _BOOT_ID.read_text():
            return max(time.time_ns() / 1e9 - self.utc_ms / 1000, 0)
        return (time.monotonic_ns() - self.stamp_ns) / 1e9

    @property
    def is_running(self) -> bool:
        is_alive = self.boot_id == _BOOT_ID.read_text() and Path(f"/proc/{self.pid}/exe").is_symlink()
        return is_alive and self.state != "stopped"

    def publish(self, box: Box) -> None:
        write_record(box.status, asdict(self), durable=False)


def read_status(box: Box) -> Status | None:
    record = read_record(box.status)
    try:
        return None if record is None else Status(**record)
    except TypeError as error:
        raise damaged(box.status, error) from None
