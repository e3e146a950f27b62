"""Starting, closing and correcting lots, from what a person typed."""

import re
from dataclasses import replace
from datetime import timedelta

from beltsort.box.folder import Box
from beltsort.clock import Clock, local_time
from beltsort.errors import UserError
from beltsort.files.tables import Row, Table
from beltsort.ledger.lots import FAR, Lot, lot_book, read_lots
from beltsort.ledger.reading import reading
from beltsort.ledger.routing import newest_routing
from beltsort_tools.reports.counts import Bounds, read_counts
from beltsort_tools.reports.report import CorrectionLine, LotLine
from beltsort_tools.reports.settings import fold
from beltsort_tools.reports.times import day_of, parse_when
from beltsort_tools.reports.words import amount

MOST_KG = 1_000_000
_MOST_NAME, _MOST_REASON = 60, 500
_UNITS_KG = {"": 1.0, "kg": 1.0, "kgs": 1.0, "t": 1000.0, "g": 0.001, "lb": 0.45359237, "lbs": 0.45359237}
_PLAUSIBLE_IF_WEIGHED, _PLAUSIBLE_IF_GUESSED = 1.8, 3.0
"""The factor between the scale and the box's count, beyond which a weight is queried."""
_CLOCK = Clock()


class ImplausibleWeightError(UserError):
    """Nothing was changed. The same call with `sure` takes the weight."""


def outlets(box: Box) -> list[str]:
    if not box.ledger.exists():
        return []
    with reading(box.ledger) as ledger:
        return routing.outlets if (routing := newest_routing(ledger)) else []


def list_lots(box: Box) -> list[Lot]:
    if not box.ledger.exists():
        return []
    with reading(box.ledger) as ledger:
        return read_lots(ledger)


def find_lot(box: Box, typed: str) -> Lot:
    return _find(list_lots(box), typed)


def counted_kg(box: Box, lot: Lot) -> float:
    return _count(box, lot)[0]


def start_lot(box: Box, outlet: str, name: str = "", clock: Clock = _CLOCK) -> Lot:
    outlet, name = _outlet(box, outlet), _text(name, "name", _MOST_NAME)
    with lot_book(box.prepare().ledger, clock.utc_ms()) as book:
        return book.start(outlet, name)


def close_lot(box: Box, outlet: str, weight: str = "", sure: bool = False, clock: Clock = _CLOCK) -> Lot:
    weight_kg = parse_weight(weight)
    if not sure:
        query_weight(box, replace(_open_at(box, list_lots(box), outlet), weight_kg=weight_kg))
    with lot_book(box.prepare().ledger, clock.utc_ms()) as book:
        return book.close(_open_at(box, book.lots, outlet), weight_kg)


def correct_lot(
    box: Box,
    lot: str,
    reason: str,
    who: str,
    *,
    name: str | None = None,
    weight: str | None = None,
    outlet: str | None = None,
    started: str | None = None,
    closed: str | None = None,
    void: bool | None = None,
    sure: bool = False,
    clock: Clock = _CLOCK,
) -> Lot:
    """None leaves a field as it is. A time without a date is the last such time."""
    if not (reason := _text(reason, "reason", _MOST_REASON)):
        raise UserError("A correction needs a reason, which goes on the lot's report. Give one.")
    with lot_book(box.prepare().ledger, now_ms := clock.utc_ms()) as book:
        new = old = _find(book.lots, lot)
        if name is not None:
            new = replace(new, name=_text(name, "name", _MOST_NAME))
        if outlet is not None:
            new = replace(new, outlet=_outlet(box, outlet))
        if started is not None:
            new = replace(new, started_ms=(utc_ms := _past(started, now_ms)), begins=book.place_at(utc_ms))
        if closed is not None and fold(closed) in ("", "none"):
            new = replace(new, closed_ms=None, weight_kg=None, ends=(FAR, FAR))
        elif closed is not None:
            new = replace(new, closed_ms=(utc_ms := _past(closed, now_ms)), ends=book.place_at(utc_ms))
        if weight is not None:
            new = replace(new, weight_kg=parse_weight(weight))
        if void is not None:
            new = replace(new, void=void)
        if new.weight_kg and new.closed_ms is None:
            raise UserError(f"{old.title}: is still open. Give the weight when you close it.")
        if not sure and new.weight_kg != old.weight_kg:
            query_weight(box, new)
        return book.correct(old, new, _text(who, "name", _MOST_NAME), reason)


def lot_line(lot: Lot) -> LotLine:
    times = local_time(lot.started_ms), None if lot.closed_ms is None else local_time(lot.closed_ms)
    return LotLine(lot.number, lot.name, lot.outlet, lot.state, *times, lot.weight_kg, lot.clock_trusted)


