"""The site's labelled pictures: its lasting asset. The folder is a data set that `finetune` can read."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from beltsort.box.folder import Box
from beltsort.box.shelf import digest_of
from beltsort.files.datasets import SAVED_MM_PER_LEVEL, Sample, read_samples, saved_depth_of
from beltsort.files.tables import format_table
from beltsort.files.text import write_atomically
from beltsort.graders.subject import Subject

MOST_PER_GRADE = 300
_COLUMNS = ("file", "grade", "item", "mass_g", "depth", "depth_mm_per_level")


def digest_of_pictures(samples: Sequence[Sample]) -> str:
    facts = [(each.name, each.grade, each.item, each.mass_g) for each in samples]
    return digest_of(repr(facts).encode()) if samples else ""


class PictureStore:
    """Files are named for their content, and only `labels.csv` says which count."""

    def __init__(self, box: Box) -> None:
        self._folder = box.pictures
        self.labels = box.pictures / "labels.csv"
        self._earlier = box.pictures / "before.csv"

    def read(self) -> list[Sample]:
        return read_samples(self.labels) if self.labels.is_file() else []

    def read_earlier(self) -> list[Sample]:
        """As they were before the last commit."""
        return read_samples(self._earlier) if self._earlier.is_file() else []

    def bring_in(self, sample: Sample) -> Sample:
        """Copy a picture in. It does not count until it is committed."""
        subject = Subject.read(sample)
        content = hashlib.sha256(repr((subject.picture.shape, subject.mm_per_px)).encode())
        for array in (subject.picture, subject.mask, subject.heights_mm):
            content.update(b"" if array is None else array.tobytes())
        path = self._folder / f"{content.hexdigest()[:20]}.png"
        depth = subject.write(path)
        item = sample.item or path.stem
        return Sample(path, path.name, sample.grade, item, sample.mass_g, None, depth, SAVED_MM_PER_LEVEL)

    def commit(self, samples: Sequence[Sample]) -> None:
        """Also deletes the files that neither count nor are needed for an undo."""
        earlier = self.read()
        self._write(self._earlier, earlier)
        self._write(self.labels, samples)
        for path in set(self._folder.glob("*.png")) - {each.path for each in (*earlier, *samples)}:
            saved_depth_of(path).unlink(missing_ok=True)
            path.unlink()

    def _write(self, path: Path, samples: Sequence[Sample]) -> None:
        rows = [
            (each.name, each.grade, each.item, each.mass_g and f"{each.mass_g:.4f}", *self._depth_cells(each))
            for each in samples
        ]
        if rows:
            write_atomically(path, format_table(_COLUMNS, rows).encode())
        else:
            path.unlink(missing_ok=True)

    def _depth_cells(self, sample: Sample) -> tuple[Path | str, float | str]:
        return (sample.depth.relative_to(self._folder), SAVED_MM_PER_LEVEL) if sample.depth else ("", "")


def merged(old: Sequence[Sample], new: Sequence[Sample]) -> list[Sample]:
    """A picture that comes again takes its new label, and each grade keeps its newest."""
    fresh = {each.name: each for each in new}
    counts: Counter[str | None] = Counter()
    kept = []
    for sample in reversed([*(each for each in old if each.name not in fresh), *fresh.values()]):
        counts[sample.grade] += 1
        if counts[sample.grade] <= MOST_PER_GRADE:
            kept.append(replace(sample, mass_g=sample.mass_g and round(sample.mass_g, 4)))
    return kept[::-1]
