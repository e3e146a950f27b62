"""The computer's own state, read at the moment of asking."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from beltsort.clock import Clock, local_time
from beltsort.health.check import Check, Level, rated, unmeasured

MIN_FREE_BYTES = 100_000_000
_LOW_FREE_BYTES = 500_000_000
_UNDER_VOLTAGE_NOW, _UNDER_VOLTAGE_SINCE_BOOT = 1, 1 << 16


class Host(NamedTuple):
    temperature_c: float | None
    under_voltage: bool | None
    under_voltage_since_boot: bool
    free_bytes: int
    clock_is_synchronised: bool

    @classmethod
    def read(cls, folder: Path, root: Path = Path("/")) -> "Host":
        milli_c = _number(root / "sys/class/thermal/thermal_zone0/temp")
        flags = _number(root / "sys/devices/platform/soc/soc:firmware/get_throttled", 16)
        alarms = [_number(each) for each in root.glob("sys/class/hwmon/*/in0_lcrit_alarm")]
        if flags is not None:
            alarms.append(flags & _UNDER_VOLTAGE_NOW)
        disk = os.statvfs(next(each for each in (folder, *folder.parents) if each.exists()))
        return cls(
            None if milli_c is None else milli_c / 1000,
            any(alarms) if alarms else None,
            bool((flags or 0) & _UNDER_VOLTAGE_SINCE_BOOT),
            disk.f_bavail * disk.f_frsize,
            (root / "run/systemd/timesync/synchronized").exists(),
        )

    def checks(self) -> list[Check]:
        source = "set from the network" if self.clock_is_synchronised else "free-running"
        disk = rated(
            "disk",
            f"{self.free_bytes / 1e9:.1f} GB free",
            (
                self.free_bytes < _LOW_FREE_BYTES,
                Level.WARNING,
                "Delete recordings, or lower the quotas under [storage].",
            ),
        )
        return [
            self._temperature(),
            self._power(),
            disk,
            rated("clock", f"{local_time(Clock().utc_ms())}, {source}"),
        ]

    def _temperature(self) -> Check:
        if (degrees := self.temperature_c) is None:
            return unmeasured("temperature", "no sensor")
        remedy = "Clean the vents and check the fan. A Pi slows down from 80 C."
        return rated(
            "temperature",
            f"{degrees:.0f} C",
            (degrees >= 85, Level.CRITICAL, remedy),
            (degrees >= 75, Level.WARNING, remedy),
        )

    def _power(self) -> Check:
        if self.under_voltage is None:
            return unmeasured("under-voltage", "no sensor")
        remedy = "Use the official power supply and a short cable."
        return rated(
            "under-voltage",
            "now"
            if self.under_voltage
            else "earlier, since boot"
            if self.under_voltage_since_boot
            else "none",
            (self.under_voltage, Level.CRITICAL, remedy),
            (self.under_voltage_since_boot, Level.WARNING, remedy),
        )


def _number(path: Path, base: int = 10) -> int | None:
    with suppress(OSError, ValueError):
        return int(path.read_text(), base)
    return None
