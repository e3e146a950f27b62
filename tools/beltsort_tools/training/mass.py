"""Fits mass: the BPNN where items were weighed, and mass per area for every grade."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from beltsort.arrays import Array
from beltsort.graders.mass_table import AreaMass, MassTable
from beltsort.grades import is_kind_of
from beltsort_tools.training.bpnn import Bpnn
from beltsort_tools.training.lessons import Labels
from beltsort_tools.training.selection import Selection, select_features
from beltsort_tools.training.study import Notes

MIN_WEIGHED = 10


@dataclass(frozen=True)
class Weighed:
    """The lessons that have a mass and a scale, with the features that they all share."""

    rows: Array
    names: list[str]
    features: Array
    masses_g: Array
    items: Array

    @classmethod
    def among(cls, notes: Sequence[Notes]) -> "Weighed":
        rows = [row for row, each in enumerate(notes) if each.mass_g and each.features]
        names = [name for row in rows[:1] for name in notes[row].features]
        names = [name for name in names if all(name in notes[row].features for row in rows)]
        features = np.array([[notes[row].features[name] for name in names] for row in rows])
        return cls(
            np.array(rows, int),
            names,
            features,
            np.array([notes[row].mass_g for row in rows]),
            np.array([notes[row].item for row in rows]),
        )

    def fit(
        self, probabilities: Array, selection: Selection, chosen: Array | slice = slice(None)
    ) -> tuple[Bpnn, list[int]]:
        """`probabilities` were predicted for each lesson while unseen, as they will be on the belt."""
        columns = select_features(self.names, self.features[chosen], self.masses_g[chosen], selection)
        features = self.features[chosen][:, columns]
        return Bpnn.fit(
            features, probabilities[self.rows][chosen], self.masses_g[chosen], self.items[chosen]
        ), columns

    def cross_predict(self, probabilities: Array, selection: Selection, folds: Array) -> Array:
        """Each mass as estimated by a BPNN that never saw its item. NaN where none could be fitted."""
        estimates_g, folds = np.full(len(self.rows), np.nan), folds[self.rows]
        for fold in np.unique(folds):
            if (seen := folds != fold).sum() >= MIN_WEIGHED // 2:
                bpnn, columns = self.fit(probabilities, selection, seen)
                estimates_g[~seen] = bpnn.predict(
                    self.features[~seen][:, columns], probabilities[self.rows[~seen]]
                )
        return estimates_g


def fit_mass_table(notes: Sequence[Notes], labels: Labels, earlier: MassTable) -> MassTable:
    weighed = Weighed.among(notes)
    entries = {grade: earlier.lookup(grade) for grade in [*earlier.entries, *labels.grades]}
    for grade, rows in zip(labels.grades, labels.allowed[weighed.rows].T, strict=True):
        if rows.any() and entries[grade].source != "edited":
            area_m2 = weighed.features[rows, weighed.names.index("area_mm2")].sum() / 1e6
            entries[grade] = AreaMass(float(weighed.masses_g[rows].sum() / area_m2), "weighed")
    return MassTable(entries)


def with_piles(table: MassTable, notes: Sequence[Notes], piles_g: Mapping[str, float]) -> MassTable:
    """Spread the total weight of all the items of a grade over their area."""
    entries = dict(table.entries)
    for name, total_g in piles_g.items():
        areas_mm2 = defaultdict(list)
        for each in notes:
            if is_kind_of(each.grade, name):
                areas_mm2[each.item].append(each.features["area_mm2"])
        entry = AreaMass(total_g / float(sum(map(np.mean, areas_mm2.values()))) * 1e6, "pile")
        entries |= {grade: entry for grade in entries if is_kind_of(grade, name)}
    return MassTable(entries)
