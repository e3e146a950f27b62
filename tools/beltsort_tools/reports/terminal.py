"""A report on the terminal."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Column, Table

from beltsort_tools.reports.report import Report
from beltsort_tools.reports.sheets import Sheet, basis, line_sheets, outlet_sheets, what_if_sheet


def print_report(report: Report, with_what_if: bool) -> None:
    console = _console()
    console.print(report.title, style="bold")
    console.print(f"{report.when}, on {report.box}\n")
    if report.notes:
        console.print("".join(f"- {note}\n" for note in report.notes))
    if report.outlets or report.blind or report.lots:
        print_sheets([*outlet_sheets(report).values(), *line_sheets(report).values()])
    if with_what_if:
        print_sheets([what_if_sheet(report)])
    if report.outlets:
        console.print(basis(report))


def print_sheets(sheets: Iterable[Sheet]) -> None:
    console = _console()
    for sheet in sheets:
        if sheet.rows:
            columns = [
                Column(name, justify="right" if index in sheet.figures else "left", overflow="fold")
                for index, name in enumerate(sheet.columns)
            ]
            table = Table(
                *columns,
                box=box.SIMPLE_HEAD,
                show_edge=False,
                show_header=any(sheet.columns),
                collapse_padding=True,
            )
            for row in sheet.rows:
                table.add_row(*map(str, row))
            console.print(sheet.title, style="bold")
            console.print(table, "")


def _console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)
