"""beltsort lot, report and report-table"""

import os
import pwd
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from beltsort.box.folder import Box
from beltsort.cli.options import AsJson, State, within
from beltsort.cli.output import print_json, require_writable
from beltsort.errors import UserError
from beltsort.files.text import write_atomically

if TYPE_CHECKING:
    from beltsort.ledger.lots import Lot

lot = typer.Typer(help="Start, close, list and correct lots: one bale or bin each.", no_args_is_help=True)
_Outlet = Annotated[str, typer.Argument(help="A bank's name, or the rest outlet's.")]
_Sure = Annotated[bool, typer.Option("--sure", help="Take a weight that the box finds implausible.")]


class TableName(StrEnum):
    LIMITS = "limits"
    PRICES = "prices"
    SHIFTS = "shifts"
    BANKS = "banks"


def _text(help_text: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=help_text, metavar=metavar, show_default=False)


@lot.command()
def start(
    outlet: _Outlet,
    name: Annotated[str, _text("Your own name for it, such as the bale's tag.", "TEXT")] = "",
    state: State = None,
    as_json: AsJson = False,
) -> None:
    """Count what ends in an outlet from now on."""
    from beltsort_tools.reports.lots import start_lot

    started = start_lot(Box.find(state), outlet, name)
    _tell(started, as_json, f"{started.title} is open at {started.outlet}.")


@lot.command()
def close(
    outlet: _Outlet,
    weight: Annotated[str, _text("What the scale says, without the tare.", "KG")] = "",
    sure: _Sure = False,
    state: State = None,
    as_json: AsJson = False,
) -> None:
    """End the lot that is open at an outlet."""
    from beltsort_tools.reports.lots import close_lot, counted_kg
    from beltsort_tools.reports.words import amount

    box = Box.find(state)
    closed = _querying(lambda is_sure: close_lot(box, outlet, weight, is_sure), sure)
    counted = f"The box counted about {amount(counted_kg(box, closed))} kg"
    _tell(closed, as_json, f"{closed.title} is closed. {counted}. See beltsort report --lot {closed.number}")


@lot.command("list")
def list_(
    last: Annotated[int, within(1, 1_000_000, "How many of the newest to list, besides the open ones.")] = 20,
    state: State = None,
    as_json: AsJson = False,
) -> None:
    """List the lots, oldest first."""
    from beltsort_tools.reports.lots import list_lots, lot_line
    from beltsort_tools.reports.sheets import lots_sheet
    from beltsort_tools.reports.terminal import print_sheets

    lots = [each for index, each in enumerate(list_lots(Box.find(state))) if index < last or each.is_open][
        ::-1
    ]
    if as_json:
        for each in lots:
            _tell(each, as_json, "")
    elif lots:
        print_sheets([lots_sheet(list(map(lot_line, lots)))])
    else:
        print("There are no lots yet. Start one with beltsort lot start OUTLET.")


@lot.command()
def correct(
    lot: Annotated[str, typer.Argument(help="Its number or name.")],
    reason: Annotated[str, _text("Why. It goes on the lot's report.", "TEXT")],
    weight: Annotated[str | None, _text("The right weight, or none.", "KG")] = None,
    name: Annotated[str | None, _text("The right name.", "TEXT")] = None,
    outlet: Annotated[str | None, _text("The right outlet.", "NAME")] = None,
    started: Annotated[str | None, _text("When it really began, on a quarter hour.", "TIME")] = None,
    closed: Annotated[str | None, _text("When it really ended, or none to reopen it.", "TIME")] = None,
    void: Annotated[bool | None, typer.Option("--void/--unvoid", help="Strike it out, or undo that.")] = None,
    by: Annotated[str, _text("Who corrects it. Default: your login.", "NAME")] = "",
    sure: _Sure = False,
    state: State = None,
    as_json: AsJson = False,
) -> None:
    """Correct a lot. The old value stays in its log."""
    from beltsort_tools.reports.lots import correct_lot, correction_lines
    from beltsort_tools.reports.sheets import corrections_sheet
    from beltsort_tools.reports.terminal import print_sheets

    def attempt(is_sure: bool) -> "Lot":
        return correct_lot(
            Box.find(state), lot, reason, by or _login(),
            name=name, weight=weight, outlet=outlet, started=started, closed=closed, void=void, sure=is_sure,
        )  # fmt: skip

    corrected = _querying(attempt, sure)
    _tell(corrected, as_json, f"{corrected.title} is corrected.\n")
    if not as_json:
        print_sheets([corrections_sheet(correction_lines(corrected))])


