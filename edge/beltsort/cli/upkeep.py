"""beltsort record, support, backup, restore, new-valve and led-card"""

import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from beltsort.box.control import ask
from beltsort.box.folder import Box, BusyError
from beltsort.cli.options import AsJson, State, within
from beltsort.cli.output import print_json, require_writable
from beltsort.errors import UserError
from beltsort.files.text import folded

_RESTORE_PATIENCE_S = 120


def record(
    seconds: Annotated[float, within(1, 3600, "How long to record.")] = 30,
    state: State = None,
    as_json: AsJson = False,
) -> None:
    """Record the belt while it is sorted, for beltsort replay."""
    print(f"Recording for {seconds:g} s.", file=sys.stderr)
    made = ask(Box.find(state), "record", seconds + 120, seconds=seconds)
    if as_json:
        print_json(made)
        return
    size_mb = made["bytes"] / 1e6
    print(f"Wrote {made['file']}: {made['items']} items in {made['seconds']:.1f} s, {size_mb:.1f} MB.")
    if made["cut_short"]:
        print(f"It ended early, because {made['cut_short']}.")


def support(
    file: Annotated[Path | None, typer.Argument(help="Default: support-NAME.zip")] = None, state: State = None
) -> None:
    """Pack health, log, site file, a picture and the newest items for an engineer. It holds no keys."""
    from beltsort.health.support import write_support

    box = Box.find(state)
    require_writable(file := file or Path(f"support-{box.file_name}.zip"))
    for missing in write_support(box, file):
        print(f"Left out {missing}", file=sys.stderr)
    print(f"Wrote {file}.")


def backup(file: Annotated[Path, typer.Argument(help="The ZIP file to write.")], state: State = None) -> None:
    """Save the whole site: site file, calibration, bundles, taught pictures, public keys and ledger."""
    from beltsort.box.backup import write_backup

    require_writable(file)
    with (box := Box.find(state).prepare()).changing():
        left_out = write_backup(box, file)
    print(f"Wrote {file}.")
    if left_out:
        raise UserError(f"It lacks the ledger. {left_out[0]}")


def restore(file: Annotated[Path, typer.Argument(help="A backup.")], state: State = None) -> None:
    """Make this box the one that was backed up. It must be disarmed, and stays so."""
    from beltsort.box.backup import finish_restore, stage_restore

    with (box := Box.find(state).prepare()).changing():
        before = set(box.root.glob("replaced-*"))
        stage_restore(box, file)
        deadline_s = time.monotonic() + _RESTORE_PATIENCE_S
        while box.restoring.exists():
            try:
                with box.lock("run", "the sorter has not taken the backup yet. Restart it.", 0.2):
                    finish_restore(box)
            except BusyError:
                if time.monotonic() > deadline_s:
                    raise
    print(f"Restored the site {box.name}, disarmed. See beltsort health, then arm it.")
    for folder in set(box.root.glob("replaced-*")) - before:
        print(f"What this box held before is in {folder}.")


def new_valve(
    bank: Annotated[str, typer.Argument(help="The bank's name.")],
    nozzle: Annotated[int, typer.Argument(min=1, max=512, help="From 1, in the site file's order.")],
    state: State = None,
) -> None:
    """Count a valve's wear from zero, after it was replaced."""
    from beltsort.ledger.store import reset_wear

    bank = folded(bank)
    if (pulses := reset_wear(Box.find(state).ledger, bank, nozzle)) is None:
        raise UserError(
            f"No pulse is on record for nozzle {nozzle} of {bank!r}. Check both in beltsort health."
        )
    print(f"The old valve made {pulses:,} pulses. The count is now 0.")


def led_card(
    file: Annotated[Path, typer.Argument(help="The SVG file to write.")] = Path("led-card.svg"),
) -> None:
    """Write a card of the LED's patterns, to print and hang by the box."""
    from beltsort.files.text import write_atomically
    from beltsort.health.led_card import led_card_svg

    write_atomically(file, led_card_svg().encode())
    print(f"Wrote {file}. Open it in a browser, and print it.")
