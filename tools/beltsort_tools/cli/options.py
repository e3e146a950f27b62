"""Options that the training commands share."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from beltsort.cli.options import within
from beltsort.errors import UserError
from beltsort.grades import is_kind_of, normalise_grade

if TYPE_CHECKING:
    from beltsort.graders.subject import Input
    from beltsort_tools.training.lessons import Lesson

Dataset = Annotated[Path, typer.Argument(help="A folder per grade, or a CSV with file and grade.")]
OutBundle = Annotated[Path, typer.Option(help="The bundle to write.")]
Inputs = Annotated[
    Literal["colour", "depth", "both"] | None,
    typer.Option(
        case_sensitive=False, help="What the network sees. Default: both, if every picture has depth."
    ),
]
Select = Annotated[
    Literal["sturdy", "none", "pearson", "pca"],
    typer.Option(case_sensitive=False, help="How mass features are chosen."),
]
Piles = Annotated[
    list[str] | None,
    typer.Option("--pile", metavar="GRADE=GRAMS", help="The total weight of a grade's items."),
]
Scale = Annotated[float | None, within(0.001, 100, "The scale, where the data set gives none.")]


def parse_inputs(choice: str | None) -> list["Input"]:
    kinds: list[Input] = ["colour", "depth"]
    return [kind for kind in kinds if choice in (kind, "both")]


def parse_piles(texts: Sequence[str] | None, lessons: Sequence["Lesson"]) -> dict[str, float]:
    grades = [lesson.grade for lesson in lessons]
    piles_g = {}
    for text in texts or []:
        name, _, grams = text.rpartition("=")
        try:
            grade, total_g = normalise_grade(name), float(grams)
            if not 0 < total_g < math.inf:
                raise ValueError
        except ValueError:
            raise UserError(
                f"--pile {text}: needs a grade and its grams, with no comma. Write cardboard=1250.5"
            ) from None
        if not any(is_kind_of(each, grade) for each in grades):
            raise UserError(
                f"--pile {text}: the data set has no {grade!r}. Use {', '.join(sorted(set(grades)))}."
            )
        if not all(each.load().mm_per_px for each in lessons if is_kind_of(each.grade, grade)):
            raise UserError(f"--pile {text}: its pictures have no scale. Give mm_per_px or --mm-per-px.")
        piles_g[grade] = total_g
    return piles_g
