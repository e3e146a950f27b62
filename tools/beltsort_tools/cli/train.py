"""beltsort train"""

from pathlib import Path
from typing import Annotated

import typer

from beltsort.cli.options import AsJson
from beltsort.cli.output import print_json, print_table, require_writable
from beltsort_tools.cli.progress import progress_bars


def train(
    dataset: Annotated[Path, typer.Argument(help="A folder per grade, or a CSV with file and grade.")],
    out: Annotated[Path, typer.Option(help="The bundle to write.")],
    as_json: AsJson = False,
) -> None:
    """Make a bundle from labelled pictures, and score it on items that it did not see."""
    from beltsort_tools.training.lessons import read_lessons
    from beltsort_tools.training.train import train_bundle

    lessons = read_lessons(dataset)
    require_writable(out)
    with progress_bars() as progress:
        trained = train_bundle(lessons, progress)
    trained.bundle.save(out)
    right, scored = map(sum, zip(*trained.right.values(), strict=True))
    if as_json:
        grades = {name: {"right": each[0], "scored": each[1]} for name, each in trained.right.items()}
        print_json({"bundle": str(out), "right": right, "scored": scored, "grades": grades})
        return
    rows = [*trained.right.items(), ("all", (right, scored))]
    print_table(
        ["grade", "unseen pictures", "graded right"],
        [(name, count, f"{hits / count:.1%}" if count else "-") for name, (hits, count) in rows],
    )
    print(f"Wrote {out}.")
