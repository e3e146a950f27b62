"""Commands reach the running service through a Unix socket: one line of JSON each way."""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from beltsort.box.faults import Fault
from beltsort.box.folder import Box
from beltsort.box.status import read_status
from beltsort.errors import UserError

MAX_LINE_BYTES = 4_000_000


@contextmanager
def address_of(box: Box) -> Iterator[str]:
    """A socket's path may have only 107 bytes, so it is reached through its open folder."""
    folder = os.open(box.run, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{box.control.name}"
    finally:
        os.close(folder)


def ask(box: Box, operation: str, patience_s: float = 20.0, **arguments: object) -> dict[str, Any]:
    try:
        with socket.socket(socket.AF_UNIX) as line, address_of(box) as address:
            line.settimeout(patience_s)
            line.connect(address)
            line.sendall(json.dumps({"operation": operation, "arguments": arguments}).encode() + b"\n")
            with line.makefile("rb") as replies:
                reply = dict(json.loads(replies.readline(MAX_LINE_BYTES)))
    except (FileNotFoundError, ConnectionRefusedError):
        raise UserError(_why_absent(box)) from None
    except (TimeoutError, ConnectionError, ValueError):
        raise UserError("The sorter did not answer. See what beltsort health says.") from None
    if "error" in reply:
        raise UserError(reply["error"])
    return reply


def is_running(box: Box) -> bool:
    return (status := read_status(box)) is not None and status.is_running


def disarm_box(box: Box) -> str:
    """Works whether or not the sorter runs. Gives what to tell the person."""
    try:
        unsaved = ask(box, "disarm", 3).get("unsaved")
    except UserError:
        box.forget_arming()
        if (status := read_status(box)) is None and not box.ledger.exists():
            raise
        if status and status.is_running and status.armed and status.readings:
            raise UserError(
                "The sorter does not answer. It will disarm when it wakes or restarts. "
                "Open the interlock to be sure."
            ) from None
        return "The sorter is not sorting, and will start disarmed."
    if unsaved:
        raise UserError(
            f"Disarmed, but that could not be saved ({unsaved}). Keep the interlock open over a restart."
        )
    return "Disarmed. Lock the air out before you reach in."


def _why_absent(box: Box) -> str:
    if (status := read_status(box)) and status.is_running and status.faults:
        label, (detail, _) = next(iter(status.faults.items()))
        return f"The sorter cannot start. {Fault.named(label).describe(detail)}. {Fault.named(label).remedy}"
    return (
        f"No sorter is running on {box.root}. Start it with sudo systemctl start beltsort, "
        "or beltsort run, or name its folder with --state."
    )
