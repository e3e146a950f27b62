"""A report for other programs."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from beltsort.files.tables import format_table
from beltsort_tools.reports.report import Report

_COLUMNS = ("section", "outlet", "name", "measure", "value", "low", "high")
_NAMES = ("number", "name", "grade", "result", "cause", "min_confidence", "time")
"""The field that names a row of a section."""


def as_json(report: Report) -> str:
    return json.dumps(_rounded(asdict(report)), allow_nan=False)


def as_csv(report: Report) -> str:
    """The JSON's figures, one a row, as a pivot table wants them."""
    return format_table(_COLUMNS, _rows("report", "", "", _rounded(asdict(report))))


def _rows(section: str, outlet: str, name: object, record: dict[str, Any]) -> Iterator[tuple[object, ...]]:
    nested: list[tuple[str, dict[str, Any]]] = []
    for measure, value in record.items():
        for each in value if isinstance(value, list) else [value]:
            if not isinstance(each, dict):
                yield section, outlet, name, measure, "" if each is None else each, "", ""
            elif "low" in each:
                yield section, outlet, name, measure, each["value"], each["low"], each["high"]
            else:
                nested.append((measure, each))
    for inner, each in nested:
        its_outlet = each.pop("name" if inner == "outlets" else "outlet", outlet)
        yield from _rows(inner, its_outlet, next((each.pop(key) for key in _NAMES if key in each), ""), each)


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_rounded, value))
    return round(value, 6) if isinstance(value, float) else value
