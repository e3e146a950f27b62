"""The tables that a site edits: buyers' limits, prices, shifts, and what is known of each bank."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from beltsort.box.folder import Box
from beltsort.errors import UserError
from beltsort.files.tables import Row, Table, format_table, parse_table
from beltsort.files.text import folded, read_text, write_atomically
from beltsort.grades import UNKNOWN, normalise_grade
from beltsort_tools.reports.shifts import DAY_MIN, Shift, parse_weekdays
from beltsort_tools.reports.times import parse_minutes

TABLES_FORMAT = 1
_MOST_BYTES = 1_000_000
_Parsed = TypeVar("_Parsed")


@dataclass(frozen=True)
class Limit:
    """It counts `grades`, or all but `all_but`. With neither, it counts whatever is routed elsewhere."""

    outlet: str
    name: str
    grades: list[str]
    all_but: list[str]
    most: float


@dataclass(frozen=True)
class Prices:
    per_tonne: dict[str, float]
    currency: str


@dataclass(frozen=True)
class BankFacts:
    nozzle_l_per_min: float | None = None
    hit_share: float | None = None
    carried_share: float | None = None


@dataclass(frozen=True)
class Settings:
    limits: list[Limit]
    prices: Prices
    shifts: list[Shift]
    banks: dict[str, BankFacts]


def fold(name: str) -> str:
    """As the site file spells an outlet."""
    return unicodedata.normalize("NFC", folded(name))


def _limits(table: Table) -> list[Limit]:
    limits = []
    for row, most in zip(table.rows, _numbers(table, "max_percent", 0, 100, "%"), strict=True):
        grades, all_but = (_cell(table, row, column, _grades) for column in ("grades", "all_but"))
        if grades and all_but:
            raise table.error(row, "all_but", "is filled in, and so is grades. Empty one of them")
        if most is None:
            raise table.error(row, "max_percent", "is empty. Fill it in or delete the row")
        name = " ".join(row.cells.get("limit", "").split()) or ", ".join(grades)
        name = name or (f"not {', '.join(all_but)}" if all_but else "unwanted in all")
        limits.append(Limit(fold(table.text(row, "outlet")), name, grades, all_but, most / 100))
    return limits


def _prices(table: Table) -> Prices:
    signs: dict[str, Row] = {}
    for row in table.rows:
        typed = row.cells.get("currency") or "".join(
            re.findall("[$€£¥]", row.cells.get("price_per_tonne", ""))
        )
        signs.setdefault(fold(typed).upper(), row)
    if len(used := [sign for sign in signs if sign]) > 1:
        raise table.error(signs[used[1]], "currency", f"is {used[1]}, but {used[0]} above. Use one currency")
    prices = zip(_outlets(table), _numbers(table, "price_per_tonne", -1e9, 1e9, "$€£¥"), strict=True)
    return Prices({outlet: price for outlet, price in prices if price is not None}, "".join(used))


def _shifts(table: Table) -> list[Shift]:
    shifts: list[Shift] = []
    for row in table.rows:
        start, end = (_cell(table, row, column, parse_minutes) for column in ("start", "end"))
        days = _cell(table, row, "days", parse_weekdays)
        shift = Shift(fold(table.text(row, "shift")), start, (end - start) % DAY_MIN or DAY_MIN, days)
        for other in shifts:
            if other.quarters & shift.quarters:
                raise table.error(
                    row, "start", f"overlaps {other.name}, so items would count twice. Move one"
                )
            if other.name == shift.name and other.weekdays & days:
                raise table.error(row, "shift", f"{shift.name} starts twice on one day. Rename one")
        shifts.append(shift)
    return shifts


def _banks(table: Table) -> dict[str, BankFacts]:
    flows = _numbers(table, "nozzle_l_per_min", 0, 100_000)
    hits, carried = _numbers(table, "hit_percent", 10, 100, "%"), _numbers(table, "carry_percent", 0, 50, "%")
    return {
        outlet: BankFacts(flow, hit and hit / 100, carry and carry / 100)
        for outlet, flow, hit, carry in zip(_outlets(table), flows, hits, carried, strict=True)
    }


@dataclass(frozen=True)
class TableFile:
    title: str
    help: str
    columns: tuple[str, ...]
    required: tuple[str, ...]
    example: tuple[tuple[str, ...], ...]
    parse: Callable[[Table], Any]


TABLES = {
    "limits": TableFile(
        "Buyers' limits",
        "By mass. A limit counts the grades that it lists, or all but those under all_but. "
        "With neither, it counts whatever belongs in another outlet.",
        ("outlet", "limit", "grades", "all_but", "max_percent"),
        ("outlet", "max_percent"),
        (
            ("white paper", "non-paper", "", "paper, cardboard", "0.5"),
            ("white paper", "unwanted in all", "", "", "2.5"),
        ),
        _limits,
    ),
    "prices": TableFile(
        "Prices",
        "What a tonne from each outlet fetches. A negative price is a cost of disposal.",
        ("outlet", "price_per_tonne", "currency"),
        ("outlet", "price_per_tonne"),
        (("white paper", "210", "EUR"), ("containers", "-45", "EUR")),
        _prices,
    ),
    "shifts": TableFile(
        "Shifts",
        "Local times on the quarter hour. A shift belongs to the day on which it starts.",
        ("shift", "start", "end", "days"),
        ("shift", "start", "end"),
        (
            ("early", "06:00", "14:00", ""),
            ("late", "14:00", "22:00", ""),
            ("night", "22:00", "06:00", "mon-fri"),
        ),
        _shifts,
    ),
    "banks": TableFile(
        "Banks",
        "All optional: one open nozzle's flow of free air, and of 100 shots that you watched, "
        "how many moved their item and how many took a neighbour along.",
        ("outlet", "nozzle_l_per_min", "hit_percent", "carry_percent"),
        ("outlet",),
        (("white paper", "180", "98.5", "0.2"),),
        _banks,
    ),
}


def path_of(box: Box, name: str) -> Path:
    return box.report_tables / f"{name}.csv"


def read_settings(box: Box) -> Settings:
    return Settings(**{name: each.parse(_stored(box, name)) for name, each in TABLES.items()})


def read_cells(box: Box, name: str, path: Path | None = None) -> list[dict[str, str]]:
    """The box's own table as it stands, or the checked one in another file."""
    table = _read(path, name) if path else _stored(box, name)
    if path:
        TABLES[name].parse(table)
    return [{column: row.cells.get(column, "") for column in TABLES[name].columns} for row in table.rows]


