"""Grade names, nested by a slash: paper/white is a kind of paper."""

import re
import unicodedata

UNKNOWN = "unknown"


def normalise_grade(name: str) -> str:
    """One spelling for a name however it was typed. Raises ValueError for one that cannot be a grade."""
    levels = [" ".join(level.split()) for level in re.split(r"[/\\]", name)]
    grade = unicodedata.normalize("NFC", "/".join(levels)).lower()
    if not all(levels):
        raise ValueError(f"{name!r} is not a grade: give a name such as cardboard or paper/white")
    if grade == UNKNOWN:
        raise ValueError(f"{UNKNOWN!r} is the verdict for items that fit no grade: choose another name")
    return grade


def is_kind_of(grade: str, family: str) -> bool:
    return grade == family or grade.startswith(family + "/")


def lineage(grade: str) -> list[str]:
    """The grade and all that it is a kind of, most specific first."""
    levels = grade.split("/")
    return ["/".join(levels[:depth]) for depth in range(len(levels), 0, -1)]
