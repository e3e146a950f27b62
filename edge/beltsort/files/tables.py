"""CSV files as spreadsheets save them."""

import contextlib
import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from beltsort.errors import UserError
from beltsort.grades import normalise_grade

MAX_TABLE_BYTES = 64_000_000
_SEPARATORS = ",;\t|"
_MAX_TITLE_ROWS = 50
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", re.ASCII | re.IGNORECASE)
_GROUPED_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d*)?", re.ASCII)
_READS_TWO_WAYS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}", re.ASCII)
_GROUPING_SPACE = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))")
_FORMULA_STARTS = tuple("=+-@")


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]


@dataclass(frozen=True)
class Table:
    source: str
    columns: list[str]
    rows: list[Row]
    separator: str
    _decimal_marks: dict[str, set[str]] = field(default_factory=dict)

    def error(self, row: Row, column: str, problem: str) -> UserError:
        return UserError(f"{self.source}, line {row.line}, {column}: {problem}.")

    def format_row(self, cells: Mapping[str, object]) -> str:
        """A new line for this file, without its ending."""
        return format_table([cells.get(column, "") for column in self.columns], [], self.separator).rstrip(
            "\n"
        )

    def text(self, row: Row, column: str) -> str:
        if not row.cells.get(column):
            raise self.error(row, column, "is empty. Fill it in or delete the row")
        return row.cells[column]

    def grade(self, row: Row) -> str:
        try:
            return normalise_grade(self.text(row, "grade"))
        except ValueError as error:
            raise self.error(row, "grade", str(error)) from None

    def integers(self, column: str, lowest: int, highest: int) -> list[int]:
        with contextlib.suppress(KeyError, ValueError):
            plain = [int(row.cells[column]) for row in self.rows]
            if lowest <= min(plain) and max(plain) <= highest:
                return plain
        return [self._integer(row, column, lowest, highest) for row in self.rows]

    def _integer(self, row: Row, column: str, lowest: int, highest: int) -> int:
        text = self.text(row, column)
        fitting = [
            value
            for value in self._readings(row, column)
            if value.is_integer() and lowest <= value <= highest
        ]
        if not fitting:
            raise self.error(row, column, f"{text!r} is not a whole number from {lowest} to {highest}")
        return int(self._choose(row, column, fitting))

    def positive(self, row: Row, column: str) -> float | None:
        """The cell's number, or None for an empty cell."""
        if not row.cells.get(column):
            return None
        value = self._choose(row, column, self._readings(row, column))
        if value <= 0:
            raise self.error(row, column, f"{row.cells[column]!r} must be above 0. Correct it or empty it")
        return value

    def _readings(self, row: Row, column: str) -> list[float]:
        """What the cell may mean: first with a decimal mark, then with a thousands mark."""
        text = _GROUPING_SPACE.sub("", row.cells[column]).replace("\u2212", "-")
        readings = []
        if _PLAIN_NUMBER.fullmatch(text):
            readings.append(float(text.replace(",", ".")))
        if grouped := _GROUPED_NUMBER.fullmatch(text):
            readings.append(float(text.replace(grouped[1], "").replace(",", ".")))
        if not readings:
            raise self.error(
                row, column, f"{row.cells[column]!r} is not a number. Write digits, with no unit"
            )
        return readings

    def _choose(self, row: Row, column: str, readings: list[float]) -> float:
        if len(readings) == 1:
            return readings[0]
        text = row.cells[column]
        marks = self._decimal_marks_in(column) or ({"."} if self.separator == "," and "." in text else set())
        if len(marks) != 1:
            raise self.error(
                row,
                column,
                f"{text!r} could be {readings[0]:g} or {readings[1]:g}. "
                "Save numbers without a thousands mark, and not with exactly three decimals",
            )
        return readings[0] if next(iter(marks)) in text else readings[1]

    def _decimal_marks_in(self, column: str) -> set[str]:
        if column not in self._decimal_marks:
            cells = (row.cells.get(column, "") for row in self.rows)
            marks = (re.findall("[.,]", cell) for cell in cells if not _READS_TWO_WAYS.fullmatch(cell))
            self._decimal_marks[column] = {each[-1] for each in marks if each and each.count(each[-1]) == 1}
        return self._decimal_marks[column]


def parse_table(text: str, source: str, required: Sequence[str]) -> Table:
    """Find the header by its required columns, whatever the separator and whatever stands above it."""
    if not text.strip():
        raise UserError(f"{source}: is empty. It needs a header with {', '.join(required)}.")
    if "\0" in text:
        raise UserError(f"{source}: is not UTF-8 text. Save it as CSV UTF-8.")
    lines = io.StringIO(text, newline=None).readlines()
    try:
        header_index, separator, columns = _find_header(lines, source, required)
        reader = csv.reader(lines[header_index + 1 :], delimiter=separator, skipinitialspace=True)
        records = [(header_index + 1 + reader.line_num, record) for record in reader]
    except csv.Error as error:
        raise UserError(f"{source}: is not a CSV file ({error}). Look for an unclosed quote.") from None
    header = [cell.strip() for cell in next(csv.reader([lines[header_index]], delimiter=separator))]
    tidy = _unguard if "'" in text else str.strip
    rows = []
    for line, record in records:
        cells = list(map(tidy, record))
        if not any(cells) or cells == header:
            continue
        if any(cells[len(columns) :]):
            raise UserError(
                f"{source}, line {line}: has more cells than the header. "
                f"Put quotes around a value that holds {separator!r}."
            )
        rows.append(Row(line, dict(zip(columns, cells, strict=False))))
    return Table(source, columns, rows, separator)


def format_table(columns: Sequence[object], rows: Iterable[Sequence[object]], separator: str = ",") -> str:
    """CSV in which no text is a formula to a spreadsheet."""
    output = io.StringIO()
    writer = csv.writer(output, delimiter=separator, lineterminator="\n")
    for row in (columns, *rows):
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell for cell in row
        )
    return output.getvalue()


def _unguard(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


def _column_name(cell: str) -> str:
    """Mode R, mode-r and mode_r are one column. What follows a colon is a name, and stays as it is."""
    kind, colon, name = cell.strip().lower().partition(":")
    return re.sub(r"[\s_()-]+", "_", kind).strip("_") + colon + name


def _find_header(lines: list[str], source: str, required: Sequence[str]) -> tuple[int, str, list[str]]:
    fewest_missing = list(required)
    for index, line in enumerate(lines[:_MAX_TITLE_ROWS]):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            columns = [_column_name(cell) for cell in cells]
            missing = [column for column in required if column not in columns]
            if not missing:
                if twice := [column for column in columns if column and columns.count(column) > 1]:
                    raise UserError(f"{source}, line {index + 1}: has two columns {twice[0]}. Delete one.")
                return index, separator, columns
            fewest_missing = min(fewest_missing, missing, key=len)
    raise UserError(
        f"{source}: has no column {', '.join(fewest_missing)}. The header needs {', '.join(required)}."
    )
