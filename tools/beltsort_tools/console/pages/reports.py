"""Reports on a lot, a shift or a range of dates, and the tables behind them."""

from flask import Blueprint, Response, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import NotFound

from beltsort.errors import UserError
from beltsort_tools.console import forms
from beltsort_tools.console.guard import PRINT_POLICY
from beltsort_tools.console.shared import Shared, done
from beltsort_tools.reports import lots
from beltsort_tools.reports.build import build_report
from beltsort_tools.reports.exports import as_csv, as_json
from beltsort_tools.reports.page import STYLE, as_fragment, as_page
from beltsort_tools.reports.report import Report
from beltsort_tools.reports.settings import TABLES, TableFile, read_cells, read_settings, save_cells
from beltsort_tools.reports.spans import choose_span

_SPAN = {"lot": "The lot", "shift": "The shift", "day": "The day", "since": "From", "until": "To"}


def _asked() -> dict[str, str]:
    return {name: typed for name, label in _SPAN.items() if (typed := forms.text(name, label, False))}


def _table(name: str) -> TableFile:
    if name not in TABLES:
        raise NotFound(f"There is no such table. There are: {', '.join(TABLES)}.")
    return TABLES[name]


def blueprint(shared: Shared) -> Blueprint:
    page, box = Blueprint("reports", __name__, url_prefix="/reports"), shared.box

    def report() -> Report:
        lot, shift, day, since, until = (_asked().get(name, "") for name in _SPAN)
        with shared.slow.take():
            return build_report(box, choose_span(box, lot, shift, day, since, until))

    def download(data: bytes, kind: str, ending: str) -> Response:
        name = f"attachment; filename={box.file_name}-report.{ending}"
        return Response(data, mimetype=kind, headers={"Content-Disposition": name})

    @page.get("")
    def show() -> ResponseReturnValue:
        shifts: list[str] = []
        fragment = problem = ""
        lot = None
        try:
            shifts = list(dict.fromkeys(each.name for each in read_settings(box).shifts))
            fragment = as_fragment(report())
            lot = lots.find_lot(box, typed) if (typed := _asked().get("lot")) else None
        except UserError as error:
            problem = str(error)
        return render_template(
            "report.html", fragment=fragment, problem=problem, asked=_asked(), shifts=shifts, lot=lot
        )

    @page.get("/report.css")
    def style() -> ResponseReturnValue:
        return Response(STYLE, mimetype="text/css")

    @page.get("/print")
    def printable() -> ResponseReturnValue:
        return as_page(report()), {"Content-Security-Policy": PRINT_POLICY}

    @page.get("/report.csv")
    def csv() -> ResponseReturnValue:
        return download(as_csv(report()).encode("utf-8-sig"), "text/csv", "csv")

    @page.get("/report.json")
    def json() -> ResponseReturnValue:
        return download(as_json(report()).encode(), "application/json", "json")

    @page.get("/tables/<name>")
    def table(name: str) -> ResponseReturnValue:
        file = _table(name)
        return render_template("table.html", name=name, file=file, tables=TABLES, rows=read_cells(box, name))

    @page.post("/tables/<name>")
    def save_table(name: str) -> ResponseReturnValue:
        columns = _table(name).columns
        cells = [request.form.getlist(column) for column in columns]
        if not cells[0] or any(len(each) != len(cells[0]) for each in cells):
            raise UserError("Some cells did not arrive, so nothing was saved. Reload the page.")
        with shared.slow.take():
            save_cells(box, name, [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)])
        return done(None, "Saved. Every report uses it from now on.")

    return page
