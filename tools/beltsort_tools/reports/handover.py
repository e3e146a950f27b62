"""The report that a stick takes away."""

from datetime import timedelta
from pathlib import Path

from beltsort.box.folder import Box
from beltsort.clock import Clock
from beltsort.files.text import write_atomically
from beltsort.ledger.reading import reading
from beltsort.ledger.rows import PERIOD_MS
from beltsort_tools.reports.build import build_report
from beltsort_tools.reports.page import as_page
from beltsort_tools.reports.spans import of_dates
from beltsort_tools.reports.times import day_of, instant_ms

_DAYS = 30


def write_recent_report(box: Box, path: Path) -> None:
    """It ends on the day of the last item, since a box may have stood idle or have lost its clock."""
    with reading(box.ledger) as ledger:
        found = ledger.execute(
            "SELECT period FROM totals ORDER BY segment DESC, period DESC LIMIT 1"
        ).fetchone()
    end = day_of(found[0] * PERIOD_MS if found else Clock().utc_ms()) + timedelta(1)
    span = of_dates(instant_ms(end - timedelta(_DAYS)), instant_ms(end))
    write_atomically(path, as_page(build_report(box, span)).encode())
