"""The support file: what an engineer needs to find a fault from afar. It holds no keys."""

import base64
import json
import platform
import subprocess
import zipfile
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from beltsort.box.control import ask
from beltsort.box.folder import Box
from beltsort.errors import UserError
from beltsort.files.text import drafting
from beltsort.health.examine import examine
from beltsort.ledger.reading import daily_totals_csv, last_events, last_items

_ROWS = 5000


def write_support(box: Box, path: Path) -> list[str]:
    """Gives what could not be had. A broken box is when it is needed, so no part stops the others."""
    files = (box.site, box.calibration, box.status, box.claim, box.receipts, box.bundles / "index.json")
    parts: dict[str, Callable[[], str | bytes]] = {
        "health.txt": lambda: "\n".join(examine(box).lines()) + "\n",
        "versions.txt": _versions,
        "journal.txt": _journal,
        "camera.jpg": lambda: base64.b64decode(ask(box, "snapshot", 5)["jpeg"]),
        "events.jsonl": lambda: "".join(json.dumps(each) + "\n" for each in last_events(box.ledger, _ROWS)),
        "items.jsonl": lambda: "".join(json.dumps(each) + "\n" for each in last_items(box.ledger, _ROWS)),
        "totals.csv": lambda: daily_totals_csv(box.ledger),
        **{file.name: file.read_bytes for file in files if file.is_file()},
    }
    missing = []
    with drafting(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, gather in parts.items():
            try:
                data = gather()
            except (OSError, UserError, subprocess.SubprocessError) as error:
                missing.append(f"{name}: {error}")
            else:
                archive.writestr(name, data)
        archive.writestr("missing.txt", "".join(f"{each}\n" for each in missing))
    return missing


def _versions() -> str:
    packages = sorted({f"{each.name} {each.version}" for each in metadata.distributions()}, key=str.lower)
    return "\n".join([platform.platform(), f"Python {platform.python_version()}", *packages]) + "\n"


def _journal() -> bytes:
    command = ["journalctl", "--unit=beltsort*", f"--lines={_ROWS}", "--output=short-iso", "--no-pager"]
    if (done := subprocess.run(command, capture_output=True, timeout=60)).returncode:
        raise UserError(" ".join(done.stderr.decode(errors="replace").split()) or "the journal is empty")
    return done.stdout
