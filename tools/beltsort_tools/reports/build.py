"""Puts a report together."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from beltsort.box.folder import Box
from beltsort.clock import Clock, local_time
from beltsort.grades import UNKNOWN
from beltsort.ledger.lots import Lot, read_lots
from beltsort.ledger.reading import reading
from beltsort.ledger.rows import AIR, BELT, MISSES
from beltsort_tools.reports import report as parts
from beltsort_tools.reports.audits import read_audits
from beltsort_tools.reports.counts import EJECTED, Counts, Total, read_counts, read_periods
from beltsort_tools.reports.grading import draw_grading
from beltsort_tools.reports.lots import ImplausibleWeightError, correction_lines, lot_line, query_weight
from beltsort_tools.reports.masses import draw_masses
from beltsort_tools.reports.notes import clock_doubt, notes_on_line, notes_on_settings
from beltsort_tools.reports.outlets import judge_outlet, value_of
from beltsort_tools.reports.settings import Settings, read_settings
from beltsort_tools.reports.spans import Span
from beltsort_tools.reports.thresholds import read_sample, try_thresholds
from beltsort_tools.reports.timeline import by_shift, timeline
from beltsort_tools.reports.words import moment, plural

_CLOCK = Clock()


def build_report(box: Box, span: Span, clock: Clock = _CLOCK) -> parts.Report:
    settings, lot = read_settings(box), span.lot
    with reading(box.ledger) as ledger:
        # One snapshot, so that the tables agree with each other while the service writes.
        ledger.executescript("PRAGMA temp_store = MEMORY; BEGIN")
        counts, periods = read_counts(ledger, span.bounds), np.array(read_periods(ledger, span.bounds))
        sample = read_sample(ledger, span.bounds, numbers := counts.item_numbers)
        lots = [lot] if lot else [each for each in reversed(read_lots(ledger)) if _overlaps(each, span)]
    bundles = sorted({each.bundle for each in counts.totals})
    audits, bad_lines = read_audits(box)
    within = [each for each in audits if span.bounds.holds(each.item, each.utc_ms, numbers)]
    outside = [
        each
        for each in audits
        if each.bundle in bundles and not span.bounds.holds(each.item, each.utc_ms, numbers)
    ]
    shown = [name for name in counts.outlets if not lot or name == lot.outlet]
    line, scale_kg = _line(counts), lot.weight_kg if lot else None
    notes = [*notes_on_line(span, counts, line), *_weight_doubt(box, lot)]
    if bad_lines:
        notes.append(f"audits.csv has {plural(len(bad_lines), 'unreadable row')}, from line {bad_lines[0]}.")
    outlets, what_if, value, pictures = [], [], None, 0
    if counts.totals:
        # A fixed seed, so that a closed lot reads the same each time.
        random = np.random.default_rng(0)
        grading = draw_grading(counts, within, outside, random)
        scale = (lot.outlet, scale_kg) if lot and scale_kg else None
        masses = draw_masses(counts, grading, settings.banks, scale, random)
        outlets = [judge_outlet(name, counts, grading.grades, masses, settings) for name in shown]
        what_if = try_thresholds(sample, grading, masses.g_per_mm2, counts.routing, shown)
        value, pictures = value_of(shown, masses, settings), grading.pictures
        notes += notes_on_settings(settings, counts, grading, shown)
    grades = _sums(
        (each for each in counts.totals if each.ended_in in shown), lambda t: (t.ended_in, t.grade)
    )
    misses = _sums((each for each in counts.totals if each.result in MISSES), lambda t: (t.outlet, t.result))
    step, bars = timeline(periods)
    return parts.Report(
        format=parts.REPORT_FORMAT,
        kind=span.kind,
        title=span.title,
        when=f"{moment(span.since_ms)} to {moment(span.until_ms) if span.until_ms else 'now'}",
        since=local_time(span.since_ms),
        until=local_time(span.until_ms) if span.until_ms else None,
        box=box.name,
        made=local_time(clock.utc_ms()),
        clock_trusted=not clock_doubt(span, counts),
        notes=notes,
        currency=settings.prices.currency,
        value=value,
        outlets=outlets,
        grades=sorted((parts.GradeCount(*row) for row in grades), key=lambda each: shown.index(each.outlet)),
        line=line,
        misses=[parts.Miss(*row) for row in misses],
        blind=[
            parts.Blindness(each.name, each.seconds, each.belt_mm / 1000) for each in counts.of_kind("blind")
        ],
        air=_air(counts, settings),
        shifts=by_shift(periods, settings.shifts) if span.kind == "dates" else [],
        timeline_step=step,
        timeline=bars,
        what_if=what_if,
        lots=list(map(lot_line, lots)),
        corrections=correction_lines(lot) if lot else [],
        evidence=parts.Evidence(bundles, pictures, len(within), len(outside), scale_kg, len(sample)),
    )


def _overlaps(lot: Lot, span: Span) -> bool:
    return lot.started_ms < (span.until_ms or 0) and (lot.is_open or (lot.closed_ms or 0) > span.since_ms)


def _weight_doubt(box: Box, lot: Lot | None) -> list[str]:
    try:
        if lot:
            query_weight(box, lot)
    except ImplausibleWeightError as error:
        return [f"{error} If the weight is right, the purity is less sure than it reads."]
    return []


def _sums(
    totals: Iterable[Total], key: Callable[[Total], tuple[str, str]]
) -> list[tuple[str, str, int, float]]:
    """Items and kilograms, the heaviest first."""
    groups = defaultdict(list)
    for each in totals:
        groups[key(each)].append(each)
    rows = [
        (*names, sum(t.items for t in group), sum(t.mass_g for t in group) / 1000)
        for names, group in groups.items()
    ]
    return sorted(rows, key=lambda row: -row[3])


def _line(counts: Counts) -> parts.Line:
    totals, moved = counts.totals, counts.of_kind(BELT)
    unknown = [each for each in totals if each.grade == UNKNOWN]
    return parts.Line(
        items=sum(each.items for each in totals),
        counted_kg=sum(each.mass_g for each in totals) / 1000,
        unknown_items=sum(each.items for each in unknown),
        unknown_kg=sum(each.mass_g for each in unknown) / 1000,
        shots=sum(each.items for each in totals if each.result in (*EJECTED, *MISSES)),
        missed_shots=sum(each.items for each in totals if each.result in MISSES),
        moving_s=sum(each.seconds for each in moved),
        belt_m=sum(each.belt_mm for each in moved) / 1000,
        blind_s=sum(each.seconds for each in counts.of_kind("blind")),
        down_s=sum(each.seconds for each in counts.of_kind("down")),
        teaching_items=counts.teaching_items,
    )


def _air(counts: Counts, settings: Settings) -> list[parts.AirUse]:
    flows = {
        name: each.nozzle_l_per_min / 60 for name, each in settings.banks.items() if each.nozzle_l_per_min
    }
    return [
        parts.AirUse(
            each.name,
            each.events,
            each.seconds,
            flows[each.name] * each.seconds if each.name in flows else None,
        )
        for each in counts.of_kind(AIR)
    ]
