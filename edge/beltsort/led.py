"""What the status LED can say."""

from enum import Enum

SLOT_NS = 125_000_000


def _blinks(count: int) -> str:
    return ("##.." * count).ljust(32, ".")


class Led(Enum):
    """Each letter of a pattern lasts one slot, and # is lit."""

    OFF = (".", "Dark", "No power, or beltsort is not running.", "Check the power, then call for service.")
    WATCHING = (
        "#" + "." * 15,
        "A short flash",
        "Watching: it grades and never fires.",
        "Hold the button 2 s to arm.",
    )
    ARMED = ("#", "Steady", "Armed: air may fire at any time.", "Press the button to disarm.")
    ATTENTION = (
        "#" * 15 + ".",
        "Steady, with a wink",
        "Armed, but it needs service.",
        "Have health checked today.",
    )
    SIGHT = (_blinks(2), "2 blinks", "Fault: camera, lens or lamp.", "Disarm, wipe the lens, check the lamp.")
    BELT = (
        _blinks(3),
        "3 blinks",
        "Fault: encoder, or something stuck.",
        "Lock out, then check wheel and view.",
    )
    GUARD = (
        _blinks(4),
        "4 blinks",
        "Fault: guard open, or no air.",
        "Close the guard and check the air. Arm.",
    )
    SOFTWARE = (_blinks(5), "5 blinks", "Fault: site file, bundle or pins.", "Call for service.")
    BUSY = ("#.", "Flickering", "Working on the stick.", "Leave the stick in.")
    DONE = ("#" * 8 + "." * 8, "Slow and even", "The stick is done.", "Pull the stick out.")
    REFUSED = (
        "#" * 10 + "..#.#.#.......",
        "Long, then 3 short",
        "The stick, or arming, was refused.",
        "Read the receipt, or health.",
    )

    def __init__(self, pattern: str, looks: str, meaning: str, advice: str) -> None:
        self.pattern, self.looks, self.meaning, self.advice = pattern, looks, meaning, advice

    def is_lit(self, now_ns: int) -> bool:
        return self.pattern[now_ns // SLOT_NS % len(self.pattern)] == "#"
