"""Periods added up by shift, and into the bars of a chart."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta

import numpy as np

from beltsort.arrays import Array
from beltsort.ledger.rows import PERIOD_MS
from beltsort_tools.reports.report import Stretch
from beltsort_tools.reports.shifts import Shift
from beltsort_tools.reports.times import day_of, instant_ms

OUTSIDE = "outside shifts"
_MOST_BARS = 53
_PERIODS_A_DAY = 96
_STEPS = {1: "quarter hour", 2: "half hour", 4: "hour", 12: "3 hours", 24: "6 hours"}


def by_shift(periods: Array, shifts: list[Shift]) -> list[Stretch]:
    """`periods` has the rows of `read_periods`."""
    if not shifts or not len(periods):
        return []
    names = list(dict.fromkeys(shift.name for shift in shifts))
    # A shift may have started on the day before, and local days straddle those of UTC.
    utc_days = np.unique(periods[:, 0, None] // _PERIODS_A_DAY + np.arange(-2, 2))
    windows = sorted(
        (ends[0] // PERIOD_MS, ends[1] // PERIOD_MS, names.index(shift.name))
        for day in utc_days.tolist()
        for shift in shifts
        if (ends := shift.on(date(1970, 1, 1) + timedelta(day)))
    )
    starts, stops, owners = np.array([(-np.inf, -np.inf, 0), *windows]).T
    last_begun = np.searchsorted(starts, periods[:, 0], "right") - 1
    indices = np.where(periods[:, 0] < stops[last_begun], owners[last_begun], len(names))
    *worked, outside = _add_up(periods, [*names, OUTSIDE], indices)
    return [*worked, outside] if outside.items else worked


def timeline(periods: Array) -> tuple[str, list[Stretch]]:
    """What one bar covers, and the bars."""
    if not len(periods):
        return "", []
    words, starts, names = _bars(int(periods[:, 0].min()), int(periods[:, 0].max()))
    return words, _add_up(periods, names, np.searchsorted(starts, periods[:, 0], "right") - 1)


def _bars(first: int, last: int) -> tuple[str, Sequence[int], list[str]]:
    first_day, last_day = day_of(first * PERIOD_MS), day_of(last * PERIOD_MS)
    for step, words in _STEPS.items():
        start = first - (first - instant_ms(first_day) // PERIOD_MS) % step
        if len(starts := range(start, last + 1, step)) <= _MOST_BARS:
            shown = "%H:%M" if first_day == last_day else "%a %H:%M"
            return words, starts, [f"{datetime.fromtimestamp(n * PERIOD_MS / 1000):{shown}}" for n in starts]
    span_days = (last_day - first_day).days + 1
    days = 1 if span_days <= _MOST_BARS else 7 * -(-span_days // (7 * _MOST_BARS))
    firsts = [first_day + timedelta(each) for each in range(0, span_days, days)]
    return (
        {1: "day", 7: "week"}.get(days, f"{days // 7} weeks"),
        [instant_ms(day) // PERIOD_MS for day in firsts],
        [f"{day.day} {day:%b}" + f" {day:%y}" * (span_days > 366) for day in firsts],
    )


def _add_up(periods: Array, names: list[str], indices: Array) -> list[Stretch]:
    sums = np.zeros((len(names), 6))
    np.add.at(sums, indices.astype(int), periods[:, 1:])
    return [
        Stretch(
            name,
            round(items),
            all_g / 1000,
            ejected_g / 1000,
            missed_g / 1000,
            round(missed),
            unknown_g / 1000,
        )
        for name, (items, all_g, ejected_g, missed_g, missed, unknown_g) in zip(
            names, sums.tolist(), strict=True
        )
    ]
