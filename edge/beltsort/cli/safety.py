"""beltsort calibrate, test-shot, arm, disarm and close-valves"""

import sys
import time
from typing import Annotated

import typer

from beltsort.box.control import ask, disarm_box
from beltsort.box.folder import Box
from beltsort.cli.options import State, within
from beltsort.files.text import folded


def calibrate(state: State = None) -> None:
    """Record how the running belt looks, to notice dim light and a knocked camera later. It disarms."""
    print("Calibrating. The belt must run, and should be empty.", file=sys.stderr)
    found = ask(Box.find(state), "calibrate", patience_s=90)
    ratio = found["odometer_ratio"]
    print(f"Calibrated. The belt's brightness is {found['level']:.0f} of 255.")
    print(
        f"The picture moves {ratio:.2f} m for each metre on the odometer."
        if ratio
        else "The odometer's scale was not compared with the picture."
    )
    if not found["has_landmarks"]:
        print("Nothing fixed is in view beside the belt, so a knock or a loss of focus would go unnoticed.")


def test_shot(
    bank: Annotated[str, typer.Argument(help="The bank's name.")],
    nozzle: Annotated[int, typer.Argument(help="From 1, in the site file's order.")],
    ms: Annotated[float, within(0.5, 1000, "How long the valve stays open.")] = 50,
    state: State = None,
) -> None:
    """Fire one valve once, after the warning. The box must be disarmed and the interlock closed."""
    print("Stand clear.", file=sys.stderr)
    ask(Box.find(state), "test-shot", 90, bank=folded(bank), nozzle=nozzle, on_ms=ms)
    print("Fired.")


def arm(state: State = None) -> None:
    """Let the box fire, or say what it lacks. It stays armed through restarts."""
    reply = ask(Box.find(state), "arm")
    warning = f"Air may fire after a warning of {reply['warning_s']:g} s, which sounds once the belt runs."
    print("It was armed already." if reply["was_armed"] else f"Armed. {warning}")
    if "unsaved" in reply:
        print(f"This could not be saved ({reply['unsaved']}), so a restart disarms it.")


def disarm(state: State = None) -> None:
    """Stop firing. The box goes on watching."""
    print(disarm_box(Box.find(state)))


def close_valves(state: State = None) -> None:
    """Drive the outputs that were last claimed low. It needs no site file."""
    from beltsort.valves.claims import load_claim
    from beltsort.valves.process import claim_pins

    box = Box.find(state)
    if (settings := load_claim(box.claim)) is None:
        print("No outputs were ever claimed.")
        return
    with box.prepare().lock("run", "the sorter is running and holds the pins. Use beltsort disarm.", 1):
        claim_pins(settings).close(time.monotonic_ns())
    print(f"Closed {len(settings.nozzles)} valves.")
