"""What a reader must know before trusting a report."""

from collections.abc import Iterator

from beltsort.box.faults import Fault
from beltsort_tools.reports.counts import EJECTED, Counts
from beltsort_tools.reports.grading import Grading
from beltsort_tools.reports.masses import unseen_belt
from beltsort_tools.reports.outlets import strangers
from beltsort_tools.reports.report import Line
from beltsort_tools.reports.settings import Settings
from beltsort_tools.reports.spans import Span
from beltsort_tools.reports.words import duration, percent


def clock_doubt(span: Span, counts: Counts) -> str:
    items = sum(each.items for each in counts.totals if not each.clock_trusted)
    if not (items or counts.of_kind("clock") or (span.lot and not span.lot.clock_trusted)):
        return ""
    harm = (
        "The lot's times may be wrong. Its contents do not depend on them"
        if span.lot
        else "Items may be counted under the wrong time or day"
    )
    return "The clock was not to be trusted" + f" for {items:,} items" * bool(items) + f". {harm}."


def notes_on_line(span: Span, counts: Counts, line: Line) -> Iterator[str]:
    rest = counts.routing.rest
    if span.lot and span.lot.state != "closed":
        yield "This lot is void." if span.lot.void else "This lot is still open, so its figures will change."
    if not counts.totals:
        yield "No items were counted."
    if doubt := clock_doubt(span, counts):
        yield doubt
    if any(each.name == Fault.LEDGER_DAMAGED.label for each in counts.of_kind("fault")):
        yield "The ledger was damaged in this time, so items may be missing."
    if any(each.result in EJECTED and not each.air_checked for each in counts.totals):
        yield "Ejection unverified: there is no air pressure switch, so a shot may have had no air."
    if watched := sum(each.items for each in counts.totals if each.result == "watched"):
        yield f"The box only watched {watched:,} items that it would have ejected. They ended in {rest}."
    if counts.totals and (unseen := sum(unseen_belt(counts))) >= 0.005:
        yield f"About {percent(unseen / (1 + unseen))} of the belt may have passed unseen into {rest}."
    if (off_s := line.down_s - sum(each.brief_s for each in counts.of_kind("down"))) > 1:
        yield f"The sorter was off for {duration(off_s)}. What passed then is in {rest}, uncounted."
    if line.teaching_items:
        yield f"{line.teaching_items:,} items of taught piles are left out. Keep them out of the bales too."
    if counts.routes_changed:
        yield "The routes changed in this time. Purity and recovery are judged by the last ones."


def notes_on_settings(
    settings: Settings, counts: Counts, grading: Grading, shown: list[str]
) -> Iterator[str]:
    if grading.unchecked:
        yield (
            f"Not checked on this belt: {', '.join(grading.unchecked)}. "
            "Teach or audit these grades to narrow the intervals."
        )
    for limit in settings.limits:
        if limit.outlet in shown and (names := strangers(limit, grading.grades)):
            yield (
                f"The limit {limit.name} names {', '.join(names)}, which the box cannot tell apart. "
                "Check the name, or teach it."
            )
    named = {
        "limits": [each.outlet for each in settings.limits],
        "prices": list(settings.prices.per_tonne),
        "banks": list(settings.banks),
    }
    for table, outlets in named.items():
        if lost := sorted(set(outlets) - set(counts.outlets)):
            yield f"The table of {table} names {', '.join(lost)}, which is no outlet. Correct it."
    if named["prices"] and (unpriced := [name for name in shown if name not in named["prices"]]):
        yield f"The value leaves out {', '.join(unpriced)}, for lack of a price."
