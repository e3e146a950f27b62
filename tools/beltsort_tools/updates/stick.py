"""A USB stick that was plugged in: finds its orders, carries them out, and leaves a receipt."""

import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from beltsort.box.backup import write_backup
from beltsort.box.folder import Box
from beltsort.box.outcome import show_stick
from beltsort.box.shelf import Shelf
from beltsort.errors import UserError
from beltsort.files.text import drafting, write_atomically
from beltsort.health.support import write_support
from beltsort.led import Led
from beltsort.ledger.reading import daily_totals_csv
from beltsort_tools.reports.handover import write_recent_report
from beltsort_tools.updates.fitting import Progress
from beltsort_tools.updates.keys import MAX_KEY_BYTES, Keyring, fingerprint, parse_signing_key
from beltsort_tools.updates.orders import carry_out, describe, why_not_for
from beltsort_tools.updates.parcel import SUFFIX, Order, Parcel, unseal
from beltsort_tools.updates.receipt import Receipt

MOST_UPDATES = 100
_MOST_ENTRIES = 20_000
_DEPTH = 2
_SYSTEM_FOLDERS = ("system volume information", "$recycle.bin", "__macosx")


class Stick:
    def __init__(self, box: Box, folder: Path, progress: Progress) -> None:
        self._box, self._folder, self._progress = box, folder, progress
        self._keyring = Keyring(box)
        self._exposed: dict[str, str] = {}
        self.receipt = Receipt(box)

    def serve(self) -> None:
        box, receipt = self._box, self.receipt
        files = list(islice(_files_in(self._folder, _DEPTH), _MOST_ENTRIES))
        show_stick(box, Led.BUSY, os.getpid())
        with box.changing():
            is_signed = self._work_through(files)
            receipt.keep()
        self._leave_receipt(is_signed)
        show_stick(box, Led.REFUSED if receipt.refusals else Led.DONE, os.getpid())

    def _work_through(self, files: list[Path]) -> bool:
        """Whether anything on it was signed by a key that this box trusts."""
        updates = sorted(path for path in files if path.suffix.lower() == SUFFIX)
        if len(updates) > MOST_UPDATES:
            self.receipt.refused(
                f"The stick has {len(updates)} updates, and the limit is {MOST_UPDATES}. Delete old ones."
            )
            return False
        if not updates:
            loose = [self._name(path) for path in files if path.suffix.lower() in (".bundle", ".csv")][:3]
            cause = f"{', '.join(loose)}: is not signed" if loose else f"The stick has no {SUFFIX} file"
            self.receipt.refused(
                f"{cause}. Make one with beltsort pack, and put it in the stick's top folder."
            )
            return False
        self._exposed = self._signing_keys_among(files)
        # Only the orders are kept from this first reading, so that memory holds one update at a time.
        orders = [(parcel.order, path) for path in updates if (parcel := self._open(path))]
        ours = [order for order, _ in orders if order.is_for(self._box.name)]
        is_served = False
        for _, path in sorted(orders, key=lambda each: _turn_of(each[0])):
            if not (parcel := self._open(path)):
                continue
            if reason := why_not_for(self._box, parcel):
                is_news = not ours or self._is_only_stale(ours)
                (self.receipt.refused if is_news else self.receipt.skipped)(reason)
            elif parcel.order.kind != "request":
                carry_out(self._box, parcel, self.receipt, self._progress)
            elif parcel.order.version in self._keyring.revoked:
                self.receipt.refused(
                    f"{parcel.source}: request {parcel.order.version} was revoked. Pack a new one."
                )
            elif not is_served:
                is_served = True
                self._hand_over(parcel)
        return bool(orders)

    def _is_only_stale(self, ours: list[Order]) -> bool:
        """An old stick must not pass for a done one. One whose newest order was taken is merely left in."""
        index = Shelf(self._box).read()
        return index is not None and all(
            order.version < index.highest_version and order.kind != "request" for order in ours
        )

    def _open(self, path: Path) -> Parcel | None:
        try:
            with path.open("rb") as file:
                parcel = unseal(file, self._name(path), self._keyring.trusts)
        except (UserError, OSError) as error:
            self.receipt.refused(describe(error))
            return None
        if key_file := self._exposed.get(fingerprint(parcel.signer)):
            self.receipt.refused(
                f"{parcel.source}: its signing key is on this stick, as {key_file}. Whoever finds it "
                "can sign updates. Delete it, make a new key, and replace the old one on every box."
            )
            return None
        return parcel

    def _signing_keys_among(self, files: list[Path]) -> dict[str, str]:
        found = {}
        for path in files:
            with suppress(OSError):
                if path.stat().st_size < MAX_KEY_BYTES and (
                    key := parse_signing_key(path.read_text("ascii", "ignore"))
                ):
                    found[fingerprint(key.public_key())] = self._name(path)
        return found

    def _hand_over(self, parcel: Parcel) -> None:
        box, folder = self._box, self._folder / f"from-{self._box.file_name}"
        parts: dict[str, Callable[[Path], list[str] | None]] = {
            "report.html": lambda path: write_recent_report(box, path),
            "report.csv": lambda path: write_atomically(
                path, daily_totals_csv(box.ledger).encode("utf-8-sig")
            ),
            "support.zip": lambda path: write_support(box, path),
            "unknown-items.zip": self._pack_unknown,
            "backup.zip": lambda path: write_backup(box, path),
        }
        written = []
        for name, write in parts.items():
            try:
                if folder.is_symlink():
                    raise UserError("the folder is a link. Delete it.")
                left_out = write(folder / name)
                written += [f"{folder.name}/{name}", *(f"  Left out: {each}" for each in left_out or [])]
            except (UserError, OSError) as error:
                cause = error.strerror if isinstance(error, OSError) else error
                self.receipt.refused(f"{parcel.source}: {folder.name}/{name} was not written: {cause}")
        if written:
            self.receipt.done(f"{parcel.source}: request {parcel.order.version} for data.", written)

    def _pack_unknown(self, path: Path) -> None:
        with drafting(path) as file, zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
            for picture in sorted(self._box.unknown.rglob("*.png")):
                with suppress(FileNotFoundError):
                    archive.write(picture, picture.relative_to(self._box.unknown))

    def _leave_receipt(self, is_signed: bool) -> None:
        """A stick that shows no trusted signature learns nothing of the box, not even its name."""
        name = f"RECEIPT-{self._box.file_name}.TXT" if is_signed else "RECEIPT.TXT"
        try:
            self.receipt.add_to(self._folder / name, self._box.name if is_signed else None)
        except OSError as error:
            self.receipt.skipped(
                f"The receipt is only on the box, because the stick took none: {error.strerror}."
            )

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self._folder))


def _turn_of(order: Order) -> tuple[int, int]:
    """Revocations first and requests last. Between them, the lowest version first."""
    return {"revoke": 0, "request": 2}.get(order.kind, 1), order.version


def _files_in(folder: Path, depth: int) -> Iterator[Path]:
    """Without links, and without what macOS and Windows leave behind."""
    with os.scandir(folder) as listing:
        entries = [each for each in islice(listing, _MOST_ENTRIES) if not each.name.startswith(".")]
    yield from (Path(each.path) for each in entries if each.is_file(follow_symlinks=False))
    for each in entries:
        if depth and each.is_dir(follow_symlinks=False) and each.name.lower() not in _SYSTEM_FOLDERS:
            with suppress(OSError):
                yield from _files_in(Path(each.path), depth - 1)
