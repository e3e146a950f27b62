"""The bundles that a box holds.

Bundle files are named for their content and never change. One small index says which is in use, so every
change takes effect in a single rename.
"""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from beltsort.box.folder import Box
from beltsort.errors import UserError
from beltsort.files.records import DamagedError, damaged, read_record, write_record
from beltsort.files.text import write_atomically
from beltsort.site.load import SiteFile

_KEPT_EDITIONS = 3
_Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


class Edition(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    version: int
    """The number of the update that brought it, or 0."""
    delivered: _Digest
    """The bundle as it came."""
    fitted: _Digest
    """That bundle with what this site taught."""
    pictures: str = ""
    """The digest of the labelled pictures that it was fitted to."""
    confusion: dict[str, dict[str, int]] = {}
    """For each label of those pictures: the verdicts that they got while unseen."""

    piles_g_per_m2: dict[str, float] = {}
    """From the piles that were weighed."""

    @property
    def label(self) -> str:
        return f"v{self.version}-{self.fitted[:8]}"


class Index(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    current: Edition
    earlier: list[Edition] = []
    """Where rollback leads, newest first."""
    fallback: Edition | None = None
    """While the current one is on trial: the last one that worked."""
    before_teaching: Edition | None = None
    """Where undoing leads, until the next change."""
    highest_version: int = 0
    """A rollback does not lower it, so a stick that was left in cannot undo one."""
    site_bundle: tuple[str, str] | None = None
    """The site file's `bundle` key and that file's digest, when it was taken in."""

    def switched_to(self, edition: Edition, version: int = 0) -> "Index":
        changes = {
            "current": edition,
            "earlier": [self.current, *self.earlier][:_KEPT_EDITIONS],
            "fallback": self.fallback or self.current,
            "before_teaching": None,
            "highest_version": max(self.highest_version, version),
        }
        return self.model_copy(update=changes)

    def taught(self, edition: Edition) -> "Index":
        changes = {
            "current": edition,
            "fallback": self.fallback or self.current,
            "before_teaching": self.current,
        }
        return self.model_copy(update=changes)

    def back_at(self, edition: Edition, version: int = 0) -> "Index":
        """What came after `edition` is forgotten."""
        origins = [(each.version, each.delivered) for each in self.earlier]
        origin = (edition.version, edition.delivered)
        earlier = self.earlier[origins.index(origin) + 1 :] if origin in origins else self.earlier
        highest = max(self.highest_version, version)
        changes = {"current": edition, "earlier": earlier, "fallback": None, "highest_version": highest}
        return self.model_copy(update=changes | {"before_teaching": None})

    def has_taken_in(self, site_file: SiteFile) -> bool:
        """False if the site file names a bundle that is new or has changed."""
        if (named := site_file.site.bundle) is None:
            return True
        name, digest = self.site_bundle or ("", "")
        # A restored box has the bundle on its shelf, and need not have the file.
        path = site_file.path.parent / named
        return digest_of(path.read_bytes()) == digest if path.is_file() else name == str(named)

    @property
    def digests(self) -> set[str]:
        editions = filter(None, [self.current, *self.earlier, self.fallback, self.before_teaching])
        return {digest for each in editions for digest in (each.delivered, each.fitted)}


def _read_index(path: Path) -> Index | None:
    try:
        return None if (record := read_record(path)) is None else Index.model_validate(record)
    except ValidationError as error:
        raise damaged(path, error) from None


class Shelf:
    def __init__(self, box: Box) -> None:
        self._box = box
        self.index_path = box.bundles / "index.json"
        self._spare_path = box.bundles / "spare-index.json"

    def path_of(self, digest: str) -> Path:
        return self._box.bundles / f"{digest}.bundle"

    def read(self) -> Index | None:
        """A damaged or lost index would forget the highest version, so its spare copy stands in."""
        try:
            return _read_index(self.index_path) or _read_index(self._spare_path)
        except DamagedError:
            if index := _read_index(self._spare_path):
                return index
            raise

    def change(self, make: Callable[[Index | None], Index], bundles: Iterable[bytes] = ()) -> Index:
        """Store the bundles, then the index that `make` derives from the one in force."""
        with self._box.lock("shelf", "another process is writing the bundles. Try again.", 60):
            index = make(self.read())
            for data in bundles:
                if not (path := self.path_of(digest_of(data))).is_file() or path.read_bytes() != data:
                    write_atomically(path, data)
            write_record(self.index_path, index.model_dump())
            write_record(self._spare_path, index.model_dump())
            kept = {self.index_path, self._spare_path, *map(self.path_of, index.digests)}
            for path in set(self._box.bundles.iterdir()) - kept:
                path.unlink()
        return index

    def replace(self, seen: Index, new: Callable[[Index], Index], bundles: Iterable[bytes] = ()) -> Index:
        """As `change`, provided that the bundle in use is still the one that the caller worked from."""

        def make(index: Index | None) -> Index:
            if index is None or index.current != seen.current:
                raise UserError("The bundle in use changed meanwhile. Try again.")
            return new(index)

        return self.change(make, bundles)
