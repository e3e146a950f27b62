"""Compiles or loads the kernels before they are needed: python -m beltsort.loop.warm_up"""

import numpy as np

from beltsort.cells.features import measure_cells
from beltsort.graders.case_index import CaseIndex
from beltsort.items.belt_model import BeltModel, cell_levels


def warm_up() -> None:
    picture = np.full((12, 12, 3), 50, np.uint8)
    levels = cell_levels(picture)
    BeltModel([levels] * 3).follow(levels, 0)
    CaseIndex(np.zeros((1, 3), np.int32), np.zeros((1, 3), np.int32)).count(measure_cells(picture, 4))


if __name__ == "__main__":
    warm_up()
