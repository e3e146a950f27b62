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
        inputs = self._inputs
        # A person's own figure in the table replaces the network's.
        weighed = self._table.lookup(grade).source == "weighed"
        if (
            inputs
            and self._bpnn
            and weighed
            and subject.mm_per_px
            and subject.features.keys() >= {*inputs.features}
        ):
            values = np.array(
                [[*(subject.features[name] for name in inputs.features), *probabilities]], np.float32
            )
            return float(self._bpnn.run(None, {"features": values})[0][0, 0]), "network"
        return mass_from_table(self._table, subject, grade)


def mass_from_table(table: MassTable, subject: Subject, grade: str) -> tuple[float, str]:
    entry = table.lookup(grade)
    return entry.g_per_m2 * subject.area_mm2 / 1e6, entry.source + (
        "" if subject.mm_per_px else ", size assumed"
    )
