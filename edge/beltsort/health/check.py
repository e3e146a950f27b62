"""One line of `health`."""

from enum import IntEnum
from typing import NamedTuple


class Level(IntEnum):
    """The numbers are Nagios's exit codes."""

    OK = 0
    WARNING = 1
    CRITICAL = 2
    UNKNOWN = 3


class Check(NamedTuple):
    name: str
    level: Level
    value: str
    remedy: str = ""
    age_s: float | None = 0.0
    """How long ago it was measured, or how long a fault has lasted. None if it never was."""


def rated(name: str, value: str, *troubles: tuple[object, Level, str], age_s: float = 0.0) -> Check:
    """The first trouble that is present sets the level and the remedy."""
    level, remedy = next(((level, remedy) for present, level, remedy in troubles if present), (Level.OK, ""))
    return Check(name, level, value, remedy, age_s)


def unmeasured(name: str, why: str) -> Check:
    return Check(name, Level.UNKNOWN, why, age_s=None)
