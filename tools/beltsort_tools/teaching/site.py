"""All that a site has taught: adding a data set, forgetting, undoing, enrolling a case and exporting."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from beltsort.box.folder import Box
from beltsort.box.shelf import digest_of
from beltsort.errors import UserError
from beltsort.files.datasets import Sample, read_dataset
from beltsort.files.pictures import read_picture
from beltsort.graders.cases import case_of_region
from beltsort.grades import is_kind_of, normalise_grade
from beltsort.site.geometry import Box as Region
from beltsort_tools.teaching.proposal import Proposal, propose
from beltsort_tools.updates.fitting import Progress
from beltsort_tools.updates.pictures import PictureStore
from beltsort_tools.updates.updater import Updater


def grade_named(name: str) -> str:
    try:
        return normalise_grade(name)
    except ValueError as error:
        raise UserError(f"{error}.") from None


def propose_dataset(
    box: Box, dataset: Path | None, forget: Sequence[str], mm_per_px: float | None, progress: Progress
) -> Proposal:
    # Item names mean something only within their own data set.
    batch = digest_of(str(dataset and dataset.resolve()).encode())[:6]
    fresh = [
        replace(
            each,
            name=str(each.path),
            item=each.item and f"{batch}/{each.item}",
            mm_per_px=each.mm_per_px or mm_per_px,
        )
        for each in (read_dataset(dataset) if dataset else [])
    ]
    return propose(box, progress, fresh, partial(_without, grades=forget))


def undo_teaching(box: Box, progress: Progress) -> list[str]:
    with box.prepare().changing():
        return Updater(box, progress).undo_teaching()


def enrol_region(box: Box, picture: Path, region: Region, grade: str, progress: Progress) -> list[str]:
    """The CBR paper's enrolment: a plain region becomes a case that outranks the other graders."""
    case = case_of_region(read_picture(picture)[0], region, grade_named(grade), picture.name)
    with box.prepare().changing():
        return Updater(box, progress).enrol(case)


def inventory(box: Box) -> dict[str, int]:
    return _counts(PictureStore(box).read())


def export_pictures(box: Box, folder: Path) -> Path:
    """Gives the data set's CSV file."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder}: is not an empty folder. Give a new one.")
    with box.prepare().changing():
        if not (samples := (store := PictureStore(box)).read()):
            raise UserError("Nothing has been taught on this box yet. Teach a grade first.")
        for path in (store.labels, *(file for each in samples for file in (each.path, each.depth) if file)):
            (copy := folder / path.relative_to(box.pictures)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
    return folder / store.labels.name


def _without(samples: list[Sample], grades: Sequence[str]) -> list[Sample]:
    for name in map(grade_named, grades):
        kept = [each for each in samples if not is_kind_of(str(each.grade), name)]
        if len(kept) == len(samples):
            raise UserError(
                f"No picture has the grade {name!r}. The box holds: {', '.join(_counts(samples)) or 'none'}."
            )
        samples = kept
    return samples


def _counts(samples: Sequence[Sample]) -> dict[str, int]:
    return dict(sorted(Counter(str(each.grade) for each in samples).items()))
