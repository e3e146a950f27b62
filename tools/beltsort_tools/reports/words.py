"""Figures and times as a reader wants them."""

from datetime import datetime

from beltsort_tools.reports.report import Estimate


def moment(utc_ms: int) -> str:
    local = datetime.fromtimestamp(utc_ms / 1000)
    return f"{local:%a} {local.day} {local:%b %Y %H:%M}"


def amount(value: float) -> str:
    """Three digits, or all of a whole number."""
    size = abs(value)
    return f"{value:,.{0 if size >= 99.95 or not size else 1 if size >= 9.995 else 2 if size >= 0.1 else 3}f}"


def percent(share: float) -> str:
    """Never rounded to none or all, unless it is."""
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.{int(0 < seconds < 10)}f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours:,} h {minutes:02} min" if hours else f"{minutes} min"


def share_range(estimate: Estimate) -> str:
    return f"{percent(estimate.low)} to {percent(estimate.high)}"


def amount_range(estimate: Estimate) -> str:
    return f"{amount(estimate.low)} to {amount(estimate.high)}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
