"""Whether the box may fire, and what it still needs for that."""

import hashlib
import threading
from contextlib import suppress
from pathlib import Path

from beltsort.appliance.calibration import Calibration, view_digest
from beltsort.box.folder import Box
from beltsort.errors import UserError
from beltsort.files.records import read_record, write_record
from beltsort.site.schema import Site

KERNEL_MODULES = Path("/sys/module")


def missing_safeguards(site: Site, on_mock_pins: bool) -> list[str]:
    missing = [
        f"{what}: wire one, and set {key} under [safety]."
        for key, what in (
            ("interlock_pin", "An interlock"),
            ("warning_pin", "A warning horn or beacon"),
            ("heartbeat_pin", "A heartbeat gate on valve power"),
        )
        if getattr(site.safety, key) is None
    ]
    settings = KERNEL_MODULES.glob("pinctrl_*/parameters/persist_gpio_outputs")
    if not on_mock_pins and any(path.read_text().strip() != "N" for path in settings):
        missing.append(
            "Pins that drop with their process: add dtparam=strict_gpiod to config.txt, and reboot."
        )
    return missing


def missing_calibration(site: Site, calibration: Calibration | None) -> list[str]:
    if calibration and calibration.view == view_digest(site):
        return []
    why = " for the site file as it is now" if calibration else ""
    return [f"A calibration{why}: run the belt, then beltsort calibrate."]


class Arming:
    """The loop changes it at once. Other threads bring the disk into line."""

    def __init__(self, box: Box, site: Site, on_mock_pins: bool) -> None:
        self._box = box
        described = site.model_dump_json(exclude={"storage"}, exclude_defaults=True)
        self._record = {"site": hashlib.sha256(described.encode()).hexdigest(), "mock_pins": on_mock_pins}
        self._lock = threading.Lock()
        self._armings = 0
        self._saved_permit: int | None = None
        self.permit = 0
        self.disarmed_because = ""
        with suppress(UserError):
            if (stored := read_record(box.armed)) == self._record:
                self.arm()
            elif stored:
                self.disarmed_because = "the site file or the pins changed"

    def arm(self) -> None:
        if not self.permit:
            self._armings += 1
            self.permit, self.disarmed_because = self._armings, ""

    def disarm(self, because: str) -> None:
        self.permit, self.disarmed_because = 0, because

    def save(self) -> None:
        """Disarming only deletes, which a full disk allows."""
        with self._lock:
            if (permit := self.permit) != self._saved_permit:
                if permit:
                    write_record(self._box.armed, self._record)
                else:
                    self._box.forget_arming()
                self._saved_permit = permit
