"""beltsort items, explain, events and totals"""

from typing import Annotated

import typer

from beltsort.box.folder import Box
from beltsort.cli.options import AsJson, State, within
from beltsort.cli.output import print_json, print_table
from beltsort.errors import UserError
from beltsort.grades import UNKNOWN, normalise_grade
from beltsort.ledger.explain import explain_item
from beltsort.ledger.reading import daily_totals_csv, find_item, last_events, last_items
from beltsort.ledger.rows import RESULTS

_Last = Annotated[int, within(1, 100_000, "How many of the newest to list.")]


def items(
    last: _Last = 20,
    grade: Annotated[str | None, typer.Option(help="Only this grade and its kinds.")] = None,
    result: Annotated[str | None, typer.Option(help="Only this result, such as late.")] = None,
    state: State = None,
    as_json: AsJson = False,
) -> None:
    """List the newest items in the ledger."""
    if result and (result := result.strip().lower()) not in RESULTS:
        raise UserError(f"--result {result}: is no result. Use one of {', '.join(RESULTS)}.")
    try:
        grade = grade and (UNKNOWN if grade.strip().lower() == UNKNOWN else normalise_grade(grade))
    except ValueError as error:
        raise UserError(f"--grade: {error}.") from None
    rows = last_items(Box.find(state).ledger, last, grade, result)
    if as_json:
        for row in rows:
            print_json(row)
        return
    print_table(
        ["item", "time", "grade", "sure", "g", "outlet", "result"],
        [
            (
                row["item"],
                row["time"][5:19],
                row["grade"],
                f"{row['confidence']:.0%}",
                f"{row['mass_g']:.1f}",
                row["outlet"],
                row["result"] + " (teaching)" * row["teaching"],
            )
            for row in rows
        ],
    )
    if any(row["result"] in ("fired", "cut") and not row["air_checked"] for row in rows):
        print("Ejection is unverified: there is no air pressure switch.")


def explain(
    item: Annotated[int, typer.Argument(min=1, max=2**62, help="Its number, from beltsort items.")],
    state: State = None,
    as_json: AsJson = False,
) -> None:
    """Show why an item went where it went."""
    lines = explain_item(row := find_item(Box.find(state).ledger, item))
    if as_json:
        print_json({**row, "explanation": lines})
    else:
        print("\n".join(f"{name + ':':<10}{text}." for name, text in lines.items()))


def events(last: _Last = 20, state: State = None, as_json: AsJson = False) -> None:
    """List the newest events: starts, arming, faults, time spent blind and changes of bundle."""
    rows = last_events(Box.find(state).ledger, last)
    if as_json:
        for row in rows:
            print_json(row)
        return
    print_table(
        ["time", "kind", "what", "s", "belt m"],
        [
            (
                row["time"][5:19],
                row["kind"],
                ". ".join(filter(None, [row["name"], row["detail"]])),
                f"{row['seconds']:.1f}" * bool(row["seconds"]),
                f"{row['belt_mm'] / 1000:.1f}" * bool(row["belt_mm"]),
            )
            for row in rows
        ],
    )


def totals(state: State = None) -> None:
    """Print all items ever counted, by day, grade, outlet and result, as CSV."""
    print(daily_totals_csv(Box.find(state).ledger), end="")
