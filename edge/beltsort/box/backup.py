"""Moves a whole site to another box. The arming stays behind."""

import json
import os
import shutil
import zipfile
from contextlib import suppress
from itertools import count
from pathlib import Path

from beltsort.box.folder import Box
from beltsort.errors import UserError
from beltsort.files.archives import open_archive
from beltsort.files.text import drafting, sync_folder
from beltsort.ledger.reading import copy_ledger

BACKUP_FORMAT = 1
MAX_BACKUP_BYTES = 2_000_000_000_000
_MANIFEST = "backup.json"


def _parts(box: Box) -> list[Path]:
    """All that belongs to the site, but for the site file, the name and the ledger."""
    return [
        box.calibration,
        box.last_update,
        box.receipts,
        box.keys,
        box.bundles,
        box.pictures,
        box.unknown,
        box.audit,
        box.labelled,
        box.setup,
        box.report_tables,
        box.audits,
    ]


def write_backup(box: Box, path: Path) -> list[str]:
    """The caller holds `box.changing()`. Gives what had to be left out."""
    if not box.site.is_file():
        raise UserError(f"{box.site}: does not exist, so there is no site to back up. Check --state.")
    left_out = []
    with drafting(path) as file, zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
        archive.writestr(_MANIFEST, json.dumps({"format": BACKUP_FORMAT}))
        archive.writestr(box.name_file.name, box.name + "\n")
        archive.write(box.site, box.own_site.name)
        with box.lock("shelf", "another process is writing the bundles. Try again.", 60):
            for part in _parts(box):
                for each in sorted(part.rglob("*")) if part.is_dir() else [part]:
                    # The service may drop an old picture of an unknown item at any moment.
                    with suppress(FileNotFoundError):
                        if each.is_file() and each.suffix != ".draft":
                            archive.write(each, each.relative_to(box.root))
        if box.ledger.is_file():
            shutil.rmtree(scratch := box.root / ".backup", ignore_errors=True)
            scratch.mkdir()
            try:
                copy_ledger(box.ledger, copy := scratch / box.ledger.name)
                archive.write(copy, box.ledger.name, zipfile.ZIP_DEFLATED, compresslevel=1)
            except UserError as error:
                left_out.append(str(error))
            finally:
                shutil.rmtree(scratch)
    return left_out


def stage_restore(box: Box, path: Path) -> None:
    """Unpack a backup beside the site that it will replace. The caller holds `box.changing()`."""
    if box.armed.exists():
        raise UserError("This box is armed. Run beltsort disarm first.")
    if box.restoring.exists():
        raise UserError(
            f"{box.restoring}: an earlier restore is not finished. Start the sorter to finish it."
        )
    known = {each.name for each in (*_parts(box), box.own_site, box.name_file, box.ledger)}
    shutil.rmtree(draft := box.root / ".restoring", ignore_errors=True)
    try:
        with path.open("rb") as file, open_archive(file, str(path), "a backup", MAX_BACKUP_BYTES) as archive:
            names = set(archive.namelist())
            if not {_MANIFEST, box.own_site.name} <= names:
                raise UserError(f"{path}: is not a backup. Make one with beltsort backup.")
            if json.loads(archive.read(_MANIFEST)) != {"format": BACKUP_FORMAT}:
                raise UserError(f"{path}: comes from a newer beltsort. Upgrade beltsort.")
            names.remove(_MANIFEST)
            if strays := sorted(name for name in names if name.partition("/")[0] not in known):
                raise UserError(f"{path}: holds {strays[0]!r}, which no backup does. Make it again.")
            if sum(entry.file_size for entry in archive.infolist()) > shutil.disk_usage(box.root).free:
                raise UserError(f"{path}: does not fit on this box's disk. Use a larger card.")
            archive.extractall(draft / "new", names)
        os.sync()
        draft.rename(box.restoring)
        sync_folder(box.root)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def finish_restore(box: Box) -> bool:
    """Swap in a staged backup while no loop runs. After a power cut it takes up where it stopped."""
    if not box.restoring.is_dir():
        return False
    new, old, moving_in = (box.restoring / name for name in ("new", "old", "moving-in"))
    if new.is_dir():
        old.mkdir(exist_ok=True)
        box.armed.unlink(missing_ok=True)
        ledger = [Path(f"{box.ledger}{ending}") for ending in ("", "-wal", "-shm")]
        for part in (*_parts(box), box.own_site, box.name_file, *ledger):
            if part.exists():
                part.rename(old / part.name)
        os.sync()
        new.rename(moving_in)
    for part in list(moving_in.glob("*")):
        part.rename(box.root / part.name)
    box.remember_site(box.own_site)
    if any(old.glob("*")):
        old.rename(next(each for n in count(1) if not (each := box.root / f"replaced-{n}").exists()))
    os.sync()
    shutil.rmtree(box.restoring)
    return True
