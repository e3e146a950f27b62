"""Which outlet a grade goes to."""

from collections.abc import Sequence

from beltsort.grades import UNKNOWN, is_kind_of, lineage
from beltsort.site.schema import Site


class Routes:
    """Outlets are indices into the site's `outlets`."""

    def __init__(self, site: Site, grades: Sequence[str]) -> None:
        self._site = site
        self.rest = len(site.banks)
        self._unknown, self._tangled = (
            self.rest if name is None else site.outlets.index(name)
            for name in (site.sorting.unknown_to, site.sorting.tangled_to)
        )
        self._by_grade = {UNKNOWN: self._unknown}
        self._undecided: set[str] = set()
        for family in {name for grade in grades for name in lineage(grade)}:
            # "Some kind of paper" is enough only if all kinds go the same way, or paper is a grade itself.
            kinds = [family] if family in grades else [grade for grade in grades if is_kind_of(grade, family)]
            outlets = set(map(self.outlet_of_grade, kinds))
            if len(outlets) > 1:
                self._undecided.add(family)
            self._by_grade[family] = outlets.pop() if len(outlets) == 1 else self._unknown

    def outlet_of_verdict(self, grade: str, tangled: bool) -> int:
        return self._tangled if tangled else self._by_grade[grade]

    def why(self, grade: str, tangled: bool) -> str:
        """The key of the site file that chose the outlet."""
        if tangled:
            return "tangled_to"
        if grade == UNKNOWN or grade in self._undecided:
            return "unknown_to"
        if (outlet := self._by_grade[grade]) == self.rest:
            return "rest_outlet"
        return "eject" if self._site.banks[outlet].eject is not None else "eject_all_but"

    def outlet_of_grade(self, grade: str) -> int:
        """The bank that names it most exactly, else the nearest "all but" bank that does not spare it."""
        banks = sorted(enumerate(self._site.banks), key=lambda each: each[1].distance_mm)
        for name in lineage(grade):
            for index, bank in banks:
                if name in (bank.eject or []):
                    return index
        for index, bank in banks:
            if bank.eject_all_but is not None and not set(lineage(grade)).intersection(bank.eject_all_but):
                return index
        return self.rest
