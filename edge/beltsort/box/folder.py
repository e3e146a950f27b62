"""The state folder: where everything of one box lies."""

import fcntl
import os
import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from beltsort.errors import UserError
from beltsort.files.text import sync_folder, write_atomically

INSTALLED = Path("/var/lib/beltsort")


class BusyError(UserError):
    """Another process holds the lock."""


class Box:
    def __init__(self, root: Path) -> None:
        self.root = root = root.absolute()
        self.own_site = root / "site.toml"
        self.name_file = root / "name"
        self.armed = root / "armed.json"
        self.claim = root / "outputs.json"
        self.calibration = root / "calibration.json"
        self.last_update = root / "last-update.json"
        self.receipts = root / "receipts.txt"
        self.ledger = root / "ledger.sqlite"
        self.report_tables = root / "reports"
        self.bundles = root / "bundles"
        self.keys = root / "keys"
        self.pictures = root / "pictures"
        self.unknown = root / "unknown"
        self.audit = root / "audit"
        self.audits = root / "audits.csv"
        self.labelled = root / "labelled"
        self.pile = root / "pile"
        self.setup = root / "setup.json"
        self.recordings = root / "recordings"
        self.restoring = root / "restoring"
        self._site_pointer = root / "site-path"
        self.run = root / "run"
        """On an installed box this is in memory, so it works whatever ails the disk."""
        self.status = self.run / "status.json"
        self.control = self.run / "control.sock"
        self.stick_state = self.run / "stick.json"
        self.burst = self.run / "burst.npz"
        self.on_trial = self.run / "trial.json"

    @classmethod
    def find(cls, folder: Path | None, on_mock_pins: bool = False) -> "Box":
        """A trial on mock pins stays out of an installed box's ledger."""
        if folder is None and INSTALLED.is_dir() and not on_mock_pins:
            folder = INSTALLED
        folder = folder or Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "beltsort")
        if folder.exists() and not os.access(folder, os.R_OK | os.X_OK):
            raise UserError(f"{folder}: you may not read it. Join the group beltsort, or use sudo.")
        return cls(folder)

    def prepare(self) -> "Box":
        """Call before writing. The service and the people in its group share every file."""
        os.umask(0o002)
        self.run.resolve().mkdir(parents=True, exist_ok=True)
        return self

    @property
    def name(self) -> str:
        stated = self.name_file.read_text("utf-8", "replace").strip() if self.name_file.is_file() else ""
        return (stated or os.uname().nodename).lower()

    @property
    def file_name(self) -> str:
        """The name as every file system takes it."""
        return re.sub(r"[^a-z0-9]+", "-", self.name).strip("-")[:40] or "box"

    @property
    def site(self) -> Path:
        """The site file that `run` last used."""
        return Path(self._site_pointer.read_text("utf-8")) if self._site_pointer.is_file() else self.own_site

    def remember_site(self, path: Path) -> None:
        if path.resolve() == self.own_site.resolve():
            self._site_pointer.unlink(missing_ok=True)
        elif path.absolute() != self.site:
            write_atomically(self._site_pointer, str(path.absolute()).encode())

    def forget_arming(self) -> None:
        if self.armed.exists():
            self.armed.unlink(missing_ok=True)
            sync_folder(self.root)

    @contextmanager
    def lock(self, name: str, holder: str, patience_s: float) -> Iterator[None]:
        """`holder` says who would hold it, for the message if that lasts too long."""
        deadline_s = time.monotonic() + patience_s
        with (self.run / f"{name}.lock").open("a") as file:
            while True:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() >= deadline_s:
                        raise BusyError(f"{self.root}: {holder}") from None
                    time.sleep(0.05)
            yield

    def changing(self) -> AbstractContextManager[None]:
        """Updates, teaching, backups and restores take turns."""
        return self.lock("change", "an update, backup or teaching is still running. Try again later.", 1800)
