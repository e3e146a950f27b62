"""beltsort bench"""

import importlib
from dataclasses import asdict, replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from beltsort.cli.options import AsJson
from beltsort.cli.output import print_json, print_table


class Benchmark(StrEnum):
    CELLS = "cells"
    NETWORK = "network"
    FAILSAFE = "failsafe"
    TEACH = "teach"
    REPORT = "report"


def bench(
    names: Annotated[list[Benchmark] | None, typer.Argument(help="All of them if none is named.")] = None,
    data: Annotated[
        Path, typer.Option(envvar="BELTSORT_DATA", help="The folder that holds trashnet/.")
    ] = Path("../shared/data"),
    photos: Annotated[Path | None, typer.Option(help="Time on these pictures instead.")] = None,
    as_json: AsJson = False,
) -> None:
    """Time each stage beside its baseline, on one core."""
    from beltsort_tools.bench.timing import find_photos

    pictures = replace(find_photos(photos, data), data=data)
    results = [
        result
        for name in names or list(Benchmark)
        for result in importlib.import_module(f"beltsort_tools.bench.{name}").run(pictures)
    ]
    if as_json:
        for result in results:
            print_json({**asdict(result), "ratio": result.ratio, "pictures": pictures.origin})
        return
    print_table(
        ["name", "ours", "baseline", "unit", "ratio", "what is compared"],
        [(r.name, f"{r.ours:.3g}", f"{r.baseline:.3g}", r.unit, f"{r.ratio:.1f}x", r.note) for r in results],
    )
    print(f"Timed on {pictures.origin}.")
