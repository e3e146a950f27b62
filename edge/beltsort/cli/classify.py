"""beltsort classify"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from beltsort.cli.options import AsJson, BundlePath, within
from beltsort.cli.output import describe_verdict, print_json, verdict_record
from beltsort.errors import UserError

if TYPE_CHECKING:
    from beltsort.graders.bundle import Bundle
    from beltsort.graders.subject import Subject

_Classifier = Callable[["Subject"], tuple[dict[str, object], str]]


def classify(
    inputs: Annotated[list[Path], typer.Argument(help="Pictures, folders of pictures, or data set CSVs.")],
    bundle: BundlePath = None,
    method: Annotated[
        Literal["paper", "cases", "network", "fused"], typer.Option(case_sensitive=False)
    ] = "fused",
    cases: Annotated[Path | None, typer.Option(help="A case base to use in place of the bundle's.")] = None,
    window: Annotated[int | None, within(2, 50, "The cell's side in pixels, for paper. Default: 3.")] = None,
    mm_per_px: Annotated[
        float | None, within(0.001, 100, "The scale, where the data set gives none.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Grade pictures that each show one item."""
    from beltsort.files.datasets import read_samples
    from beltsort.graders.bundle import load_bundle
    from beltsort.graders.cases import read_cases
    from beltsort.graders.subject import Subject

    if window and method != "paper":
        raise UserError("--window goes with --method paper. The other methods use the bundle's 3 px cells.")
    samples = [sample for path in inputs for sample in read_samples(path)]
    chosen = load_bundle(bundle)
    if cases:
        chosen = replace(chosen, cases=read_cases(cases))
    classifier = _by_paper_rule(chosen, window or 3) if method == "paper" else _by_grader(chosen, method)
    errors = []
    for sample in samples:
        try:
            record, text = classifier(Subject.read(replace(sample, mm_per_px=sample.mm_per_px or mm_per_px)))
        except UserError as error:
            errors.append(str(error))
            continue
        if as_json:
            print_json({"file": sample.name, **record})
        else:
            print(f"{sample.name}: {text}")
    if errors:
        raise UserError("\n".join(errors))


def _by_grader(bundle: "Bundle", method: str) -> _Classifier:
    from beltsort.graders.verdict import Grader, Method

    grader = Grader(bundle)

    def classify_one(subject: "Subject") -> tuple[dict[str, object], str]:
        verdict = grader.grade(subject, Method(method))
        record = {**verdict_record(verdict), "accepted": verdict.accepted, "accepted_as": verdict.grade}
        record["grade"] = verdict.guess
        return record, describe_verdict(verdict)

    return classify_one


def _by_paper_rule(bundle: "Bundle", window_px: int) -> _Classifier:
    from beltsort.graders.mass import mass_from_table
    from beltsort.graders.paper import grade_by_paper_rule

    def classify_one(subject: "Subject") -> tuple[dict[str, object], str]:
        result = grade_by_paper_rule(subject.picture, bundle.cases, window_px)
        mass_g, source = mass_from_table(bundle.masses, subject, result.grade)
        record = {
            **vars(result),
            "accepted": result.case is not None,
            "mass_g": mass_g,
            "mass_source": source,
        }
        reason = (
            "no cell matches a case" if result.case is None else f"case {result.case}, score {result.score}"
        )
        return record, f"{result.grade} ({reason})"

    return classify_one
