"""Text files in, any file out."""

import os
from pathlib import Path

from beltsort.errors import UserError


def decode_text(data: bytes, source: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(
            f"{source}: is not UTF-8 text. Save it as UTF-8 (in a spreadsheet: CSV UTF-8)."
        ) from None


def read_text(path: Path, limit_bytes: int) -> str:
    with path.open("rb") as file:
        data = file.read(limit_bytes + 1)
    if len(data) > limit_bytes:
        raise UserError(
            f"{path}: is over the limit of {limit_bytes:,} bytes. Check that it is the right file."
        )
    return decode_text(data, str(path))


def write_atomically(path: Path, data: bytes) -> None:
    """Leave the old file or the new one, never a part of either."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
