"""beltsort keys, update, rollback and stick, on the box."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from beltsort.box.folder import Box
from beltsort.cli.options import State
from beltsort.errors import UserError
from beltsort_tools.cli.progress import Bars, progress_bars

if TYPE_CHECKING:
    from beltsort_tools.updates.receipt import Receipt


def keys(
    add: Annotated[Path | None, typer.Option(help="Enrol this public key.")] = None,
    remove: Annotated[str | None, typer.Option(help="Stop trusting the key with this fingerprint.")] = None,
    revoke: Annotated[
        list[int] | None, typer.Option(min=1, help="Stop honouring the request with this number.")
    ] = None,
    state: State = None,
) -> None:
    """List or change the keys whose updates this box takes."""
    from beltsort_tools.updates.keys import Keyring, read_public_key

    box = Box.find(state)
    keyring = Keyring(box.prepare() if add or remove or revoke else box)
    new = read_public_key(add) if add else None
    if remove:
        keyring.remove(remove.strip().lower())
    if new:
        keyring.add(new)
    if revoke:
        keyring.revoke(revoke)
    names = [
        name + " (damaged: add it again)" * (not keyring.is_whole(name)) for name in keyring.fingerprints
    ]
    print(f"Box {box.name} trusts: {', '.join(names) or 'no key, so it takes no update'}.")
    if keyring.revoked:
        print(
            f"Revoked requests: {', '.join(map(str, keyring.revoked))}. "
            "Each receipt names its request's number."
        )


def update(
    file: Annotated[Path, typer.Argument(help="A .bsu file from beltsort pack.")], state: State = None
) -> None:
    """Apply a signed update without stopping the sorter."""
    from beltsort_tools.updates.keys import Keyring
    from beltsort_tools.updates.orders import carry_out, why_not_for
    from beltsort_tools.updates.parcel import unseal

    with file.open("rb") as data, _in_turn(state) as (box, progress), _receipt_of(box) as receipt:
        parcel = unseal(data, str(file), Keyring(box).trusts)
        if reason := why_not_for(box, parcel):
            raise UserError(reason)
        carry_out(box, parcel, receipt, progress)


def rollback(state: State = None) -> None:
    """Go back to the bundle before the last update. What the site taught stays."""
    from beltsort_tools.updates.updater import Updater

    with _in_turn(state) as (box, progress), _receipt_of(box) as receipt:
        receipt.done("A rollback by command.", Updater(box, progress).roll_back())


def stick(
    folder: Annotated[Path, typer.Argument(help="Where the stick is mounted.")], state: State = None
) -> None:
    """Carry out the signed orders on a stick, and leave a receipt. An installed box does this by itself."""
    from beltsort_tools.updates.stick import Stick

    give_way()
    with progress_bars() as progress:
        (found := Stick(Box.find(state).prepare(), folder, progress)).serve()
    print("\n".join(found.receipt.lines))


def give_way() -> None:
    """The sorter comes first, for the processor and, with that, for the disk."""
    os.nice(19)


@contextmanager
def _in_turn(state: Path | None) -> Iterator[tuple[Box, Bars]]:
    give_way()
    with (box := Box.find(state).prepare()).changing(), progress_bars() as progress:
        yield box, progress


@contextmanager
def _receipt_of(box: Box) -> Iterator["Receipt"]:
    from beltsort_tools.updates.receipt import Receipt

    receipt = Receipt(box)
    try:
        yield receipt
    except UserError as error:
        receipt.refused(str(error))
    receipt.keep()
    if receipt.refusals:
        raise UserError("\n".join(receipt.lines))
    print("\n".join(receipt.lines))
