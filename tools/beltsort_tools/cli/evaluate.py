"""beltsort evaluate and compare-mass"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from beltsort.cli.options import AsJson, BundlePath
from beltsort.cli.output import print_json, print_table, require_writable
from beltsort.errors import UserError
from beltsort_tools.cli.options import Dataset, Inputs, Scale, parse_inputs
from beltsort_tools.cli.progress import progress_bars
from beltsort_tools.cli.scores import print_scores, score_record


def evaluate(
    dataset: Dataset,
    bundle: BundlePath = None,
    method: Annotated[Literal["cases", "network", "fused"], typer.Option(case_sensitive=False)] = "fused",
    report: Annotated[Path, typer.Option(help="The HTML report to write.")] = Path("report.html"),
    against: Annotated[
        Path | None, typer.Option(help="Another bundle: count how often the two agree.")
    ] = None,
    mm_per_px: Scale = None,
    as_json: AsJson = False,
) -> None:
    """Score a bundle on labelled pictures that it was not trained on, and write a report."""
    from beltsort.files.text import write_atomically
    from beltsort.graders.bundle import load_bundle
    from beltsort.graders.verdict import Method
    from beltsort_tools.evaluation.metrics import Share
    from beltsort_tools.evaluation.report import headline, render_report
    from beltsort_tools.evaluation.trial import Trial
    from beltsort_tools.training.lessons import read_lessons

    lessons = read_lessons(dataset, mm_per_px)
    bundles = [load_bundle(path) for path in (bundle, *filter(None, [against]))]
    require_writable(report)
    with progress_bars() as progress:
        trial, *others = (Trial.run(lessons, each, Method(method), progress) for each in bundles)
    title = f"{bundle.name if bundle else 'The factory bundle'} on {dataset.name}, method {method}"
    write_atomically(report, render_report(trial, title).encode(errors="replace"))
    shares = {"accepted": trial.accepted, "confidently_wrong": trial.confidently_wrong}
    shares["untaught_unknown"], shares["untaught_unknown_at_95"] = trial.strangers_refused
    lines = headline(trial)
    for other in others:
        same = sum(a.guess == b.guess for a, b in zip(trial.verdicts, other.verdicts, strict=True))
        shares["agreement"] = Share(same, len(lessons))
        lines[f"Same guess as {against}"] = str(shares["agreement"])
    if as_json:
        records = {name: share.record() for name, share in shares.items()}
        print_json({**score_record(trial.pairs, trial.mass), **records, "report": str(report)})
    else:
        print_scores(trial.pairs, lines)
        print(f"Report: {report}")


def compare_mass(
    dataset: Dataset, inputs: Inputs = None, mm_per_px: Scale = None, as_json: AsJson = False
) -> None:
    """Compare mass estimators and feature selections on weighed items, in five folds by item."""
    from beltsort_tools.evaluation.mass_methods import MIN_COMPARED_ITEMS, compare_mass_methods
    from beltsort_tools.training.lessons import read_lessons
    from beltsort_tools.training.train import Recipe, train_bundle

    lessons = [
        lesson for lesson in read_lessons(dataset, mm_per_px) if lesson.mass_g and lesson.load().mm_per_px
    ]
    if len({lesson.item for lesson in lessons}) < MIN_COMPARED_ITEMS:
        raise UserError(
            f"{dataset}: has under {MIN_COMPARED_ITEMS} items with mass_g and mm_per_px. Weigh more."
        )
    with progress_bars() as progress:
        results = list(compare_mass_methods(train_bundle(lessons, progress, Recipe(parse_inputs(inputs)))))
    if as_json:
        for name, selection, score in results:
            print_json({"method": name, "selection": selection, **asdict(score)})
        return
    print_table(
        ["method", "selection", "R²", "RMSE g", "MAE g", "total"],
        [
            (*names, f"{s.r2:.3f}", f"{s.rmse_g:.1f}", f"{s.mae_g:.1f}", f"{s.total_error:+.1%}")
            for *names, s in results
        ],
    )
