"""Mass per area for each grade: the estimate where the BPNN has none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from beltsort.errors import UserError
from beltsort.files.tables import format_table, parse_table
from beltsort.grades import is_kind_of, lineage

_COLUMNS = ("grade", "g_per_m2", "source")

# Rough guesses for packaging as it lies on a belt: folded, flattened or hollow.
_GUESSES_G_PER_M2 = {"cardboard": 600.0, "glass": 15000.0, "metal": 2500.0, "paper": 250.0, "plastic": 1300.0}
_OTHER_G_PER_M2 = 1000.0


@dataclass(frozen=True)
class AreaMass:
    g_per_m2: float
    source: str
    """guess, edited, pile or weighed."""


@dataclass(frozen=True)
class MassTable:
    entries: Mapping[str, AreaMass]

    def lookup(self, grade: str) -> AreaMass:
        names = lineage(grade)
        guess = next(
            (_GUESSES_G_PER_M2[name] for name in names if name in _GUESSES_G_PER_M2), _OTHER_G_PER_M2
        )
        return next((self.entries[name] for name in names if name in self.entries), AreaMass(guess, "guess"))

    def changed_by(self, edits: "MassTable", grades: Sequence[str], source: str) -> "MassTable":
        """An edit to a family applies to all its kinds. Grades that are not edited keep their entry."""
        for name in edits.entries:
            if not any(is_kind_of(grade, name) for grade in grades):
                raise UserError(f"{source}: the bundle has no grade {name!r}. Use {', '.join(grades)}.")
        entries = {grade: self.lookup(grade) for grade in grades}
        for grade, entry in entries.items():
            if (
                edits.entries.keys() & lineage(grade)
                and (value := edits.lookup(grade).g_per_m2) != entry.g_per_m2
            ):
                entries[grade] = AreaMass(value, "edited")
        return MassTable(entries)

    def to_csv(self) -> str:
        rows = ((grade, f"{each.g_per_m2:.6g}", each.source) for grade, each in self.entries.items())
        return format_table(_COLUMNS, rows)


def parse_mass_table(text: str, source: str) -> MassTable:
    table = parse_table(text, source, _COLUMNS[:2])
    entries: dict[str, AreaMass] = {}
    for row in table.rows:
        if (grade := table.grade(row)) in entries:
            raise table.error(row, "grade", f"{grade} is listed twice. Delete one row")
        if (g_per_m2 := table.positive(row, "g_per_m2")) is None:
            raise table.error(row, "g_per_m2", "is empty. Fill it in or delete the row")
        entries[grade] = AreaMass(g_per_m2, row.cells.get("source") or "edited")
    return MassTable(entries)
