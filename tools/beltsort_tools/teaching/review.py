"""Revise and retain: a person labels the items that the box was unsure of, and a random sample for audits."""

import difflib
import random
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from beltsort.appliance.sampler import forget_item
from beltsort.box.folder import Box
from beltsort.errors import UserError
from beltsort.files.datasets import read_samples, saved_depth_of
from beltsort.files.records import read_record, write_record
from beltsort.files.tables import MAX_TABLE_BYTES, format_table, parse_table
from beltsort.files.text import read_text, write_atomically
from beltsort_tools.teaching.likeness import signatures
from beltsort_tools.teaching.proposal import Proposal, propose
from beltsort_tools.teaching.site import grade_named, inventory
from beltsort_tools.updates.fitting import Progress

_USUAL_GROUP, _MIN_GROUPS = 6, 4
_MISSPELT_ABOVE = 0.85
_AUDIT_COLUMNS = ("item", "utc_ms", "bundle", "grade", "label", "outlet", "mass_g", "weight")


@dataclass(frozen=True)
class Kept:
    item: int
    path: Path
    grade: str
    guess: str
    confidence: float


@dataclass(frozen=True)
class Group:
    number: int
    items: list[Kept]


class Review:
    """Labelled items move to a folder of their own, where the box's sampling cannot drop them."""

    def __init__(self, box: Box) -> None:
        self._box = box
        self._labels = box.labelled / "labels.json"

    def groups(self) -> list[Group]:
        """The doubtful items by likeness, the largest group first."""
        from scipy.cluster.hierarchy import fcluster, linkage

        kept, points = [], []
        # Labelling the doubtful ones among the random sample first would skew the audit.
        drawn = {each.item for each in _kept_in(self._box.audit)}
        for each in (each for each in _kept_in(self._box.unknown) if each.item not in drawn):
            with suppress(OSError, UserError):
                points.append(signatures([each.path])[0])
                kept.append(each)
        most = max(len(kept) // _USUAL_GROUP, _MIN_GROUPS)
        numbers = fcluster(linkage(points, "ward"), most, "maxclust") if len(kept) > 1 else [1] * len(kept)
        members = [
            [each for each, own in zip(kept, numbers, strict=True) if own == number]
            for number in set(numbers)
        ]
        return [
            Group(number, items) for number, items in enumerate(sorted(members, key=len, reverse=True), 1)
        ]

    def audit(self) -> list[Kept]:
        """In a random order, so that labelling only the first few is still fair."""
        return sorted(_kept_in(self._box.audit), key=lambda each: random.Random(each.item).random())

    def label(self, items: Iterable[int], grade: str) -> None:
        grade, box = grade_named(grade), self._box
        known = [*inventory(box), *self.labelled().values()]
        if grade not in known and (close := difflib.get_close_matches(grade, known, 1, _MISSPELT_ABOVE)):
            raise UserError(
                f"{grade!r} is no grade yet. Did you mean {close[0]}? If not, teach it from a pile first."
            )
        with box.prepare().lock("review", "someone else is labelling. Try again.", 10):
            found, labels = self._find(items), self.labelled()
            for item, paths in found.items():
                for source, copy in (
                    (paths[0], self._path_of(item)),
                    (saved_depth_of(paths[0]), saved_depth_of(self._path_of(item))),
                ):
                    if source.is_file() and source != copy:
                        write_atomically(copy, source.read_bytes())
            write_record(self._labels, {"labels": labels | dict.fromkeys(found, grade)})
            self._add_audits(found, grade)
            _forget(path for paths in found.values() for path in paths if path.parent != box.labelled)

    def dismiss(self, items: Iterable[int]) -> None:
        """Drop items without a label, or take a label back that is not taught yet."""
        with self._box.prepare().lock("review", "someone else is labelling. Try again.", 10):
            found = self._find(items)
            if (labels := self.labelled()).keys() & found.keys():
                write_record(
                    self._labels, {"labels": {item: labels[item] for item in labels.keys() - found.keys()}}
                )
                self._add_audits({item: [] for item in found}, None)
            _forget(path for paths in found.values() for path in paths)

    def labelled(self) -> dict[int, str]:
        return {
            int(item): grade for item, grade in (read_record(self._labels) or {}).get("labels", {}).items()
        }

    def propose(self, progress: Progress) -> Proposal:
        if not (labels := self.labelled()):
            raise UserError("No labels are waiting to be taught. Label some items first.")
        samples = [
            replace(read_samples(self._path_of(item))[0], grade=grade) for item, grade in labels.items()
        ]

        def retire() -> None:
            left = {item: grade for item, grade in self.labelled().items() if labels.get(item) != grade}
            write_record(self._labels, {"labels": left})
            _forget(self._path_of(item) for item in labels.keys() - left.keys())

        return propose(self._box, progress, samples, when_live=retire)

    def _path_of(self, item: int) -> Path:
        return self._box.labelled / f"{item:012}.png"

    def _find(self, items: Iterable[int]) -> dict[int, list[Path]]:
        folders, found = (self._box.unknown, self._box.audit, self._box.labelled), {}
        for item in items:
            found[item] = [path for folder in folders if (path := folder / f"{item:012}.png").is_file()]
            if not found[item]:
                raise UserError(f"Item {item} is not among those kept for review. List them again.")
        return found

    def _add_audits(self, found: dict[int, list[Path]], label: str | None) -> None:
        """A label that is given again replaces the earlier one, and None withdraws it."""
        path = self._box.audits
        table = (
            parse_table(read_text(path, MAX_TABLE_BYTES), str(path), _AUDIT_COLUMNS).rows
            if path.is_file()
            else []
        )
        rows: dict[str, dict[str, object]] = {row.cells["item"]: dict(row.cells) for row in table}
        for item in found:
            if facts := read_record(self._box.audit / f"{item:012}.json"):
                rows[str(item)] = {"item": item, **facts}
            if str(item) in rows:
                rows[str(item)]["label"] = label
        if rows:
            cells = [
                [row.get(name, "") for name in _AUDIT_COLUMNS] for row in rows.values() if row.get("label")
            ]
            write_atomically(path, format_table(_AUDIT_COLUMNS, cells).encode())


def _kept_in(folder: Path) -> list[Kept]:
    records = ((path, read_record(path)) for path in sorted(folder.glob("*.json")))
    return [
        Kept(int(path.stem), path.with_suffix(".png"), facts["grade"], facts["guess"], facts["confidence"])
        for path, facts in records
        if facts
    ]


def _forget(pictures: Iterable[Path]) -> None:
    for path in pictures:
        forget_item(path)
