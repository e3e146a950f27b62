"""Each outlet's purity, recovery, value and verdict, from the draws."""

import numpy as np

from beltsort.arrays import Array
from beltsort.grades import UNKNOWN, is_kind_of
from beltsort_tools.reports.counts import EJECTED, Counts
from beltsort_tools.reports.masses import Masses, summarise
from beltsort_tools.reports.report import Estimate, LimitCheck, Outlet, Part, Verdict
from beltsort_tools.reports.settings import Limit, Settings

UNTAUGHT = "untaught material"


def judge_outlet(name: str, counts: Counts, grades: list[str], masses: Masses, settings: Settings) -> Outlet:
    kg, ended = masses.of(name), [each for each in counts.totals if each.ended_in == name]
    belongs = np.array([counts.routing.home_of(grade) == name for grade in grades])
    mass_kg, wanted_kg = kg.sum(axis=1), masses.kg[..., belongs].sum(axis=(1, 2))
    shares = kg / (mass_kg[:, None] + 1e-15) if ended else None
    parts = [
        Part(UNTAUGHT if grade == UNKNOWN else grade, bool(belongs[index]), summarise(shares[:, index]))
        for index, grade in enumerate(grades)
        if shares is not None
    ]
    limits = [_check(each, shares, grades, belongs) for each in settings.limits if each.outlet == name]
    price = settings.prices.per_tonne.get(name)
    checked = [each.air_checked for each in ended if each.result in EJECTED]
    was_met = any(counts.routing.home_of(each.grade) == name for each in counts.totals) and belongs.any()
    return Outlet(
        name,
        sum(each.items for each in ended),
        sum(each.mass_g for each in ended) / 1000,
        summarise(mass_kg),
        summarise(shares @ belongs) if shares is not None and belongs.any() else None,
        summarise(kg @ belongs / (wanted_kg + 1e-15)) if was_met else None,
        sorted(parts, key=lambda part: -part.share.value),
        limits,
        min((each.verdict for each in limits), key=list(Verdict).index, default=None),
        None if price is None else summarise(mass_kg * price / 1000),
        "" if not checked else "air pressure on" if all(checked) else "unverified",
    )


def value_of(outlets: list[str], masses: Masses, settings: Settings) -> Estimate | None:
    priced = {name: price for name, price in settings.prices.per_tonne.items() if name in outlets}
    values = [masses.of(name).sum(axis=1) * price / 1000 for name, price in priced.items()]
    return summarise(np.sum(values, axis=0)) if values else None


def strangers(limit: Limit, grades: list[str]) -> list[str]:
    """The names in a limit that the box cannot tell from other material."""
    return [name for name in limit.grades or limit.all_but if not any(is_kind_of(g, name) for g in grades)]


def _check(limit: Limit, shares: Array | None, grades: list[str], belongs: Array) -> LimitCheck:
    if shares is None or strangers(limit, grades):
        return LimitCheck(limit.name, limit.most, None, Verdict.UNSURE)
    named = np.array([any(is_kind_of(g, name) for name in limit.grades or limit.all_but) for g in grades])
    share = summarise(shares @ (named if limit.grades else ~named if limit.all_but else ~belongs))
    is_over = share.low > limit.most
    verdict = Verdict.PASS if share.high <= limit.most else Verdict.FAIL if is_over else Verdict.UNSURE
    return LimitCheck(limit.name, limit.most, share, verdict)