def report(
    lot: Annotated[str, _text("A lot's number or name, or an outlet for its newest lot.", "LOT")] = "",
    shift: Annotated[str, _text("A shift: the last one, or the one that started on --day.", "NAME")] = "",
    day: Annotated[str, _text("Such as 2027-01-31, 31 Jan, yesterday or last week.", "DATE")] = "",
    since: Annotated[str, _text("A range's first day, or day and time.", "DATE", "--from")] = "",
    until: Annotated[str, _text("Its last day. Default: today.", "DATE", "--to")] = "",
    thresholds: Annotated[
        bool, typer.Option("--thresholds", help="Also try other confidence thresholds.")
    ] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, one figure a row.")] = False,
    as_json: AsJson = False,
    out: Annotated[Path | None, _text("Write a printable .html page, a .csv or a .json.", "FILE")] = None,
    state: State = None,
) -> None:
    """Report mass, purity, recovery and value for a lot, a shift or some days. Default: today."""
    from beltsort_tools.reports import exports
    from beltsort_tools.reports.build import build_report
    from beltsort_tools.reports.spans import choose_span

    if as_csv + as_json + bool(out) > 1:
        raise UserError("Give only one of --csv, --json and --out.")
    if out and out.suffix.lower() not in (".html", ".htm", ".csv", ".json"):
        raise UserError(f"{out}: its ending says what to write. End it in .html, .csv or .json.")
    if out:
        require_writable(out)
    box = Box.find(state)
    made = build_report(box, choose_span(box, lot, shift, day, since, until))
    kind = out.suffix.lower() if out else ".csv" if as_csv else ".json" if as_json else ""
    if not kind:
        from beltsort_tools.reports.terminal import print_report

        print_report(made, thresholds)
        return
    if kind.startswith(".htm"):
        from beltsort_tools.reports.page import as_page

        text = as_page(made)
    else:
        text = exports.as_csv(made) if kind == ".csv" else exports.as_json(made) + "\n"
    if out:
        write_atomically(out, text.encode("utf-8-sig" if kind == ".csv" else "utf-8"))
        print(f"Wrote {out}.", file=sys.stderr)
    else:
        print(text, end="")


def report_table(
    table: TableName,
    file: Annotated[Path | None, typer.Argument(help="A CSV file that replaces it, once checked.")] = None,
    example: Annotated[bool, typer.Option("--example", help="Print an example instead.")] = False,
    state: State = None,
) -> None:
    """Print or replace the buyers' limits, the prices, the shifts, or the banks' air and hit rate."""
    from beltsort_tools.reports.settings import TABLES, as_text, path_of, read_cells, save_cells

    box = Box.find(state)
    if example and file:
        raise UserError("Give a file or --example, not both.")
    if example:
        print(as_text(table, TABLES[table].example), end="")
        return
    rows = read_cells(box, table, file)
    if file:
        save_cells(box, table, rows)
        print(f"Saved as {path_of(box, table)}.", file=sys.stderr)
    elif not rows:
        print(f"It is empty. {TABLES[table].help} See --example.", file=sys.stderr)
    print(as_text(table, (row.values() for row in rows)), end="")


def _querying(attempt: Callable[[bool], "Lot"], sure: bool) -> "Lot":
    from beltsort_tools.reports.lots import ImplausibleWeightError

    try:
        return attempt(sure)
    except ImplausibleWeightError as doubt:
        if sys.stdin.isatty() and typer.confirm(f"{doubt}\nIs the weight right?", err=True):
            return attempt(True)
        raise UserError(f"{doubt} Nothing was changed. If the weight is right, add --sure.") from None


def _tell(lot: "Lot", as_json: bool, words: str) -> None:
    from beltsort_tools.reports.lots import correction_lines, lot_line

    if as_json:
        print_json({**asdict(lot_line(lot)), "corrections": list(map(asdict, correction_lines(lot)))})
    else:
        print(words)


def _login() -> str:
    with suppress(KeyError):
        return os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
    return f"user {os.getuid()}"
