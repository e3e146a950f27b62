"""beltsort teach and review"""

import select
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from beltsort.box.folder import Box
from beltsort.cli.options import AsJson, State, within
from beltsort.cli.output import print_json, print_table
from beltsort.errors import UserError
from beltsort_tools.cli.options import Scale
from beltsort_tools.cli.progress import progress_bars
from beltsort_tools.cli.updates import give_way
from beltsort_tools.commission.conversation import Field, measure

if TYPE_CHECKING:
    from beltsort_tools.teaching.pile import Pile
    from beltsort_tools.teaching.proposal import Proposal

_Yes = Annotated[bool, typer.Option("--yes", help="Go live without asking.")]
_SHOWN_OF_A_GROUP, _SHOWN_OF_AN_AUDIT = 20, 30


def teach(
    grade: Annotated[
        str | None, typer.Argument(help="The grade of the pile that you will run over the belt.")
    ] = None,
    weight: Annotated[str | None, typer.Option(metavar="KG", help="The whole pile's weight.")] = None,
    fire: Annotated[bool, typer.Option("--fire", help="Go on firing while the pile passes.")] = False,
    seconds: Annotated[float, within(1, 3600, "Stop after this long.")] = 600,
    items: Annotated[int | None, within(1, 300, "Stop after this many items.")] = None,
    pictures: Annotated[Path | None, typer.Option(help="Teach a data set instead of a pile.")] = None,
    forget: Annotated[list[str] | None, typer.Option(help="Delete the pictures of this grade.")] = None,
    refit: Annotated[bool, typer.Option("--refit", help="Fit again, with no new pictures.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take the last teaching back.")] = False,
    discard: Annotated[bool, typer.Option("--discard", help="Throw away a pile that is waiting.")] = False,
    export: Annotated[Path | None, typer.Option(help="Copy all that was taught to this new folder.")] = None,
    mm_per_px: Scale = None,
    yes: _Yes = False,
    state: State = None,
) -> None:
    """Teach the box a grade from a pile on its belt, or from pictures. The sorter runs on."""
    from beltsort_tools.teaching import site
    from beltsort_tools.teaching.pile import Pile

    if sum(map(bool, (grade, pictures or forget or refit, undo, discard, export))) > 1 or (
        weight and not grade
    ):
        raise UserError(
            "Give one of GRADE, --pictures, --undo, --discard and --export. --weight goes with GRADE."
        )
    give_way()
    box = Box.find(state)
    if grade:
        weight_kg = weight and Field("weight", "--weight", parse=measure(0.001, 100_000, "kg")).read(weight)
        _run_pile(pile := Pile(box), site.grade_named(grade), fire, seconds, items)
        _weed(pile, yes)
        with progress_bars() as progress:
            proposal = pile.propose(weight_kg or None, progress)
        _offer(proposal, yes, "The pile is kept. Run the same command to go on, or teach --discard.")
    elif pictures or forget or refit:
        with progress_bars() as progress:
            proposal = site.propose_dataset(box, pictures, forget or [], mm_per_px, progress)
        _offer(proposal, yes=True)
    elif undo:
        print("\n".join(site.undo_teaching(box, lambda *_: None)))
    elif discard:
        Pile(box).discard()
        print("No pile is waiting now.")
    elif export:
        print(f"Wrote {site.export_pictures(box, export)}, a data set for train and finetune.")
    else:
        print_table(["grade", "pictures"], site.inventory(box).items())
        print("Teach a pile with beltsort teach GRADE.")


def _run_pile(pile: "Pile", grade: str, fire: bool, seconds: float, most_items: int | None) -> None:
    if not ((state := pile.state()) and state.grade == grade and (state.items or state.is_running)):
        pile.start(grade, fire, seconds)
        firing = "It goes on firing." if fire else "It holds fire, and warns before it fires again."
        print(f"Run the pile of {grade} now, and nothing else. {firing}", file=sys.stderr)
    at_terminal = sys.stdin.isatty()
    try:
        while (state := pile.state()) and state.is_running and state.items < (most_items or sys.maxsize):
            if not at_terminal:
                time.sleep(0.2)
                continue
            print(
                f"\r{state.items} items, {state.seconds_left:.0f} s left. Press Enter after the last. ",
                end="",
                file=sys.stderr,
            )
            if select.select([sys.stdin], [], [], 0.5)[0] and sys.stdin.readline():
                break
    finally:
        pile.stop()


