"""Mass per area for each grade: the estimate where nothing was weighed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from beltsort.errors import UserError
from beltsort.files.tables import format_table, parse_table
from beltsort.grades import is_kind_of, lineage

_COLUMNS = ("grade", "g_per_m2")

# Rough guesses for packaging as it lies on a belt: folded, flattened or hollow.
_GUESSES_G_PER_M2 = {"cardboard": 600.0, "glass": 15000.0, "metal": 2500.0, "paper": 250.0, "plastic": 1300.0}
_OTHER_G_PER_M2 = 1000.0


@dataclass(frozen=True)
class MassTable:
    g_per_m2: Mapping[str, float]

    def lookup(self, grade: str) -> float:
        for table in (self.g_per_m2, _GUESSES_G_PER_M2):
            for name in lineage(grade):
                if name in table:
                    return table[name]
        return _OTHER_G_PER_M2

    def changed_by(self, edits: "MassTable", grades: Sequence[str], source: str) -> "MassTable":
        """An edit to a family applies to all its kinds. Grades that are not edited keep their value."""
        for name in edits.g_per_m2:
            if not any(is_kind_of(grade, name) for grade in grades):
                raise UserError(f"{source}: the bundle has no grade {name!r}. Use {', '.join(grades)}.")
        edited = {grade for grade in grades if edits.g_per_m2.keys() & lineage(grade)}
        return MassTable({grade: (edits if grade in edited else self).lookup(grade) for grade in grades})

    def to_csv(self) -> str:
        return format_table(_COLUMNS, ((grade, round(value, 1)) for grade, value in self.g_per_m2.items()))


def parse_mass_table(text: str, source: str) -> MassTable:
    table = parse_table(text, source, _COLUMNS)
    values: dict[str, float] = {}
    for row in table.rows:
        if (grade := table.grade(row)) in values:
            raise table.error(row, "grade", f"{grade} is listed twice. Delete one row")
        table.text(row, "g_per_m2")
        values[grade] = table.positive(row, "g_per_m2") or 0.0
    return MassTable(values)
