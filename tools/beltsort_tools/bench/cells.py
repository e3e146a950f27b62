"""Cell features plus matching, against the paper's algorithm compiled as it is written."""

from functools import partial

import cv2
import numpy as np

from beltsort.arrays import Array, Picture
from beltsort.cells.features import CELL_PX, measure_cells
from beltsort.graders.case_index import CaseIndex
from beltsort.graders.cases import Case, CaseBase, first_match
from beltsort_tools.bench.literal import literal_scores
from beltsort_tools.bench.timing import Photos, Result, race

_SIZE_PX = (320, 240)
_FEW, _MANY = 150, 10_000


def run(photos: Photos) -> list[Result]:
    pictures = [cv2.resize(each.picture, _SIZE_PX, interpolation=cv2.INTER_AREA) for each in photos.subjects]
    many = _enrol(pictures[::2])
    few, timed = CaseBase(many.cases[:_FEW]), (pictures[1::2] or pictures)[::3]

    def ours(index: CaseIndex, picture: Picture) -> Array:
        return index.count(measure_cells(picture))

    def literal(base: CaseBase, picture: Picture) -> Array:
        return literal_scores(picture, CELL_PX, base.modes, base.energies)

    for base in (few, many):
        if not np.array_equal(ours(base.index, timed[0]), literal(base, timed[0])):
            raise AssertionError("the kernels and the literal algorithm disagree")
    few_ms, many_ms, literal_ms = race(
        [partial(ours, few.index), partial(ours, many.index), partial(literal, few)], timed, 9
    )
    (literal_many_ms,) = race([partial(literal, many)], timed, 1)
    return [
        Result("cells", few_ms, literal_ms, "ms", f"{len(few.cases)} cases, against the literal code"),
        Result(
            f"cells-{_MANY}", many_ms, literal_many_ms, "ms",
            f"{len(many.cases)} cases: {many_ms / few_ms:.1f} times our time for {len(few.cases)}",
        ),
    ]  # fmt: skip


def _enrol(pictures: list[Picture]) -> CaseBase:
    """Random cells of other photos than those timed, enrolled by the paper's rule."""
    cells = [measure_cells(picture) for picture in pictures]
    all_modes = np.concatenate([each.modes.reshape(3, -1).T for each in cells])
    all_energies = np.concatenate([each.energies.reshape(3, -1).T for each in cells])
    modes, energies = np.zeros((_MANY, 3), np.int32, order="F"), np.zeros((_MANY, 3), np.int32, order="F")
    cases: list[Case] = []
    for row in np.random.default_rng(0).permutation(len(all_modes))[: 20 * _MANY]:
        case, count = (
            Case("any", tuple(all_modes[row].tolist()), tuple(all_energies[row].tolist())),
            len(cases),
        )
        if count == _MANY:
            break
        if first_match(modes[:count], energies[:count], case) is None:
            modes[count], energies[count] = case.modes, case.energies
            cases.append(case)
    return CaseBase(cases)
