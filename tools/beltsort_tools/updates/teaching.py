"""Adds labelled pictures to a box, or takes them away."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from beltsort.box.folder import Box
from beltsort.box.shelf import digest_of
from beltsort.errors import UserError
from beltsort.files.datasets import Sample, read_dataset
from beltsort.grades import is_kind_of, normalise_grade
from beltsort_tools.training.lessons import MAX_PICTURES
from beltsort_tools.updates.fitting import Progress
from beltsort_tools.updates.pictures import MOST_PER_GRADE, PictureStore, merged
from beltsort_tools.updates.updater import Updater


def teach_site(
    box: Box, dataset: Path | None, forget: Sequence[str], mm_per_px: float | None, progress: Progress
) -> list[str]:
    store = PictureStore(box)
    old = store.read()
    kept, given = _without(old, forget), read_dataset(dataset) if dataset else []
    newest = merged(
        [], [replace(each, name=str(each.path), mm_per_px=each.mm_per_px or mm_per_px) for each in given]
    )
    if len(kept) + len(newest) > MAX_PICTURES:
        raise UserError(
            f"{dataset}: would give the box over {MAX_PICTURES:,} pictures, the limit. Use fewer."
        )
    updater, batch, new = (
        Updater(box, progress),
        digest_of(str(dataset and dataset.resolve()).encode())[:6],
        [],
    )
    try:
        for done, sample in enumerate(newest):
            progress("Storing pictures", done + 1, len(newest))
            new.append(store.bring_in(sample, batch))
        samples = merged(kept, new)
        lines = updater.teach(samples)
    finally:
        store.commit(store.read())
    is_full = len(newest) < len(given) or len(samples) < len({each.name for each in (*kept, *new)})
    return [inventory(samples), *[f"Each grade keeps only its newest {MOST_PER_GRADE}."] * is_full, *lines]


def _without(samples: list[Sample], grades: Sequence[str]) -> list[Sample]:
    for name in grades:
        try:
            kept = [each for each in samples if not is_kind_of(str(each.grade), normalise_grade(name))]
        except ValueError:
            kept = samples
        if len(kept) == len(samples):
            raise UserError(f"--forget {name}: no picture has that grade. {inventory(samples)}")
        samples = kept
    return samples


def inventory(samples: Sequence[Sample]) -> str:
    counts = sorted(Counter(str(each.grade) for each in samples).items())
    return (
        f"The box holds these pictures: {', '.join(f'{grade} {count}' for grade, count in counts) or 'none'}."
    )
