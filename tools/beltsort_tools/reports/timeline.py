"""Periods added up by shift, and into the bars of a chart."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from operator import add

from beltsort.ledger.rows import PERIOD_MS
from beltsort_tools.reports.report import Stretch
from beltsort_tools.reports.shifts import Shift
from beltsort_tools.reports.times import day_of, instant_ms

OUTSIDE = "outside shifts"
_MOST_BARS = 50
_STEPS = {1: "quarter hour", 2: "half hour", 4: "hour", 12: "3 hours", 24: "6 hours"}
Periods = Sequence[tuple[int, int, float, float, float, int, float]]


def by_shift(periods: Periods, shifts: list[Shift]) -> list[Stretch]:
    if not shifts:
        return []
    days = {day_of(row[0] * PERIOD_MS) for row in periods}
    owners: dict[int, int] = {}
    names = list(dict.fromkeys(shift.name for shift in shifts))
    for day in days | {day - timedelta(1) for day in days}:
        for shift in shifts:
            since_ms, until_ms = shift.on(day) or (0, 0)
            owners |= dict.fromkeys(
                range(since_ms // PERIOD_MS, until_ms // PERIOD_MS), names.index(shift.name)
            )
    *worked, outside = _add_up(periods, [*names, OUTSIDE], lambda period: owners.get(period, -1))
    return [*worked, outside] if outside.items else worked


def timeline(periods: Periods) -> tuple[str, list[Stretch]]:
    """What one bar covers, and the bars."""
    if not periods:
        return "", []
    first, last = min(row[0] for row in periods), max(row[0] for row in periods)
    first_day, last_day = day_of(first * PERIOD_MS), day_of(last * PERIOD_MS)
    for step, words in _STEPS.items():
        start = first - (first - instant_ms(first_day) // PERIOD_MS) % step
        if len(starts := range(start, last + 1, step)) <= _MOST_BARS:
            shown = "%H:%M" if first_day == last_day else "%a %H:%M"
            names = [f"{datetime.fromtimestamp(each * PERIOD_MS / 1000):{shown}}" for each in starts]
            return words, _add_up(periods, names, lambda period: (period - starts.start) // starts.step)
    span_days = (last_day - first_day).days + 1
    days = 1 if span_days <= _MOST_BARS else 7 * -(-span_days // (7 * (_MOST_BARS + 3)))
    firsts = [first_day + timedelta(each) for each in range(0, span_days, days)]
    names = [f"{day.day} {day:%b}" + f" {day:%y}" * (span_days > 366) for day in firsts]
    bars = _add_up(periods, names, lambda period: (day_of(period * PERIOD_MS) - first_day).days // days)
    return {1: "day", 7: "week"}.get(days, f"{days // 7} weeks"), bars


def _add_up(periods: Periods, names: Iterable[str], index_of: Callable[[int], int]) -> list[Stretch]:
    sums = [(name, [0.0] * 6) for name in names]
    for period, *amounts in periods:
        row = sums[index_of(period)][1]
        row[:] = map(add, row, amounts)
    return [
        Stretch(
            name,
            round(items),
            mass_g / 1000,
            ejected_g / 1000,
            missed_g / 1000,
            round(missed),
            unknown_g / 1000,
        )
        for name, (items, mass_g, ejected_g, missed_g, missed, unknown_g) in sums
    ]
