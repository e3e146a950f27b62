"""Data sets: a folder per grade, or a CSV of files and grades."""

from dataclasses import dataclass
from pathlib import Path

from beltsort.errors import UserError
from beltsort.files.pictures import list_pictures
from beltsort.files.tables import MAX_TABLE_BYTES, Row, Table, parse_table
from beltsort.files.text import read_text
from beltsort.grades import normalise_grade

MISSING_HEIGHT = 65535
"""The level of a pixel that the depth camera could not measure."""
SAVED_MM_PER_LEVEL = 0.1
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
    depth: Path | None = None
    depth_mm_per_level: float = 1.0


def read_samples(path: Path) -> list[Sample]:
    """A picture, a folder of pictures or a CSV. Grades are None where nothing states them."""
    if path.is_dir():
        samples = [_sample_in_folder(picture, path) for picture in list_pictures(path)]
    elif path.suffix.lower() in _TABLE_SUFFIXES:
        table = parse_table(read_text(path, MAX_TABLE_BYTES), str(path), ["file"])
        samples = [_sample_in_table(row, table, path.parent) for row in table.rows]
    else:
        samples = [_loose_sample(path, None)]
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
    return _loose_sample(picture, grade)


def _loose_sample(picture: Path, grade: str | None) -> Sample:
    depth = saved_depth_of(picture)
    return Sample(
        picture,
        str(picture),
        grade,
        depth=depth if depth.is_file() else None,
        depth_mm_per_level=SAVED_MM_PER_LEVEL,
    )


def saved_depth_of(picture: Path) -> Path:
    """A hidden folder keeps height pictures from being read as items."""
    return picture.parent / ".depth" / picture.name


def _sample_in_table(row: Row, table: Table, folder: Path) -> Sample:
    def existing(column: str) -> Path:
        if not (path := folder / table.text(row, column).replace("\\", "/")).is_file():
            raise table.error(row, column, f"{path} does not exist. Paths start at the CSV's folder")
        return path

    return Sample(
        path=existing("file"),
        name=row.cells["file"],
        grade=table.grade(row) if row.cells.get("grade") else None,
        item=row.cells.get("item", "").lower() or None,
        mass_g=table.positive(row, "mass_g"),
        mm_per_px=table.positive(row, "mm_per_px"),
        depth=existing("depth") if row.cells.get("depth") else None,
        depth_mm_per_level=table.positive(row, "depth_mm_per_level") or 1.0,
    )
