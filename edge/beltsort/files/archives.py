"""ZIP files from other machines."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import BinaryIO

from beltsort.errors import UserError

_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, RuntimeError, ValueError, OverflowError)


@contextmanager
def open_archive(file: BinaryIO, source: str, what: str, limit_bytes: int) -> Iterator[zipfile.ZipFile]:
    """Refuses one that unpacks to too much, or that has a path which leads outside it."""
    try:
        with zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
            if sum(entry.file_size for entry in entries) > limit_bytes:
                raise UserError(f"{source}: unpacks to over {limit_bytes:,} bytes, the limit for {what}.")
            for entry in entries:
                path = PurePosixPath(entry.orig_filename.replace("\\", "/"))
                if path.is_absolute() or ".." in path.parts or ":" in "".join(path.parts[:1]):
                    raise UserError(
                        f"{source}: holds the path {entry.orig_filename!r}, which leads outside it."
                    )
                if entry.header_offset < 0 or entry.compress_type not in (
                    zipfile.ZIP_STORED,
                    zipfile.ZIP_DEFLATED,
                ):
                    raise zipfile.BadZipFile("an entry is malformed")
            yield archive
    except _DAMAGE as error:
        raise UserError(
            f"{source}: is not {what}, or is cut off or damaged ({error}). Copy it again."
        ) from None


def read_archive(file: BinaryIO, source: str, what: str, limit_bytes: int) -> dict[str, bytes]:
    with open_archive(file, source, what, limit_bytes) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
