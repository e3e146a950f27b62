"""Dates and times as people type them, in the box's time zone."""

import re
import warnings
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from dateutil import parser
from dateutil.relativedelta import relativedelta

from beltsort.errors import UserError
from beltsort.files.text import folded
from beltsort.ledger.rows import PERIOD_MS

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_YEARS = range(1970, 2200)
_CLOCK = re.compile(r"(\d{1,2})(?:[:.h]?(\d\d)(?::00)?)? ?(?:([ap])\.?m\.?|h)?", re.ASCII)
_CLOCK_AT_END = re.compile(
    r"(?:^|[ ,]+(?:at )?|(?<=\d)t)(\d{1,2}:\d\d(?::\d\d)? ?(?:[ap]m)?|\d{1,2} ?[ap]m)$"
)


@dataclass(frozen=True)
class Typed:
    """A whole day, week or month, or an instant if both ends are the same."""

    since_ms: int
    until_ms: int


def instant_ms(day: date, minutes: int = 0) -> int:
    """When the wall clock first reaches that time, so a skipped or repeated hour belongs to one side only."""
    wall = datetime.combine(day, time()) + timedelta(minutes=minutes)
    utc_ms = round(wall.timestamp() * 1000)
    while datetime.fromtimestamp((utc_ms - PERIOD_MS) / 1000) >= wall:
        utc_ms -= PERIOD_MS
    return utc_ms


def day_of(utc_ms: int) -> date:
    return datetime.fromtimestamp(utc_ms / 1000).date()


def parse_minutes(text: str) -> int:
    """A time of day. Raises ValueError with the remedy."""
    found = _CLOCK.fullmatch(folded(text))
    hours, minutes, half = (int(found[1]), int(found[2] or 0), found[3]) if found else (99, 0, None)
    if minutes > 59 or hours * 60 + minutes > 24 * 60 or (half and not 1 <= hours <= 12):
        raise ValueError(f"{text!r} is not a time of day. Write one such as 06:00 or 22:30")
    if minutes % 15:
        raise ValueError(f"totals are kept by the quarter hour, so write :00, :15, :30 or :45 for {text!r}")
    return (hours % 12 + 12 * (half == "p") if half else hours) * 60 + minutes


def parse_when(text: str, today: date) -> Typed:
    words = folded(text)
    try:
        clock = _CLOCK_AT_END.search(words)
        first, last = _parse_days(words[: clock.start()] or "today" if clock else words, today)
        if not clock:
            return Typed(instant_ms(first), instant_ms(last + timedelta(1)))
        if first != last:
            raise ValueError("a time needs a single day. Write one such as 2027-01-31 14:00")
        utc_ms = instant_ms(first, parse_minutes(clock[1]))
    except ValueError as error:
        raise UserError(f"{text}: {error}.") from None
    return Typed(utc_ms, utc_ms)


def _parse_days(words: str, today: date) -> tuple[date, date]:
    monday, month = today - timedelta(today.weekday()), today.replace(day=1)
    named = {
        "today": (today, today),
        "yesterday": (today - timedelta(1),) * 2,
        "this week": (monday, monday + timedelta(6)),
        "last week": (monday - timedelta(7), monday - timedelta(1)),
        "this month": (month, month + relativedelta(day=31)),
        "last month": (month - relativedelta(months=1), month - timedelta(1)),
    }
    for index, name in enumerate(WEEKDAYS):
        day = today - timedelta((today.weekday() - index) % 7)
        named[name] = named[name[:3]] = day, day
    if words in named:
        return named[words][0], named[words][1]
    year_leads = re.match(r"\d{4}", words) is not None
    orders = [False] if year_leads else [True] if re.match(r"\d+\. ?\d+\.", words) else [True, False]
    readings = sorted({each for order in orders if (each := _read(words, today, order))})
    if not readings:
        raise ValueError("is not a date. Write one such as 2027-01-31, 31 Jan, yesterday or last week")
    if len(readings) > 1:
        one, other = (f"{first.day} {first:%B %Y}" for first, _ in readings)
        raise ValueError(f"could be {one} or {other}. Write the month's name, or as {readings[0][0]}")
    if re.search(r"(?<!\d)\d\d-\d\d-\d\d(?!\d)", words):
        raise ValueError("the year could be first or last. Write it with four digits")
    return readings[0]


def _read(words: str, today: date, day_first: bool) -> tuple[date, date] | None:
    """Two different defaults show which fields were typed."""
    try:
        with warnings.catch_warnings(action="error"):
            early, late = (
                parser.parse(words, default=default, dayfirst=day_first)
                for default in (datetime(2000, 1, 1), datetime(2004, 12, 31))
            )
        if early.time() != time() or early.tzinfo or early.year not in _YEARS:
            return None
        if early.year != late.year:
            if early.month != late.month:
                return None
            year = today.year - ((early.month, early.day) > (today.month, today.day))
            early, late = early + relativedelta(year=year), late + relativedelta(year=year)
    except (ValueError, ArithmeticError, Warning):
        return None
    # dateutil swaps a day and a month that do not fit, which is wrong after a year.
    if (iso := re.match(r"\d{4}[-/.](\d+)", words)) and int(iso[1]) != early.month:
        return None
    return early.date(), late.date()
