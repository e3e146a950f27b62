"""beltsort enrol, unpack and edit: the parts of a bundle that a person changes."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from beltsort.cli.options import BundlePath, State, parse_box
from beltsort.errors import UserError


def enrol(
    picture: Annotated[Path, typer.Argument(help="A picture of the item, from the belt's own camera.")],
    grade: Annotated[str, typer.Option(help="The item's grade.")],
    cases: Annotated[Path, typer.Option(help="The case base to add to. It is made if it does not exist.")],
    region: Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="A plain part. Default: all.")] = None,
) -> None:
    """Add a case made from a region of a picture."""
    from beltsort.cells.features import measure_cells
    from beltsort.files.pictures import read_picture
    from beltsort.graders.cases import CaseBase, case_of_region, enrol_case
    from beltsort.graders.votes import MIN_RULE_SHARE
    from beltsort.grades import normalise_grade

    pixels = read_picture(picture)[0]
    rows, columns = pixels.shape[:2]
    box = (0, 0, columns, rows) if region is None else parse_box(region, "--region")
    try:
        case = case_of_region(pixels, box, normalise_grade(grade), str(picture))
    except ValueError as error:
        raise UserError(f"--grade: {error}.") from None
    row, earlier = enrol_case(cases, case)
    if earlier and earlier.grade != case.grade:
        raise UserError(f"{cases}: case {row} ({earlier.grade}) already matches this region. Choose another.")
    if earlier:
        print(f"Not added: case {row} ({earlier.grade}) already matches this region.")
    else:
        print(f"Added case {row} ({case.grade}) to {cases}.")
    matched = CaseBase([case]).index.match(measure_cells(pixels)) == 0
    if (share := matched.sum() / max(matched.size, 1)) < MIN_RULE_SHARE:
        print(f"It matches only {share:.1%} of this picture: too little to decide. Enrol more regions.")


def unpack(
    folder: Annotated[Path, typer.Argument(help="Where to write them.")],
    bundle: BundlePath = None,
    in_use: Annotated[bool, typer.Option("--in-use", help="Those of the bundle that this box uses.")] = False,
    state: State = None,
) -> None:
    """Write a bundle's cases.csv and masses.csv, to edit in a spreadsheet."""
    from beltsort.files.text import write_atomically
    from beltsort.graders.bundle import load_bundle

    if in_use:
        from beltsort.box.folder import Box
        from beltsort.box.shelf import Shelf

        if bundle or (index := (shelf := Shelf(Box.find(state))).read()) is None:
            raise UserError("--in-use needs a box that has run, and no --bundle. Check --state.")
        bundle = shelf.path_of(index.current.fitted)
    tables = {folder / name: data for name, data in load_bundle(bundle).tables().items()}
    for path in tables:
        if path.exists():
            raise UserError(f"{path}: exists, and may hold your edits. Give another folder, or delete it.")
    for path, data in tables.items():
        write_atomically(path, data)
        print(f"Wrote {path}.")


def edit(
    out: Annotated[Path, typer.Option(help="The bundle to write.")],
    bundle: BundlePath = None,
    cases: Annotated[Path | None, typer.Option(help="The edited case base.")] = None,
    masses: Annotated[Path | None, typer.Option(help="The edited mass per area of each grade.")] = None,
) -> None:
    """Make a copy of a bundle with an edited case base or mass table."""
    from beltsort.files.tables import MAX_TABLE_BYTES
    from beltsort.files.text import read_text
    from beltsort.graders.bundle import load_bundle
    from beltsort.graders.cases import read_cases
    from beltsort.graders.mass_table import parse_mass_table

    if not cases and not masses:
        raise UserError("Nothing to change. Give --cases, --masses or both.")
    edited = load_bundle(bundle)
    if cases:
        edited = replace(edited, cases=read_cases(cases))
    if masses:
        given = parse_mass_table(read_text(masses, MAX_TABLE_BYTES), str(masses))
        edited = replace(edited, masses=edited.masses.changed_by(given, edited.grades, str(masses)))
    edited.save(out)
    print(f"Wrote {out}, with the grades {', '.join(edited.grades)}.")