def as_text(name: str, rows: Iterable[Iterable[str]]) -> str:
    return f"beltsort {name} format {TABLES_FORMAT}\n" + format_table(TABLES[name].columns, map(list, rows))


def save_cells(box: Box, name: str, rows: Iterable[Mapping[str, str]]) -> None:
    file = TABLES[name]
    typed = [
        Row(number, {column: " ".join(row.get(column, "").split()) for column in file.columns})
        for number, row in enumerate(rows, 1)
    ]
    table = Table(file.title, list(file.columns), [row for row in typed if any(row.cells.values())], ",")
    file.parse(table)
    text = as_text(name, (row.cells.values() for row in table.rows))
    if len(text.encode()) > _MOST_BYTES // 2:
        raise UserError(f"{file.title}: is too long. Delete rows.")
    file.parse(parse_table(text, file.title, file.required))
    write_atomically(path_of(box.prepare(), name), text.encode("utf-8-sig"))


def _stored(box: Box, name: str) -> Table:
    return _read(path, name) if (path := path_of(box, name)).exists() else Table(str(path), [], [], ",")


def _read(path: Path, name: str) -> Table:
    text, file = read_text(path, _MOST_BYTES), TABLES[name]
    if (stated := re.match(r'"?beltsort \w+ format (\d{1,9})', text)) and int(stated[1]) > TABLES_FORMAT:
        raise UserError(f"{path}: comes from a newer beltsort. Upgrade beltsort.")
    table = parse_table(text, str(path), file.required)
    # Otherwise a misspelt all_but or days would quietly change what a row means.
    strangers = [column for column in table.columns if column and column not in file.columns]
    if strangers and (lacking := [column for column in file.columns if column not in table.columns]):
        raise UserError(
            f"{path}: has a column {strangers[0]}, and none named {lacking[0]}. Rename it, or add one."
        )
    return table


def _cell(table: Table, row: Row, column: str, parse: Callable[[str], _Parsed]) -> _Parsed:
    try:
        return parse(row.cells.get(column, ""))
    except ValueError as error:
        raise table.error(row, column, str(error)) from None


def _grades(text: str) -> list[str]:
    names = filter(None, map(fold, re.split("[,;]", text)))
    return [name if name == UNKNOWN else normalise_grade(name) for name in names]


def _outlets(table: Table) -> list[str]:
    outlets: list[str] = []
    for row in table.rows:
        if (outlet := fold(table.text(row, "outlet"))) in outlets:
            raise table.error(row, "outlet", f"{outlet} has a row already. Delete one")
        outlets.append(outlet)
    return outlets


def _numbers(table: Table, column: str, lowest: float, highest: float, signs: str = "") -> list[float | None]:
    """A column that may hold nought, a minus, and one of these signs."""
    typed = [row.cells.get(column, "").replace("\u2212", "-") for row in table.rows]
    bare = [text.translate(dict.fromkeys(map(ord, signs))).strip() for text in typed]
    sizes = [re.sub(r"^-\s*(?=[\d.,])|^\((.+)\)$", r"\1", text).strip() for text in bare]
    rows = [Row(row.line, {column: size}) for row, size in zip(table.rows, sizes, strict=True)]
    plain, numbers = Table(table.source, [column], rows, table.separator), []
    for row, text, size in zip(rows, bare, sizes, strict=True):
        number = 0.0 if re.fullmatch(r"0+([.,]0*)?", size) else plain.positive(row, column)
        number = -number if number and size != text else number
        if number is not None and not lowest <= number <= highest:
            raise table.error(row, column, f"{text!r} is not from {lowest:g} to {highest:g}. Correct it")
        numbers.append(number)
    return numbers
