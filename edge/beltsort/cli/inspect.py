"""beltsort inspect"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from beltsort.cli.options import AsJson, BundlePath, SaveFolder, within
from beltsort.cli.output import describe_verdict, print_json, verdict_record
from beltsort.errors import UserError

if TYPE_CHECKING:
    from beltsort.arrays import Picture

_ASSUMED_LENGTH_MM = 960.0
_MIN_ITEM_SHARE = 0.05


def inspect(
    folder: Annotated[Path, typer.Argument(help="Stills from one fixed camera.")],
    mm_per_px: Annotated[
        float | None, within(0.01, 20, "Without it, a still is taken to span 960 mm.")
    ] = None,
    min_item_mm: Annotated[
        float | None, within(1, 1000, "Smaller is a scrap. Default: 5% of that span.")
    ] = None,
    bundle: BundlePath = None,
    save: SaveFolder = None,
    as_json: AsJson = False,
) -> None:
    """Find and grade the items in stills of a belt."""
    from beltsort.files.pictures import list_pictures, read_picture
    from beltsort.graders.bundle import load_bundle
    from beltsort.graders.subject import Subject
    from beltsort.graders.verdict import Grader
    from beltsort.items.stills import MIN_STILLS, MOST_LEARNED_STILLS, find_in_still, learn_belt

    folder.stat()
    paths = list_pictures(folder)
    errors: dict[Path, str] = {}
    sizes: Counter[tuple[int, ...]] = Counter()

    def read(wanted: list[Path], size: tuple[int, ...] | None) -> Iterator[tuple[Path, "Picture"]]:
        for path in wanted:
            try:
                still = read_picture(path)[0]
            except UserError as error:
                errors[path] = str(error)
                continue
            if size in (None, still.shape):
                yield path, still
            else:
                errors[path] = (
                    f"{path}: is not the size of the other stills, so not from their camera. Remove it."
                )

    learned = paths[:: max(-(-len(paths) // MOST_LEARNED_STILLS), 1)]
    sizes.update(still.shape for _, still in read(learned, None))
    size, count = sizes.most_common(1)[0] if sizes else ((), 0)
    if count < MIN_STILLS:
        cause = f"{folder}: learning the belt takes {MIN_STILLS} stills of one size. Give a folder with more."
        raise UserError("\n".join([*errors.values(), cause]))
    belt = learn_belt(still for _, still in read(learned, size))
    grader = Grader(load_bundle(bundle))
    scale = mm_per_px or _ASSUMED_LENGTH_MM / max(size)
    for path, still in read(paths, size):
        name = path.relative_to(folder)
        for index, item in enumerate(
            find_in_still(still, belt, scale, min_item_mm or _MIN_ITEM_SHARE * max(size) * scale)
        ):
            verdict = grader.grade(subject := Subject(item.picture, item.mask, item.mm_per_px))
            flags = {"tangled": item.tangled, "cut_by_edge": item.cut_by_edge}
            if as_json:
                print_json({"file": str(name), "box": item.box, **verdict_record(verdict), **flags})
            else:
                notes = "".join(f", {flag.replace('_', ' ')}" for flag, raised in flags.items() if raised)
                print(f"{name} at {','.join(map(str, item.box))}: {describe_verdict(verdict)}{notes}")
            if save:
                subject.write(save / name.with_name(f"{name.stem}-{index}.png"))
    if errors:
        raise UserError("\n".join(errors.values()))
