"""Questions put to the ledger. They never hold up the service's writing."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from beltsort.clock import local_time
from beltsort.errors import UserError
from beltsort.files.tables import format_table
from beltsort.ledger.rows import PERIOD_MS
from beltsort.ledger.schema import open_to_read

Record = dict[str, Any]


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    if not path.is_file():
        raise UserError(f"{path}: does not exist, so nothing has been sorted here. Check --state.")
    try:
        with closing(open_to_read(path)) as ledger:
            yield ledger
    except sqlite3.Error as error:
        raise UserError(f"{path}: cannot be read ({error}). See what beltsort health says.") from None


def last_items(path: Path, count: int, grade: str | None = None, result: str | None = None) -> list[Record]:
    with reading(path) as ledger:
        rows = ledger.execute(
            "SELECT * FROM items WHERE (?1 IS NULL OR substr(grade || '/', 1, length(?1) + 1) = ?1 || '/') "
            "AND (?2 IS NULL OR result = ?2) ORDER BY id DESC LIMIT ?3",
            (grade, result, count),
        ).fetchall()
    return [_item(row) for row in reversed(rows)]


def find_item(path: Path, item_id: int) -> Record:
    with reading(path) as ledger:
        if row := ledger.execute("SELECT * FROM items WHERE id = ?", (item_id,)).fetchone():
            return _item(row)
        first, last = ledger.execute(
            "SELECT (SELECT min(id) FROM items), (SELECT max(id) FROM items)"
        ).fetchone()
    held = f"It holds items {first} to {last}, and older ones as totals" if first else "It holds no items yet"
    raise UserError(f"{path}: has no item {item_id}. {held}. List them with beltsort items.")


def last_events(path: Path, count: int) -> list[Record]:
    with reading(path) as ledger:
        rows = ledger.execute("SELECT * FROM events ORDER BY id DESC LIMIT ?", (count,)).fetchall()
    return [{"time": local_time(row["utc_ms"]), **dict(row)} for row in reversed(rows)]


def daily_totals_csv(path: Path) -> str:
    """For all time, by local day."""
    with reading(path) as ledger:
        rows = ledger.execute(
            f"SELECT date(period * {PERIOD_MS // 1000}, 'unixepoch', 'localtime') AS day, "
            "grade, outlet, result, "
            "sum(items), round(sum(mass_g) / 1000, 3), iif(min(clock_trusted), 'yes', 'no'), "
            "iif(result NOT IN ('fired', 'cut'), '', iif(min(air_checked), 'air pressure on', 'unverified'))"
            ", iif(teaching, 'yes', 'no') FROM totals GROUP BY 1, 2, 3, 4, 9 ORDER BY 1, 2, 3, 4, 9"
        ).fetchall()
    return format_table(
        (
            "day",
            "grade",
            "outlet",
            "result",
            "items",
            "estimated_kg",
            "clock_trusted",
            "ejection",
            "teaching",
        ),
        rows,
    )


def copy_ledger(path: Path, copy: Path) -> None:
    """A whole copy, also while the service writes."""
    with reading(path) as ledger:
        ledger.execute("VACUUM INTO ?", (str(copy),))


def _item(row: sqlite3.Row) -> Record:
    record = dict(row)
    flags = {
        name: bool(record[name])
        for name in ("clock_trusted", "air_checked", "teaching", "tangled", "weighed")
    }
    detail = json.loads(record.pop("detail"))
    return {"item": record.pop("id"), "time": local_time(row["utc_ms"]), **record, **flags, **detail}
