"""Options that several commands take."""

from pathlib import Path
from typing import Annotated, Any

import typer

from beltsort.errors import UserError
from beltsort.site.geometry import Box

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
State = Annotated[
    Path | None,
    typer.Option("--state", envvar="BELTSORT_STATE", help="The box's folder. Default: the installed one."),
]
BundlePath = Annotated[Path | None, typer.Option("--bundle", help="The bundle that grades.")]
SaveFolder = Annotated[Path | None, typer.Option("--save", help="A folder for a picture of each item.")]


def within(lowest: float, highest: float, help_text: str) -> Any:
    """A bounded number. Typer's own bounds let nan through."""

    def refuse_nan(value: float | None) -> float | None:
        if value != value:
            raise typer.BadParameter("it is not a number.")
        return value

    return typer.Option(min=lowest, max=highest, callback=refuse_nan, help=help_text)


def parse_box(text: str, option: str) -> Box:
    try:
        x, y, width, height = map(int, text.replace(",", " ").split())
    except ValueError:
        raise UserError(f"{option} {text}: needs four whole numbers of pixels. Write X,Y,W,H.") from None
    return x, y, width, height
