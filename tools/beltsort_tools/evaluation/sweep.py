"""The CBR paper's experiment on a data set: how its rule fares as the window grows."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from beltsort.arrays import Picture
from beltsort.cells.features import measure_region
from beltsort.files.pictures import scaled_to
from beltsort.graders.cases import Case, CaseBase, first_match
from beltsort.graders.paper import grade_by_paper_rule
from beltsort_tools.evaluation.metrics import Share, accuracy
from beltsort_tools.training.lessons import Lesson, assign_folds

WINDOWS_PX = (3, 5, 8, 10, 12, 15, 18, 20, 25, 30, 35, 40, 45, 50)
_CASES_PER_GRADE = 50
_REGION_PX = 20
_PICTURE_PX = 320
_MOST_TRIED = 200


def sweep_windows(lessons: Sequence[Lesson]) -> dict[int, Share]:
    """Enrols the middle of up to 50 pictures a grade from half of the items, and tries the other half."""
    halves = assign_folds([each.grade for each in lessons], [each.item for each in lessons], 2)
    shown: dict[str, int] = defaultdict(int)
    base = CaseBase([])
    for lesson in (each for each, half in zip(lessons, halves, strict=True) if half == 0):
        if shown[lesson.grade] < _CASES_PER_GRADE:
            shown[lesson.grade] += 1
            picture = _scaled(lesson)
            top, left = (max(side - _REGION_PX, 0) // 2 for side in picture.shape[:2])
            case = Case.from_cell(
                lesson.grade, measure_region(picture[top:, left:][:_REGION_PX, :_REGION_PX])
            )
            if first_match(base.modes, base.energies, case) is None:
                base = CaseBase([*base.cases, case])
    pairs = defaultdict(list)
    for row in np.random.default_rng(0).permutation(np.flatnonzero(halves == 1))[:_MOST_TRIED]:
        picture = _scaled(lessons[row])
        for window_px in WINDOWS_PX:
            pairs[window_px].append((lessons[row].grade, grade_by_paper_rule(picture, base, window_px).grade))
    return {window_px: accuracy(each) for window_px, each in pairs.items()}


def _scaled(lesson: Lesson) -> Picture:
    picture = lesson.load().picture
    return picture if max(picture.shape) <= _PICTURE_PX else scaled_to(picture, _PICTURE_PX)
