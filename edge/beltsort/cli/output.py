"""Results on standard output."""

import json
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from beltsort.errors import UserError

if TYPE_CHECKING:
    from beltsort.graders.verdict import Verdict
    from beltsort.loop.sorter import Decision


def print_json(record: Mapping[str, object]) -> None:
    print(json.dumps(_rounded(record)), flush=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*columns, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, emoji=False, highlight=False).print(table)


def verdict_record(verdict: "Verdict") -> dict[str, object]:
    names = ("grade", "guess", "confidence", "mass_g", "mass_source", "decided_by", "unknown_because")
    return {name: getattr(verdict, name) for name in names}


def describe_verdict(verdict: "Verdict") -> str:
    guess = "" if verdict.grade == verdict.guess else f", perhaps {verdict.guess}"
    reason = f": {verdict.unknown_because}" if verdict.unknown_because else ""
    grader = ", by the cases alone" if verdict.decided_by == "cases" else ""
    mass = f"about {verdict.mass_g:.1f} g ({verdict.mass_source})"
    return f"{verdict.grade}{reason}{guess} ({verdict.confidence:.0%}{grader}), {mass}"


def print_decision(decision: "Decision", as_json: bool) -> None:
    footprint = decision.footprint
    route = {"outlet": decision.outlet, "action": decision.action} if decision.outlet else {}
    if as_json:
        place = {name: getattr(footprint, name) for name in ("lead_mm", "left_mm", "length_mm", "width_mm")}
        found = {"item": decision.item_id, "time_s": decision.time_ns / 1e9, "tangled": decision.tangled}
        print_json({**found, **verdict_record(decision.verdict), **place, **route})
        return
    notes = ["touching items"] * decision.tangled + [f"{decision.action} for {decision.outlet}"] * bool(route)
    size = f"{footprint.length_mm:.0f} x {footprint.width_mm:.0f} mm"
    line = ", ".join([size, describe_verdict(decision.verdict), *notes])
    print(f"{decision.item_id:>4} at {decision.time_ns / 1e9:6.2f} s: {line}", flush=True)


def require_writable(path: Path) -> None:
    """Fail before the long work, not after it."""
    if path.is_dir():
        raise UserError(f"{path}: is a folder. Give a file name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=path.parent).close()


def _rounded(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _rounded(inner) for key, inner in value.items()}
    return round(value, 5) if isinstance(value, float) else value
