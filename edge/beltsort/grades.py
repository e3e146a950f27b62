"""Grade names, nested by a slash: paper/white is a kind of paper."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

UNKNOWN = "unknown"


@lru_cache
def normalise_grade(name: str) -> str:
    """One spelling for a name however it was typed. Raises ValueError for one that cannot be a grade."""
    levels = [" ".join(level.split()) for level in re.split(r"[/\\]", name)]
    grade = unicodedata.normalize("NFC", "/".join(levels)).lower()
    if not all(levels) or any(unicodedata.category(letter) == "Cc" for letter in grade):
        raise ValueError(f"{name!r} is not a grade: give a name such as cardboard or paper/white")
    if grade == UNKNOWN:
        raise ValueError(f"{UNKNOWN!r} is the verdict for items that fit no grade: choose another name")
    return grade


def is_kind_of(grade: str, family: str) -> bool:
    return grade == family or grade.startswith(family + "/")


def family(grade: str) -> str:
    return grade.partition("/")[0]


def lineage(grade: str) -> list[str]:
    """The grade and all that it is a kind of, most specific first."""
    levels = grade.split("/")
    return ["/".join(levels[:depth]) for depth in range(len(levels), 0, -1)]


def most_specific(grades: Iterable[str]) -> list[str]:
    """Those of the grades that no other is a kind of, sorted."""
    names = set(grades)
    return sorted(names - {family for name in names for family in lineage(name)[1:]})


class GradeTree:
    def __init__(self, grades: Sequence[str]) -> None:
        self._members: dict[str, list[int]] = defaultdict(list)
        self._children: dict[str, dict[str, None]] = defaultdict(dict)
        self._own = {grade: index for index, grade in enumerate(grades)}
        for grade, index in self._own.items():
            for name in lineage(grade):
                self._members[name].append(index)
                self._children[name.rpartition("/")[0]][name] = None

    def likeliest(self, probabilities: Iterable[float]) -> list[tuple[str, float]]:
        """The likeliest family, then its likeliest kind, and so on, each with its probability."""
        shares = [float(share) for share in probabilities]
        path: list[tuple[str, float]] = []
        name = ""
        while self._children.get(name):
            totals = {
                child: sum(shares[index] for index in self._members[child]) for child in self._children[name]
            }
            child = max(totals, key=totals.__getitem__)
            if name in self._own and shares[self._own[name]] > totals[child]:
                break
            path.append((name := child, min(totals[child], 1.0)))
        return path