def _weed(pile: "Pile", yes: bool) -> None:
    if not (pictures := pile.pictures()):
        return
    odd = [each.name for each in pictures if each.is_odd]
    sheet = _write_sheet("pile.png", [(each.name + " odd?" * each.is_odd, each.path) for each in pictures])
    print(f"{len(pictures)} items: see {sheet}. Unlike the rest: {', '.join(odd) or 'none'}.")
    while sys.stdin.isatty() and not yes:
        try:
            pile.remove(
                typer.prompt("Numbers to leave out", "", show_default=False).replace(",", " ").split()
            )
        except UserError as error:
            print(error)
        else:
            break


def _offer(proposal: "Proposal", yes: bool, if_not: str = "") -> None:
    print_table(
        ["grade", "right while unseen"],
        [(grade, f"{right} of {count}") for grade, right, count in proposal.scores],
    )
    for label, verdict, count in proposal.confusions[:5]:
        print(f"{count} of {label} came out as {verdict}.")
    if not yes:
        print(*proposal.lines, sep="\n", end="\n" * bool(proposal.lines))
    if yes or (sys.stdin.isatty() and typer.confirm("Go live with this?")):
        print("\n".join(proposal.confirm()))
    else:
        print(f"Nothing has changed. --yes goes live. {if_not}")


def review(
    label: Annotated[
        list[str] | None, typer.Option(metavar="WHICH=GRADE", help="Such as g2=metal, or 510,514=paper.")
    ] = None,
    dismiss: Annotated[list[str] | None, typer.Option(metavar="WHICH", help="Drop a group or items.")] = None,
    audit: Annotated[bool, typer.Option("--audit", help="List the random sample instead.")] = False,
    apply: Annotated[bool, typer.Option("--teach", help="Teach the labels that were given.")] = False,
    yes: _Yes = False,
    state: State = None,
    as_json: AsJson = False,
) -> None:
    """Label the items that the box was unsure of, a group at a time, or audit a random sample."""
    from beltsort_tools.teaching.review import Review

    give_way()
    reviewing = Review(box := Box.find(state).prepare())
    for order in label or []:
        which, _, grade = order.partition("=")
        reviewing.label(_items_of(box, which), grade)
    for which in dismiss or []:
        reviewing.dismiss(_items_of(box, which))
    if apply:
        with progress_bars() as progress:
            proposal = reviewing.propose(progress)
        _offer(proposal, yes, "The labels are kept.")
    elif label or dismiss:
        print(f"{len(reviewing.labelled())} labels wait to be taught: beltsort review --teach.")
    else:
        _list(box, audit, as_json)


def _list(box: Box, audit: bool, as_json: bool) -> None:
    from collections import Counter

    from beltsort.files.records import write_record
    from beltsort_tools.teaching.review import Review

    if audit:
        groups = {"audit": Review(box).audit()[:_SHOWN_OF_AN_AUDIT]}
    else:
        groups = {f"g{group.number}": group.items for group in Review(box).groups()}
        # Items keep coming, so a group's name must mean what it meant when it was looked at.
        shown = {name: [each.item for each in items[:_SHOWN_OF_A_GROUP]] for name, items in groups.items()}
        write_record(box.run / "groups.json", shown, durable=False)
    groups = {name: items if audit else items[:_SHOWN_OF_A_GROUP] for name, items in groups.items() if items}
    if as_json:
        for name, items in groups.items():
            print_json(
                {
                    "group": name,
                    "items": [each.item for each in items],
                    "pictures": [str(each.path) for each in items],
                }
            )
    elif not groups:
        print("Nothing is waiting for a label.")
    else:
        tiles = [
            tile
            for name, items in groups.items()
            for tile in (None, *((f"{name} " * (not audit) + str(each.item), each.path) for each in items))
        ]
        sheet = _write_sheet("review.png", tiles)
        if not audit:
            guesses = {
                name: Counter(each.guess for each in items).most_common(1)[0][0]
                for name, items in groups.items()
            }
            print_table(
                ["group", "items", "best guess"],
                [(name, len(items), guesses[name]) for name, items in groups.items()],
            )
        print(f"See {sheet}, then: beltsort review --label {'510,514' if audit else 'g1'}=GRADE")


def _items_of(box: Box, which: str) -> list[int]:
    from beltsort.files.records import read_record

    groups = read_record(box.run / "groups.json") or {}
    items: list[int] = []
    for name in which.lower().replace(",", " ").split() or [""]:
        if not (name.isascii() and name.isdecimal()) and name not in groups:
            raise UserError(f"{name!r} is no group or item number. List them with beltsort review.")
        items += groups.get(name) or [int(name)]
    return items


def _write_sheet(name: str, tiles: list[tuple[str, Path] | None]) -> Path:
    from beltsort.files.pictures import write_picture
    from beltsort_tools.teaching.likeness import contact_sheet

    write_picture(path := Path(name).absolute(), contact_sheet(tiles))
    return path
