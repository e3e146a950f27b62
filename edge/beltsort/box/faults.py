"""Every fault that the box can name."""

from enum import Enum

from beltsort.led import Led


class Fault(Enum):
    """Each has its line in `health`, a cause and a remedy. Those with an LED pattern close the valves."""

    BAD_SITE = (
        "site",
        Led.SOFTWARE,
        "the site file cannot be used",
        "Write it with beltsort setup, or mend it: beltsort check-config shows how.",
    )
    BAD_BUNDLE = (
        "bundle",
        Led.SOFTWARE,
        "the bundle cannot be used",
        "Run beltsort teach --refit, or else rollback or update.",
    )
    VALVES_LOST = (
        "valves",
        Led.SOFTWARE,
        "the valve process is not running",
        "Check that no other program holds the pins.",
    )
    GRADER_DEAD = (
        "bundle",
        Led.SOFTWARE,
        "the graders fail",
        "It reloads them. If this repeats, run beltsort rollback.",
    )
    INTERLOCK_OPEN = (
        "interlock",
        Led.GUARD,
        "the interlock is open",
        "Close the guard, and check its wire.",
    )
    NO_AIR = (
        "air",
        Led.GUARD,
        "there is no air pressure",
        "Check the compressor, the shut-off and the switch.",
    )
    CAMERA_LOST = (
        "camera",
        Led.SIGHT,
        "the camera gives no frames",
        "Check its cable. Power off before touching a ribbon.",
    )
    CAMERA_FROZEN = (
        "camera",
        Led.SIGHT,
        "the picture is frozen",
        "It restarts the camera. If this repeats, change the cable.",
    )
    NO_LIGHT = (
        "light",
        Led.SIGHT,
        "the picture is dark",
        "Check the lamp, and that nothing covers the lens.",
    )
    LENS_COVERED = ("focus", Led.SIGHT, "the picture has lost its detail", "Uncover and wipe the lens.")
    CAMERA_MOVED = (
        "camera",
        Led.SIGHT,
        "the camera has moved",
        "Put it back, or correct belt_box_px and calibrate.",
    )
    ENDLESS_ITEM = (
        "belt",
        Led.BELT,
        "an item does not end",
        "Clear what is stuck in view, or shade the belt from the sun.",
    )
    ODOMETER_SILENT = (
        "belt",
        Led.BELT,
        "the belt moves and the odometer does not",
        "Check the encoder's wheel and wires, or the running contact.",
    )
    GRADER_CRASHED = (
        "bundle",
        None,
        "the network failed, and the cases decide",
        "It reloads it. If this repeats, run beltsort rollback.",
    )
    DISK_FULL = ("disk", None, "the disk is full", "Delete recordings, or lower the quotas under [storage].")
    DISK_SLOW = ("disk", None, "the disk is slow or failing", "Take a backup, and replace the card.")
    LEDGER_DAMAGED = (
        "disk",
        None,
        "the ledger was damaged",
        "It was set aside and a new one begun. Replace the card.",
    )
    CLOCK_JUMPED = (
        "clock",
        None,
        "the clock cannot be trusted",
        "Check the date, and fit the clock's battery.",
    )

    def __init__(self, check: str, led: Led | None, cause: str, remedy: str) -> None:
        self.check, self.led, self.cause, self.remedy = check, led, cause, remedy

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")

    @property
    def closes_valves(self) -> bool:
        return self.led is not None

    def describe(self, detail: str) -> str:
        return f"{self.label}: {self.cause}" + (f" ({detail})" if detail else "")

    @classmethod
    def named(cls, label: str) -> "Fault":
        return cls[label.upper().replace("-", "_")]
