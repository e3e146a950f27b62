"""What a report covers: a lot, a shift, or a range of dates."""

from dataclasses import dataclass
from datetime import timedelta

from beltsort.box.folder import Box
from beltsort.clock import Clock
from beltsort.errors import UserError
from beltsort.ledger.lots import Lot
from beltsort_tools.reports.counts import Bounds
from beltsort_tools.reports.lots import find_lot
from beltsort_tools.reports.settings import fold, read_settings
from beltsort_tools.reports.times import day_of, instant_ms, parse_when

_CLOCK = Clock()


@dataclass(frozen=True)
class Span:
    kind: str
    title: str
    since_ms: int
    until_ms: int | None
    """None for a lot that is still open."""
    bounds: Bounds
    lot: Lot | None = None


def choose_span(
    box: Box,
    lot: str = "",
    shift: str = "",
    day: str = "",
    since: str = "",
    until: str = "",
    clock: Clock = _CLOCK,
) -> Span:
    """Today, unless told otherwise. `until` takes in the whole of a day that it names."""
    lot, shift, day, since, until = (each.strip() for each in (lot, shift, day, since, until))
    if bool(lot) + bool(shift or day) + bool(since or until) > 1:
        raise UserError("Ask for one thing: a lot, a day with or without a shift, or a range from and to.")
    if lot:
        return of_lot(find_lot(box, lot))
    if shift:
        return _of_shift(box, shift, day, clock.utc_ms())
    if until and not since:
        raise UserError(f"The range to {until} has no start. Say from when.")
    today = day_of(clock.utc_ms())
    first, last = (parse_when(each or day or "today", today) for each in (since, until))
    if day and first.since_ms == first.until_ms:
        raise UserError(f"{day}: is a moment, not a day. Leave the time out, or give a range from and to.")
    if last.until_ms <= first.since_ms:
        raise UserError(
            f"The range from {since} to {until or 'today'} ends before it starts. Check the dates."
        )
    return of_dates(first.since_ms, last.until_ms)


def of_lot(lot: Lot) -> Span:
    return Span("lot", f"{lot.title}, {lot.outlet}", lot.started_ms, lot.closed_ms, Bounds.of_lot(lot), lot)


def of_dates(since_ms: int, until_ms: int) -> Span:
    first, last = day_of(since_ms), day_of(until_ms - 1)
    title = f"{last.day} {last:%B %Y}"
    if first != last:
        title = f"{first.day} {first:%B}" + f" {first.year}" * (first.year != last.year) + f" to {title}"
    return Span("dates", title, since_ms, until_ms, Bounds.of_time(since_ms, until_ms))


def _of_shift(box: Box, name: str, day: str, now_ms: int) -> Span:
    """Without a day, the last one that has begun."""
    known = read_settings(box).shifts
    if not (shifts := [each for each in known if fold(name) in (each.name, f"{each.name} shift")]):
        names = ", ".join(dict.fromkeys(each.name for each in known))
        remedy = f"Use one of: {names}" if known else "Enter your shifts with beltsort report-table shifts"
        raise UserError(f"There is no shift {name!r}. {remedy}.")
    days = [day_of(now_ms) - timedelta(back) for back in range(8)]
    if day:
        typed = parse_when(day, days[0])
        days = [day_of(typed.since_ms)]
        if typed.until_ms != instant_ms(days[0] + timedelta(1)):
            raise UserError(f"{day}: is not a single day. Give the day on which the shift started.")
    for each in days:
        for shift in shifts:
            if (ends := shift.on(each)) and (day or ends[0] <= now_ms):
                title = f"{shift.name[0].upper()}{shift.name[1:]} shift, {each.day} {each:%B %Y}"
                return Span("shift", title, *ends, Bounds.of_time(*ends))
    raise UserError(
        f"The {shifts[0].name} shift does not start on a {days[0]:%A}. Give the day on which it started."
    )
