"""The small JSON files that a box keeps."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from beltsort.errors import UserError
from beltsort.files.text import write_atomically

RECORD_FORMAT = 1


class DamagedError(UserError):
    """A stored file cannot be read."""


def write_record(path: Path, record: Mapping[str, Any], durable: bool = True) -> None:
    """An unchanged record is not written, so a full disk does not stop a start."""
    data = json.dumps({"format": RECORD_FORMAT, **record}).encode()
    if not path.is_file() or path.read_bytes() != data:
        write_atomically(path, data, durable)


def read_record(path: Path) -> dict[str, Any] | None:
    """None if there is no such file."""
    try:
        record = dict(json.loads(path.read_bytes()))
        if record.pop("format") > RECORD_FORMAT:
            raise UserError(f"{path}: comes from a newer beltsort. Upgrade beltsort.")
    except FileNotFoundError:
        return None
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise damaged(path, error) from None
    return record


def damaged(path: Path, error: Exception) -> DamagedError:
    return DamagedError(
        f"{path}: is damaged ({str(error).splitlines()[0]}). Restore a backup, or move it away."
    )
