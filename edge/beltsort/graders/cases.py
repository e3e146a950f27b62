"""The case base: a CSV that a spreadsheet can edit."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from beltsort.arrays import Array, Picture
from beltsort.cells.features import MAX_ENERGY, Cells, measure_region
from beltsort.errors import UserError
from beltsort.files.tables import MAX_TABLE_BYTES, format_table, parse_table
from beltsort.files.text import read_text, write_atomically
from beltsort.graders.case_index import ENERGY_LIMIT, MODE_LIMIT, CaseIndex
from beltsort.grades import normalise_grade
from beltsort.site.geometry import Box

MAX_CASES = 100_000
MAX_VOTE = 1_000_000
COLUMNS = ("grade", "mode_r", "energy_r", "mode_g", "energy_g", "mode_b", "energy_b")
_VOTE = "vote:"


@dataclass(frozen=True)
class Case:
    grade: str
    modes: tuple[int, ...]
    """Blue, green, red, as are the energies."""
    energies: tuple[int, ...]
    votes: dict[str, int] = field(default_factory=dict)
    """Fitted weights per grade. Empty for a case that a person enrolled."""

    @classmethod
    def from_cell(cls, grade: str, cell: Cells) -> "Case":
        return cls(grade, tuple(cell.modes.ravel().tolist()), tuple(cell.energies.ravel().tolist()))

    def cells(self) -> dict[str, object]:
        """The case as a row of the CSV."""
        features = [
            value for pair in zip(self.modes[::-1], self.energies[::-1], strict=True) for value in pair
        ]
        votes = {_VOTE + grade: vote for grade, vote in self.votes.items()}
        return {**dict(zip(COLUMNS, [self.grade, *features], strict=True)), **votes}


@dataclass(frozen=True)
class CaseBase:
    cases: Sequence[Case]

    @cached_property
    def modes(self) -> Array:
        return np.array([case.modes for case in self.cases], np.int32).reshape(-1, 3)

    @cached_property
    def energies(self) -> Array:
        return np.array([case.energies for case in self.cases], np.int32).reshape(-1, 3)

    @cached_property
    def index(self) -> CaseIndex:
        return CaseIndex(self.modes, self.energies)

    def to_csv(self) -> str:
        rows = [case.cells() for case in self.cases]
        columns = list(dict.fromkeys([*COLUMNS, *(column for row in rows for column in row)]))
        return format_table(columns, ([row.get(column, "") for column in columns] for row in rows))


def case_of_region(picture: Picture, region: Box, grade: str, source: str) -> Case:
    (x, y, width, height), (rows, columns) = region, picture.shape[:2]
    if min(x, y) < 0 or min(width, height) < 1 or x + width > columns or y + height > rows:
        raise UserError(
            f"{source}: the region {x},{y},{width},{height} is not inside its {columns}x{rows} pixels. "
            "Correct it."
        )
    return Case.from_cell(grade, measure_region(picture[y : y + height, x : x + width]))


def first_match(modes: Array, energies: Array, case: Case) -> int | None:
    """The first of these rows that already matches a case. Enrolment drops such a case."""
    near = (np.abs(modes - case.modes) <= MODE_LIMIT) & (np.abs(energies - case.energies) <= ENERGY_LIMIT)
    rows = np.flatnonzero(near.all(axis=1))
    return int(rows[0]) if len(rows) else None


def enrol_case(path: Path, case: Case) -> tuple[int, Case | None]:
    """Append a case to a file, unless an enrolled case matches it. Gives the row, and that earlier case.

    The file keeps its separator, its title and its other columns.
    """
    text = read_text(path, MAX_TABLE_BYTES) if path.exists() else CaseBase([]).to_csv()
    base = parse_cases(text, str(path))
    # Fitted rows cover nearly every common colour, and must not stop a person from adding a rule.
    rows = [row for row, each in enumerate(base.cases) if not each.votes]
    if (match := first_match(base.modes[rows], base.energies[rows], case)) is not None:
        return rows[match], base.cases[rows[match]]
    line = parse_table(text, str(path), COLUMNS).format_row(case.cells())
    ending = "\r\n" if "\r\n" in text else "\n"
    write_atomically(path, (text.rstrip("\r\n") + ending + line + ending).encode("utf-8-sig"))
    return len(base.cases), None


def read_cases(path: Path) -> CaseBase:
    if not (base := parse_cases(read_text(path, MAX_TABLE_BYTES), str(path))).cases:
        raise UserError(f"{path}: has a header and no cases. Add some with beltsort enrol.")
    return base


def parse_cases(text: str, source: str) -> CaseBase:
    table = parse_table(text, source, COLUMNS)
    if len(table.rows) > MAX_CASES:
        raise UserError(
            f"{source}: has {len(table.rows):,} cases, and the limit is {MAX_CASES:,}. Delete some."
        )
    try:
        voted = {
            each: normalise_grade(each[len(_VOTE) :]) for each in table.columns if each.startswith(_VOTE)
        }
    except ValueError as error:
        raise UserError(f"{source}: in a vote column's name, {error}.") from None
    modes = zip(*(table.integers(f"mode_{channel}", 0, 255) for channel in "bgr"), strict=True)
    energies = zip(*(table.integers(f"energy_{channel}", 0, MAX_ENERGY) for channel in "bgr"), strict=True)
    votes: list[dict[str, int]] = [{} for _ in table.rows]
    for column, grade in voted.items():
        places = [place for place, row in enumerate(table.rows) if row.cells.get(column)]
        filled = replace(table, rows=[table.rows[place] for place in places])
        for place, vote in zip(places, filled.integers(column, -MAX_VOTE, MAX_VOTE), strict=True):
            votes[place][grade] = vote
    return CaseBase(list(map(Case, map(table.grade, table.rows), modes, energies, votes)))
