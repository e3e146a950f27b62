"""The CBR paper's rule: each cell scores for its first matching case, and the highest score wins."""

from dataclasses import dataclass

from beltsort.arrays import Picture
from beltsort.cells.features import measure_cells
from beltsort.graders.cases import CaseBase
from beltsort.grades import UNKNOWN


@dataclass(frozen=True)
class PaperResult:
    grade: str
    case: int | None
    score: int
    confidence: float
    """The winning grade's share of the cells that matched. The paper has no such figure."""


def grade_by_paper_rule(picture: Picture, base: CaseBase, window_px: int) -> PaperResult:
    scores = base.index.count(measure_cells(picture, window_px))
    if not scores.any():
        return PaperResult(UNKNOWN, None, 0, 0.0)
    row = int(scores.argmax())
    grade = base.cases[row].grade
    agreeing = sum(int(scores[each]) for each in scores.nonzero()[0] if base.cases[each].grade == grade)
    return PaperResult(grade, row, int(scores[row]), agreeing / int(scores.sum()))
