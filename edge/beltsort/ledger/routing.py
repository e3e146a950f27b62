"""Where grades were meant to go, as the ledger keeps it for reports on the past."""

import json
import sqlite3
from collections.abc import Collection
from dataclasses import asdict, dataclass

from beltsort.grades import UNKNOWN, is_kind_of, lineage

Confusion = dict[str, dict[str, int]]
"""For each label: how many pictures got each verdict while unseen."""


@dataclass(frozen=True)
class Routing:
    outlets: list[str]
    """The last is the belt's end."""
    by_grade: dict[str, str]
    others_to: str
    unknown_to: str
    tangled_to: str
    odometer_needs_camera: bool = False

    @property
    def rest(self) -> str:
        return self.outlets[-1]

    def home_of(self, grade: str) -> str:
        """Where material that truly is of this grade belongs."""
        return next((self.by_grade[name] for name in lineage(grade) if name in self.by_grade), self.others_to)

    def outlet_of(self, verdict: str, grades: Collection[str]) -> str:
        """Where a bundle with these grades sends this verdict."""
        kinds = [verdict] if verdict in grades else [grade for grade in grades if is_kind_of(grade, verdict)]
        homes = set(map(self.home_of, kinds))
        return homes.pop() if len(homes) == 1 and verdict != UNKNOWN else self.unknown_to

    def to_json(self) -> str:
        return json.dumps(asdict(self))


def routings(ledger: sqlite3.Connection) -> dict[int, Routing]:
    """By the segment from which each was in force, oldest first."""
    rows = ledger.execute("SELECT segment, routing FROM routings ORDER BY segment")
    return {segment: Routing(**json.loads(text)) for segment, text in rows}


def newest_routing(ledger: sqlite3.Connection) -> Routing | None:
    return next(reversed(routings(ledger).values()), None)
