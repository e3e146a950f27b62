"""An item's mass: from the BPNN for grades that were weighed, and from the table for the rest."""

import numpy as np

from beltsort.arrays import Array
from beltsort.graders.bundle import MASS_MODEL, Bundle
from beltsort.graders.mass_table import MassTable
from beltsort.graders.onnx_session import open_session
from beltsort.graders.subject import Subject


class MassEstimator:
    def __init__(self, bundle: Bundle) -> None:
        self._table = bundle.masses
        self._inputs = bundle.manifest.mass
        self._bpnn = open_session(bundle.parts[MASS_MODEL]) if self._inputs else None

    def estimate(self, subject: Subject, grade: str, probabilities: Array) -> tuple[float, str]:
        """Grams, and their source. `probabilities` are per taught grade."""
        if self._inputs and self._bpnn and grade in self._inputs.grades and subject.mm_per_px:
            features = [subject.features[name] for name in self._inputs.features]
            inputs = np.array([[*features, *probabilities]], np.float32)
            return float(self._bpnn.run(None, {"features": inputs})[0][0, 0]), "network"
        return mass_from_table(self._table, subject, grade)


def mass_from_table(table: MassTable, subject: Subject, grade: str) -> tuple[float, str]:
    return table.lookup(
        grade
    ) * subject.area_mm2 / 1e6, "table" if subject.mm_per_px else "table, size assumed"
