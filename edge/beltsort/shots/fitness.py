"""How a bundle's verdicts on a site's own pictures would be routed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from beltsort.grades import is_kind_of
from beltsort.shots.routes import Routes
from beltsort.site.schema import Site

MIN_PICTURES = 5
MIN_RIGHT_SHARE = 0.7

Confusion = Mapping[str, Mapping[str, int]]
"""For each label: how often each verdict was given."""


@dataclass(frozen=True)
class Tally:
    right: int
    pictures: int

    def __str__(self) -> str:
        return f"{self.right} of {self.pictures}"


def right_outlet(site: Site, grades: Sequence[str], confusion: Confusion, family: str) -> Tally:
    """Of the pictures labelled as some kind of `family`."""
    routes, right, pictures = Routes(site, grades), 0, 0
    for label, verdicts in confusion.items():
        if is_kind_of(label, family):
            kinds = [label] if label in grades else [each for each in grades if is_kind_of(each, label)]
            due = set(map(routes.outlet_of_grade, kinds))
            pictures += sum(verdicts.values())
            right += sum(
                count for grade, count in verdicts.items() if routes.outlet_of_verdict(grade, False) in due
            )
    return Tally(right, pictures)


def unchecked(site: Site, grades: Sequence[str], confusion: Confusion) -> list[str]:
    """Why the bundle does not count as checked on this belt. Empty if it does."""
    tallies = {name: right_outlet(site, grades, confusion, name) for name in site.routed_grades or confusion}
    reasons = [] if tallies else ["it has been scored on no pictures from this belt"]
    if few := [f"{name} ({each.pictures})" for name, each in tallies.items() if each.pictures < MIN_PICTURES]:
        reasons.append(f"it needs {MIN_PICTURES} pictures from this belt of {', '.join(few)}")
    return reasons + [
        f"it sends only {tally} pictures of {name} to their outlet, under {MIN_RIGHT_SHARE:.0%}"
        for name, tally in tallies.items()
        if tally.pictures >= MIN_PICTURES and tally.right < MIN_RIGHT_SHARE * tally.pictures
    ]
