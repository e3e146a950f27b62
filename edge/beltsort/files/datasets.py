"""Data sets: a folder per grade, or a CSV of files and grades."""

from dataclasses import dataclass
from pathlib import Path

from beltsort.errors import UserError
from beltsort.files.pictures import list_pictures
from beltsort.files.tables import MAX_TABLE_BYTES, Row, Table, parse_table
from beltsort.files.text import read_text
from beltsort.grades import normalise_grade

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


@dataclass(frozen=True)
class Sample:
    path: Path
    name: str
    """The file as the user wrote it."""
    grade: str | None = None
    item: str | None = None
    mass_g: float | None = None
    mm_per_px: float | None = None


def read_samples(path: Path) -> list[Sample]:
    """A picture, a folder of pictures or a CSV. Grades are None where nothing states them."""
    if path.is_dir():
        samples = [_sample_in_folder(picture, path) for picture in list_pictures(path)]
    elif path.suffix.lower() in _TABLE_SUFFIXES:
        table = parse_table(read_text(path, MAX_TABLE_BYTES), str(path), ["file"])
        samples = [_sample_in_table(row, table, path.parent) for row in table.rows]
    else:
        samples = [Sample(path, str(path))]
    if not samples:
        raise UserError(f"{path}: holds no pictures. Give JPEG, PNG, TIFF, BMP or WebP files.")
    return samples


def read_dataset(path: Path) -> list[Sample]:
    """Samples that all have a grade."""
    path.stat()
    samples = read_samples(path)
    for sample in samples:
        if sample.grade is None:
            raise UserError(
                f"{path}: {sample.name} has no grade. "
                "Put each picture in a folder named for its grade, or fill in the CSV's grade column."
            )
    return samples


def _sample_in_folder(picture: Path, root: Path) -> Sample:
    try:
        grade = normalise_grade("/".join(picture.parent.relative_to(root).parts))
    except ValueError:
        grade = None
    return Sample(picture, str(picture), grade)


def _sample_in_table(row: Row, table: Table, folder: Path) -> Sample:
    name = table.text(row, "file")
    path = folder / name.replace("\\", "/")
    if not path.is_file():
        raise table.error(row, "file", f"{path} does not exist. Paths start at the CSV's folder")
    return Sample(
        path=path,
        name=name,
        grade=table.grade(row) if row.cells.get("grade") else None,
        item=row.cells.get("item") or None,
        mass_g=table.positive(row, "mass_g"),
        mm_per_px=table.positive(row, "mm_per_px"),
    )
