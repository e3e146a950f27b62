"""A report as HTML that needs no other file, script or network."""

from functools import cache
from importlib import resources

import jinja2

from beltsort_tools.reports import charts, words
from beltsort_tools.reports.report import Report
from beltsort_tools.reports.sheets import basis, line_sheets, what_if_sheet

STYLE = resources.files(__package__).joinpath("report.css").read_text("utf-8")


def as_fragment(report: Report) -> str:
    """It needs STYLE."""
    return _render("report.html", report)


def as_page(report: Report) -> str:
    return _render("page.html", report)


def _render(template: str, report: Report) -> str:
    return (
        _environment()
        .get_template(template)
        .render(report=report, sheets=line_sheets(report), what_if=what_if_sheet(report), basis=basis(report))
    )


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for each in (
        words.amount,
        words.amount_range,
        words.duration,
        words.percent,
        words.plural,
        words.share_range,
    ):
        environment.filters[each.__name__] = each
    environment.filters |= {"from_nought": charts.from_nought, "up_to_all": charts.up_to_all}
    return environment