def correction_lines(lot: Lot) -> list[CorrectionLine]:
    return [
        CorrectionLine(local_time(each.utc_ms), each.who, each.what, each.old, each.new, each.reason)
        for each in lot.corrections
    ]


def parse_weight(text: str) -> float | None:
    if (words := fold(text)) in ("", "none"):
        return None
    number, unit = (found[1], found[2]) if (found := re.fullmatch(r"(.*?) ?([a-z]*)", words)) else ("", "")
    row = Row(1, {"kg": number})
    try:
        weight = Table("", ["kg"], [row], ";").positive(row, "kg") or 0
    except UserError:
        if two_ways := re.fullmatch(r"([1-9]\d{0,2})[.,](\d{3})", number):
            raise UserError(
                f"The weight {text} could be {two_ways[1]}{two_ways[2]} or {two_ways[1]}.{two_ways[2]}0. "
                "Write it in one of those ways."
            ) from None
        weight = 0
    if not 0.001 <= (weight_kg := weight * _UNITS_KG.get(unit, 0)) <= MOST_KG:
        raise UserError(f"{text!r} is not a lot's weight. Give kilograms above 0, such as 412.5.")
    return round(weight_kg, 3)


def query_weight(box: Box, lot: Lot) -> None:
    if lot.weight_kg is None:
        return
    expected_kg, factor = _count(box, lot)
    if not expected_kg / factor <= lot.weight_kg <= expected_kg * factor:
        counted = f"about {amount(expected_kg)} kg" if expected_kg else "nothing"
        raise ImplausibleWeightError(
            f"{lot.title}: the scale says {amount(lot.weight_kg)} kg, but the box counted {counted} into "
            f"{lot.outlet}. Check the unit, the tare, the outlet and when the lot was started."
        )


def _count(box: Box, lot: Lot) -> tuple[float, float]:
    """Kilograms, and the factor by which they may plausibly be off."""
    with reading(box.ledger) as ledger:
        ended = [
            each for each in read_counts(ledger, Bounds.of_lot(lot)).totals if each.ended_in == lot.outlet
        ]
    mass_g = sum(each.mass_g for each in ended)
    is_weighed = sum(each.mass_g for each in ended if each.weighed) > 0.8 * mass_g
    return mass_g / 1000, _PLAUSIBLE_IF_WEIGHED if is_weighed else _PLAUSIBLE_IF_GUESSED


def _find(lots: list[Lot], typed: str) -> Lot:
    words = fold(typed)
    numbered = [lot for lot in lots if words in (str(lot.number), f"lot {lot.number}", f"#{lot.number}")]
    named = sorted((lot for lot in lots if lot.name and fold(lot.name) == words), key=lambda lot: lot.void)
    # A number always means the lot's own number, or some lots could not be named at all.
    if found := numbered or named or [lot for lot in lots if fold(lot.outlet) == words and not lot.void]:
        return found[0]
    raise UserError(f"There is no lot {typed!r}. Give a number, name or outlet from beltsort lot list.")


def _outlet(box: Box, typed: str) -> str:
    if not (known := outlets(box)):
        raise UserError(f"{box.root}: the sorter has not run here yet. Start it, or check --state.")
    if found := [name for name in known if fold(name) == fold(typed)]:
        return found[0]
    raise UserError(f"There is no outlet {typed!r}. Use one of: {', '.join(known)}.")


def _open_at(box: Box, lots: list[Lot], outlet: str) -> Lot:
    if found := [lot for lot in lots if lot.is_open and fold(lot.outlet) == fold(outlet)]:
        return found[0]
    raise UserError(f"No lot is open at {_outlet(box, outlet)}. Start one with beltsort lot start.")


def _text(typed: str, what: str, most: int) -> str:
    text = " ".join(typed.split())
    if len(text) > most or not text.isprintable():
        raise UserError(f"The {what} must be printable text of at most {most} characters. Change it.")
    return text


def _past(typed: str, now_ms: int) -> int:
    when = parse_when(typed, today := day_of(now_ms))
    if when.since_ms != when.until_ms:
        raise UserError(f"{typed}: has no time of day. Write one such as 14:30 or yesterday 22:00.")
    if when.since_ms > now_ms and re.fullmatch(r"[\d: apm]+", fold(typed)):
        when = parse_when(typed, today - timedelta(1))
    if when.since_ms > now_ms:
        raise UserError(f"{typed}: is still to come. Check the date and the box's clock.")
    return when.since_ms
