"""beltsort train and finetune"""

import importlib.util
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from beltsort.cli.options import AsJson, within
from beltsort.cli.output import print_json, require_writable
from beltsort.errors import UserError
from beltsort_tools.cli.options import (
    Dataset,
    Inputs,
    OutBundle,
    Piles,
    Scale,
    Select,
    parse_inputs,
    parse_piles,
)
from beltsort_tools.cli.progress import progress_bars
from beltsort_tools.cli.scores import print_scores, score_record

if TYPE_CHECKING:
    from beltsort_tools.training.selection import Selection
    from beltsort_tools.training.train import Trained


def train(
    dataset: Dataset,
    out: OutBundle,
    base: Annotated[
        Path | None, typer.Option("--base", "--bundle", help="A bundle to add to, or: factory.")
    ] = None,
    inputs: Inputs = None,
    pile: Piles = None,
    select: Select = "sturdy",
    mm_per_px: Scale = None,
    per_grade: Annotated[int | None, within(1, 20_000, "Use only this many pictures of each family.")] = None,
    without: Annotated[list[str] | None, typer.Option(help="A grade to leave out.")] = None,
    seed: Annotated[int, within(0, 2**31, "Chooses the pictures for --per-grade.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Make a bundle from labelled pictures, and score it on items that it did not see."""
    from beltsort.graders.bundle import load_bundle
    from beltsort_tools.training.lessons import narrow_lessons, read_lessons
    from beltsort_tools.training.train import Recipe, train_bundle

    if base and inputs:
        raise UserError("--inputs does not go with --base, which keeps the base bundle's own. Drop one.")
    lessons = narrow_lessons(read_lessons(dataset, mm_per_px), without or [], per_grade, seed)
    piles_g = parse_piles(pile, lessons)
    earlier = base and load_bundle(None if str(base) == "factory" else base)
    require_writable(out)
    with progress_bars() as progress:
        trained = train_bundle(
            lessons, progress, Recipe(parse_inputs(inputs), earlier or None, piles_g, select)
        )
    _finish(trained, out, select, as_json, {})


def finetune(
    dataset: Dataset,
    out: OutBundle,
    epochs: Annotated[int, within(1, 1000, "Passes over the pictures.")] = 20,
    inputs: Inputs = None,
    teacher: Annotated[bool, typer.Option(help="Also learn from a larger network's view.")] = True,
    device: Annotated[Literal["auto", "cpu", "cuda"], typer.Option(case_sensitive=False)] = "auto",
    seed: Annotated[int, within(0, 2**31, "The same seed gives the same training.")] = 0,
    work: Annotated[Path | None, typer.Option(help="The folder for checkpoints. Default: OUT.work.")] = None,
    pile: Piles = None,
    select: Select = "sturdy",
    mm_per_px: Scale = None,
    as_json: AsJson = False,
) -> None:
    """Retrain the backbone with PyTorch, then train a bundle on it. Run it again to resume."""
    for module in ("torch", "safetensors", "huggingface_hub", *["transformers"] * teacher):
        if importlib.util.find_spec(module) is None:
            raise UserError(f'finetune needs {module}. In the clone, run: pip install ".[finetune]"')
    from beltsort_tools.finetune.finetune import Tuning, finetune_bundle
    from beltsort_tools.training.lessons import read_lessons
    from beltsort_tools.training.train import Recipe

    lessons = read_lessons(dataset, mm_per_px)
    piles_g = parse_piles(pile, lessons)
    require_writable(out)
    work = work or out.with_name(f"{out.name}.work")
    with progress_bars() as progress:
        recipe = Recipe(parse_inputs(inputs), None, piles_g, select)
        result = finetune_bundle(lessons, recipe, Tuning(epochs, seed, device, teacher), work, progress)
    result.float_bundle.save(work / "float.bundle")
    _finish(result.trained, out, select, as_json, {"export": asdict(result.check)})


def _finish(
    trained: "Trained", out: Path, selection: "Selection", as_json: bool, extra: dict[str, object]
) -> None:
    from beltsort_tools.evaluation.metrics import accuracy, family_accuracy

    trained.bundle.save(out)
    pairs, mass = trained.guesses(), trained.mass_score(selection)
    sources = {grade: entry.source for grade, entry in trained.bundle.masses.entries.items()}
    if as_json:
        print_json({"bundle": str(out), **score_record(pairs, mass), "mass_sources": sources, **extra})
        return
    lines = {"Graded right": str(accuracy(pairs)), "In the right family": str(family_accuracy(pairs))}
    print(f"Scored on {len(pairs)} pictures, each while its item was unseen.")
    print_scores(pairs, lines | ({"Mass": str(mass)} if mass else {}))
    if len(trained.bundle.manifest.grades) == 1:
        print("With one grade there is nothing to confuse, so the score says nothing. Teach a second.")
    items = Counter(grade for grade, _ in {(each.grade, each.item) for each in trained.notes})
    if lone := sorted(grade for grade in trained.bundle.manifest.grades if items[grade] == 1):
        print(f"Only one item of {', '.join(lone)}: taught, but it cannot be known while unseen. Add more.")
    print(f"Wrote {out}.")
