"""How the last update ended, and what the LED should say of a stick."""

import time
from pathlib import Path

from beltsort.box.folder import Box
from beltsort.clock import Clock
from beltsort.files.records import read_record, write_record
from beltsort.led import Led

_SHOWN_FOR_NS = 60_000_000_000


def note_update(box: Box, succeeded: bool, summary: str) -> None:
    write_record(box.last_update, {"succeeded": succeeded, "summary": summary, "utc_ms": Clock().utc_ms()})


def show_stick(box: Box, led: Led, pid: int) -> None:
    write_record(
        box.stick_state, {"led": led.name, "pid": pid, "stamp_ns": time.monotonic_ns()}, durable=False
    )


def stick_led(box: Box) -> Led | None:
    if (record := read_record(box.stick_state)) is None:
        return None
    led = Led[record["led"]]
    if led is Led.BUSY:
        if Path(f"/proc/{record['pid']}").exists():
            return led
        show_stick(box, Led.REFUSED, record["pid"])
        return Led.REFUSED
    return led if 0 <= time.monotonic_ns() - record["stamp_ns"] < _SHOWN_FOR_NS else None
