"""A report as tables of text, for the terminal and the page alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from beltsort_tools.reports.report import CorrectionLine, Estimate, LotLine, Report
from beltsort_tools.reports.words import amount, amount_range, duration, percent, plural, share_range

_LEAST_SHARE = 0.0005


@dataclass(frozen=True)
class Sheet:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: range = range(0)
    """The columns that hold numbers."""


def outlet_sheets(report: Report) -> dict[str, Sheet]:
    """What the page shows on each outlet's card."""
    outlets, rows = report.outlets, []
    for each in outlets:
        rows += [
            (each.name, "mass, kg", *_amounts(each.mass_kg)),
            ("", "purity", *_shares(each.purity)),
            ("", "recovery", *_shares(each.recovery)),
            *([("", f"value {report.currency}".strip(), *_amounts(each.value))] if each.value else []),
        ]
    if report.value and len(outlets) > 1:
        rows.append(("all", f"value {report.currency}".strip(), *_amounts(report.value)))
    return {
        "outlets": Sheet("Estimates, by mass", ["outlet", "", "estimate", "95% interval"], rows, range(2, 4)),
        "limits": Sheet(
            "Buyers' limits",
            ["outlet", "limit", "at most", "estimate", "95% interval", "verdict"],
            [
                (o.name, c.name, f"{c.most * 100:g}%", *_shares(c.share), c.verdict)
                for o in outlets
                for c in o.limits
            ],
            range(2, 5),
        ),
        "parts": Sheet(
            "What does not belong",
            ["outlet", "grade", "estimate", "95% interval"],
            [
                (each.name, part.grade, *_shares(part.share))
                for each in outlets
                for part in each.parts
                if not part.belongs and part.share.value >= _LEAST_SHARE
            ],
            range(2, 4),
        ),
    }


def line_sheets(report: Report) -> dict[str, Sheet]:
    line = report.line
    return {
        "grades": Sheet(
            "Mass by grade and outlet, as the box counted it",
            ["outlet", "grade", "items", "kg"],
            [(each.outlet, each.grade, f"{each.items:,}", amount(each.counted_kg)) for each in report.grades],
            range(2, 4),
        ),
        "line": Sheet(
            "The whole line",
            ["", ""],
            [
                ("counted", f"{plural(line.items, 'item')}, {amount(line.counted_kg)} kg"),
                ("unknown", f"{plural(line.unknown_items, 'item')}, {amount(line.unknown_kg)} kg"),
                ("missed shots", f"{line.missed_shots:,} of {line.shots:,}"),
                ("belt running", f"{duration(line.moving_s)}, {amount(line.belt_m)} m"),
                ("blind", duration(line.blind_s)),
                ("sorter off", duration(line.down_s)),
            ],
            range(1, 2),
        ),
        "misses": Sheet(
            "Missed shots",
            ["meant for", "result", "items", "kg"],
            [
                (each.outlet, each.result, f"{each.items:,}", amount(each.counted_kg))
                for each in report.misses
            ],
            range(2, 4),
        ),
        "blind": Sheet(
            "Time blind",
            ["cause", "time", "belt, m"],
            [(each.cause, duration(each.seconds), amount(each.belt_m)) for each in report.blind],
            range(1, 3),
        ),
        "air": Sheet(
            "Air use",
            ["bank", "pulses", "nozzle time", "litres"],
            [
                (
                    each.outlet,
                    f"{each.pulses:,}",
                    duration(each.open_s),
                    amount(each.litres) if each.litres else "-",
                )
                for each in report.air
            ],
            range(1, 4),
        ),
        "shifts": Sheet(
            "By shift",
            ["shift", "items", "kg", "ejected kg", "unknown kg", "missed shots"],
            [
                (
                    s.name,
                    f"{s.items:,}",
                    *map(amount, (s.counted_kg, s.ejected_kg, s.unknown_kg)),
                    f"{s.missed_shots:,}",
                )
                for s in report.shifts
            ],
            range(1, 6),
        ),
        "lots": lots_sheet(report.lots if report.kind != "lot" else []),
        "corrections": corrections_sheet(report.corrections),
    }


def what_if_sheet(report: Report) -> Sheet:
    return Sheet(
        "With another confidence threshold, if every shot hit",
        ["outlet", "min_confidence", "purity", "recovery"],
        [
            (
                each.outlet,
                "in use: " * each.in_use + f"{each.min_confidence:.2f}",
                *("-" if share is None else percent(share) for share in (each.purity, each.recovery)),
            )
            for each in report.what_if
        ],
        range(1, 4),
    )


def lots_sheet(lots: Sequence[LotLine]) -> Sheet:
    rows = [
        (
            str(lot.number),
            lot.name,
            lot.outlet,
            lot.started[:16] + " (clock untrusted)" * (not lot.clock_trusted),
            lot.closed[:16] if lot.closed and lot.state == "closed" else lot.state,
            "-" if lot.weight_kg is None else f"{lot.weight_kg:,.10g}",
        )
        for lot in lots
    ]
    return Sheet("Lots", ["lot", "name", "outlet", "started", "closed", "scale, kg"], rows, range(5, 6))


def corrections_sheet(corrections: Sequence[CorrectionLine]) -> Sheet:
    rows = [(each.time[:16], each.who, each.what, each.old, each.new, each.reason) for each in corrections]
    return Sheet("Corrections", ["time", "by", "what", "was", "is", "reason"], rows)


def basis(report: Report) -> str:
    evidence = report.evidence
    sources = [
        *[f"its mistakes on {plural(evidence.pictures, 'unseen picture')} from this belt"]
        * bool(evidence.pictures),
        *[f"{plural(evidence.audits_within, 'audit')} of these items"] * bool(evidence.audits_within),
        *[f"{plural(evidence.audits_outside, 'audit')} from other times"] * bool(evidence.audits_outside),
        *([f"a scale weight of {evidence.scale_kg:,.10g} kg"] if evidence.scale_kg else []),
    ]
    listed = " and ".join(filter(None, [", ".join(sources[:-1]), *sources[-1:]]))
    return (
        "Purity, recovery and mass are estimates, because the box's own labels cannot prove them. "
        + (f"They are corrected by {listed}. " if listed else "Nothing was measured to correct them by. ")
        + "The 95% intervals allow for wrong masses, shots that miss and belt that went unseen."
    )


def _shares(estimate: Estimate | None) -> tuple[str, str]:
    return (percent(estimate.value), share_range(estimate)) if estimate else ("-", "-")


def _amounts(estimate: Estimate) -> tuple[str, str]:
    return amount(estimate.value), amount_range(estimate)
