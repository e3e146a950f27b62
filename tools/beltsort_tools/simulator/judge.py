"""Compares what the sorter did with the simulator's truth."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from beltsort.grades import is_kind_of
from beltsort.items.item import Footprint
from beltsort.loop.sorter import Decision
from beltsort.shots.routes import Routes
from beltsort.site.schema import Site
from beltsort_tools.simulator.stream import Placed, shared_mm2

_MATCH_SHARE = 0.3
"""A report is of an item if they share this much of the smaller one's area."""


@dataclass
class OutletScore:
    items: int = 0
    mass_g: float = 0.0
    right_mass_g: float = 0.0
    due_mass_g: float = 0.0
    """All that belonged here."""

    @property
    def purity(self) -> float | None:
        return self.right_mass_g / self.mass_g if self.mass_g else None

    @property
    def recovery(self) -> float | None:
        return self.right_mass_g / self.due_mass_g if self.due_mass_g else None


@dataclass
class Score:
    outlets: dict[str, OutletScore]
    items: int = 0
    found_once: int = 0
    right_grade: int = 0
    right_outlet: int = 0
    phantoms: int = 0
    """Reports where no item lay."""
    decided_by: Counter[str] = field(default_factory=Counter)
    actions: Counter[str] = field(default_factory=Counter)


def items_under(footprint: Footprint, items: Sequence[Placed]) -> list[Placed]:
    return [
        item
        for item in items
        if (shared := shared_mm2(item.footprint, footprint))
        and shared >= _MATCH_SHARE * min(item.footprint.area_mm2, footprint.area_mm2)
    ]


class Judge:
    def __init__(self, site: Site, grades: Sequence[str]) -> None:
        self._outlets = site.outlets
        self._routes = Routes(site, grades)
        self._grades = grades
        self._reports: dict[Placed, list[tuple[Decision, int]]] = defaultdict(list)
        self.score = Score({name: OutletScore() for name in site.outlets})

    def note(self, decision: Decision, items: Sequence[Placed]) -> None:
        """`items` are those that lay under the decision's footprint."""
        self.score.phantoms += not items
        self.score.decided_by[decision.verdict.decided_by] += 1
        self.score.actions[str(decision.action)] += 1
        for item in items:
            self._reports[item].append((decision, len(items)))

    def retire(self, item: Placed, outlet: int) -> None:
        score, sprite, reports = self.score, item.sprite, self._reports.pop(item, [])
        # A photo labelled only "paper" is right wherever some kind of paper goes.
        kinds = [grade for grade in self._grades if is_kind_of(grade, sprite.grade)] or [sprite.grade]
        due = [self._routes.outlet_of_grade(grade) for grade in kinds]
        score.items += 1
        score.found_once += len(reports) == 1 and reports[0][1] == 1
        if reports:
            largest, _ = max(reports, key=lambda report: report[0].footprint.area_mm2)
            score.right_grade += is_kind_of(largest.verdict.guess, sprite.grade)
        score.right_outlet += outlet in due
        landed = score.outlets[self._outlets[outlet]]
        landed.items += 1
        landed.mass_g += sprite.mass_g
        landed.right_mass_g += sprite.mass_g * (outlet in due)
        score.outlets[self._outlets[outlet if outlet in due else due[0]]].due_mass_g += sprite.mass_g
