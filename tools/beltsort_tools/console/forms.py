"""Reads what a person typed. Every mistake becomes a message that names the field."""

from flask import request

from beltsort.errors import UserError
from beltsort.grades import normalise_grade

_LONGEST_TEXT = 200


def is_scripted() -> bool:
    """The console's script shows a message in place, where a plain browser needs a page."""
    return request.headers.get("X-Console") == "script"


def text(name: str, label: str, required: bool = True) -> str:
    value = request.values.get(name, "").strip()
    if required and not value:
        raise UserError(f"{label} is missing.")
    if len(value) > _LONGEST_TEXT or "\0" in value:
        raise UserError(f"{label} must be plain text of at most {_LONGEST_TEXT} characters.")
    return value


def grade() -> str:
    try:
        return normalise_grade(text("grade", "The grade"))
    except ValueError as error:
        raise UserError(f"{error}.") from None


def number(name: str, label: str, lowest: float, highest: float) -> float:
    typed = text(name, label)
    try:
        if lowest <= (value := float(typed)) <= highest:
            return value
    except ValueError:
        pass
    raise UserError(f"{label} must be a number from {lowest:.10g} to {highest:.10g}, not {typed!r}.")


def optional_number(name: str, label: str, lowest: float, highest: float) -> float | None:
    return number(name, label, lowest, highest) if text(name, label, required=False) else None


def ticked(name: str) -> list[str]:
    if not (values := request.form.getlist(name)):
        raise UserError("No picture is ticked. Tick at least one.")
    return values
