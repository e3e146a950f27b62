"""beltsort simulate"""

from pathlib import Path
from typing import Annotated

import typer

from beltsort.cli.options import within
from beltsort.errors import UserError
from beltsort_tools.cli.progress import progress_bars


def simulate(
    folder: Annotated[Path, typer.Argument(help="A new folder for the pictures and items.csv.")],
    items: Annotated[int, within(1, 20_000, "How many items to put on the belt.")] = 600,
    scrap: Annotated[bool, typer.Option("--scrap", help="Metal scrap, with depth.")] = False,
    seed: Annotated[int, within(0, 2**63, "The same seed gives the same items.")] = 0,
) -> None:
    """Write a data set of simulated items, as the sorter's own item finder sees them."""
    from beltsort.files.datasets import SAVED_MM_PER_LEVEL
    from beltsort.files.tables import format_table
    from beltsort.files.text import write_atomically
    from beltsort.site.load import load_site
    from beltsort_tools.simulator.demo import SCRAP, WASTE, show_items

    if folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder}: is not empty. Give a new folder.")
    scene = SCRAP if scrap else WASTE
    rows = []
    with progress_bars() as progress:
        for lesson in show_items(load_site(scene.site_path).site, scene.source, items, seed, progress):
            subject, file = lesson.load(), Path(lesson.grade, f"{lesson.item}.png")
            depth = subject.write(folder / file)
            heights = (depth.relative_to(folder), SAVED_MM_PER_LEVEL) if depth else ("", "")
            rows.append((file, lesson.grade, f"{lesson.mass_g:.2f}", subject.mm_per_px, *heights))
    columns = ("file", "grade", "mass_g", "mm_per_px", "depth", "depth_mm_per_level")
    write_atomically(folder / "items.csv", format_table(columns, rows).encode())
    print(f"Wrote {len(rows)} simulated items to {folder / 'items.csv'}.")
