"""beltsort keygen and pack, on the laptop."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from beltsort.cli.output import require_writable
from beltsort.errors import UserError

if TYPE_CHECKING:
    from beltsort_tools.updates.parcel import Kind


def keygen(
    file: Annotated[Path, typer.Argument(help="The new signing key. FILE.pub goes to the boxes.")],
) -> None:
    """Make a key for signing updates. Keep it on this laptop."""
    from beltsort_tools.updates.keys import fingerprint, make_key, read_public_key

    public = make_key(file)
    print(f"Wrote {file}. Back it up somewhere private, and keep it off sticks and boxes.")
    print(
        f"Wrote {public}, the key {fingerprint(read_public_key(public))}. Enrol it with beltsort keys --add."
    )


def pack(
    key: Annotated[Path, typer.Option(help="The signing key.")],
    source: Annotated[Path | None, typer.Argument(help="A bundle, or an edited cases.csv.")] = None,
    out: Annotated[Path | None, typer.Option(help="A .bsu file, or a folder such as the stick.")] = None,
    masses: Annotated[Path | None, typer.Option(help="An edited masses.csv, to go with the cases.")] = None,
    rollback: Annotated[bool, typer.Option("--rollback", help="Order a rollback.")] = False,
    request: Annotated[
        bool, typer.Option("--request", help="Ask for reports, unknown items and a backup.")
    ] = False,
    revoke: Annotated[
        list[int] | None, typer.Option(min=1, max=10**9, help="Withdraw the request with this number.")
    ] = None,
    box: Annotated[
        list[str] | None, typer.Option(help="Only for the box of this name. May be repeated.")
    ] = None,
    version: Annotated[
        int | None, typer.Option(min=1, max=10**9, help="Default: one more than this key's last.")
    ] = None,
    note: Annotated[str, typer.Option(help="A line for the receipt.")] = "",
) -> None:
    """Make a signed update, to put on a stick or give to beltsort update."""
    from beltsort.files.records import read_record, write_record
    from beltsort.files.text import write_atomically
    from beltsort_tools.updates.keys import read_signing_key
    from beltsort_tools.updates.parcel import MAX_PARCEL_BYTES, MAX_VERSION, SUFFIX, Order, seal

    if sum(map(bool, (source, rollback, request, revoke))) != 1:
        raise UserError("Give one of these: a bundle, a case base, --rollback, --request or --revoke.")
    boxes = [name.strip().lower() for each in box or [] for name in each.split(",") if name.strip()]
    if (box and not boxes) or max(len(boxes), len(revoke or []), 2 * len(note)) > 1000:
        raise UserError(
            "--box needs a name. The limits are 1,000 boxes or requests, and 500 letters of note."
        )
    signing_key, counter = read_signing_key(key), key.with_name(key.name + ".counter")
    last = (read_record(counter) or {}).get("version", 0)
    kind: Kind = "rollback" if rollback else "request" if request else "revoke"
    kind, files = _contents(source, masses) if source else (kind, {})
    if masses and kind != "cases":
        raise UserError("--masses goes with a case base. Use beltsort edit to put it into a bundle.")
    order = Order(
        kind=kind,
        version=version or min(last + 1, MAX_VERSION),
        boxes=boxes,
        note=" ".join(note.split()),
        revokes=revoke or [],
    )
    if out is None or out.is_dir():
        out = (out or Path()) / f"{order.version}-{kind}{SUFFIX}"
    if out.suffix.lower() != SUFFIX:
        raise UserError(f"{out}: is no folder, and no file name that ends in {SUFFIX}. Is the stick mounted?")
    require_writable(out)
    if len(data := seal(order, files, signing_key)) > MAX_PARCEL_BYTES:
        raise UserError(f"{source}: makes an update of over {MAX_PARCEL_BYTES:,} bytes, the limit.")
    write_record(counter, {"version": max(last, order.version)})
    write_atomically(out, data)
    whom = ", ".join(boxes) or "any box that trusts this key"
    print(f"Wrote {out}: {kind}, version {order.version}, for {whom}.")


def _contents(source: Path, masses: Path | None) -> tuple["Kind", dict[str, bytes]]:
    """Checked here, so that a mistake shows on the laptop and not at the belt."""
    import zipfile

    from beltsort.files.tables import MAX_TABLE_BYTES
    from beltsort.files.text import read_text
    from beltsort.graders.bundle import CASES, MASSES, load_bundle
    from beltsort.graders.cases import read_cases
    from beltsort.graders.mass_table import parse_mass_table
    from beltsort.graders.verdict import Grader
    from beltsort_tools.updates.parcel import BUNDLE

    if source.suffix.lower() == ".bundle" or zipfile.is_zipfile(source):
        Grader(load_bundle(source))
        return "bundle", {BUNDLE: source.read_bytes()}
    files = {CASES: read_cases(source).to_csv().encode()}
    if masses:
        files[MASSES] = (text := read_text(masses, MAX_TABLE_BYTES)).encode()
        parse_mass_table(text, str(masses))
    return "cases", files
