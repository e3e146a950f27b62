"""The ledger's tables, and opening it."""

import sqlite3
from pathlib import Path

from beltsort.errors import UserError
from beltsort.ledger.rows import PERIOD_MS, QUEUED, TRAITS

LEDGER_FORMAT = 1
DAY_PERIODS = 96
SEGMENT = "(SELECT max(id) FROM segments)"
"""A new segment begins whenever a lot starts or closes, or the routes change. So lots need no clock."""
ADD_TO_TOTAL = """ON CONFLICT DO UPDATE SET items = items + excluded.items, mass_g = mass_g + excluded.mass_g,
    area_mm2 = area_mm2 + excluded.area_mm2,
    first_item = coalesce(min(first_item, excluded.first_item), first_item, excluded.first_item),
    last_item = coalesce(max(last_item, excluded.last_item), last_item, excluded.last_item)"""


def _count(row: str, sign: str) -> str:
    traits = ", ".join(f"{row}.{name}" for name in TRAITS)
    return f"""INSERT INTO totals VALUES ({row}.segment, {row}.utc_ms / {PERIOD_MS}, {traits},
        {sign}1, {sign}{row}.mass_g, {sign}{row}.area_mm2, {row}.id, {row}.id) {ADD_TO_TOTAL};"""


def _count_day(growth: str) -> str:
    traits = ", ".join(f"new.{name}" for name in TRAITS)
    sums = ", ".join(growth.format(name) for name in ("items", "mass_g", "area_mm2"))
    return f"""INSERT INTO day_totals VALUES (new.segment, new.period - new.period % {DAY_PERIODS}, {traits},
        {sums}, new.first_item, new.last_item) {ADD_TO_TOTAL};"""


_TOTALS = f"""(segment INTEGER, period INTEGER, bundle TEXT, grade TEXT, outlet TEXT, result TEXT,
    clock_trusted INTEGER, air_checked INTEGER, teaching INTEGER, tangled INTEGER, weighed INTEGER,
    items INTEGER, mass_g REAL, area_mm2 REAL, first_item INTEGER, last_item INTEGER,
    PRIMARY KEY (segment, period, {", ".join(TRAITS)})) WITHOUT ROWID"""
# Triggers keep the totals in the same transaction as the rows. None fires on delete, so totals outlive them.
_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE items (id INTEGER PRIMARY KEY, utc_ms INTEGER, clock_trusted INTEGER, grade TEXT,
    confidence REAL, decided_by TEXT, mass_g REAL, outlet TEXT, result TEXT, bundle TEXT, air_checked INTEGER,
    detail TEXT, area_mm2 REAL, teaching INTEGER, tangled INTEGER, weighed INTEGER, segment INTEGER);
CREATE INDEX queued ON items (id) WHERE result = '{QUEUED}';
CREATE TABLE events (id INTEGER PRIMARY KEY, utc_ms INTEGER, kind TEXT, name TEXT, detail TEXT,
    seconds REAL, belt_mm REAL);
CREATE TABLE totals {_TOTALS};
CREATE TABLE day_totals {_TOTALS};
CREATE TABLE event_totals (segment INTEGER, period INTEGER, kind TEXT, name TEXT, events INTEGER,
    seconds REAL, belt_mm REAL, PRIMARY KEY (segment, period, kind, name)) WITHOUT ROWID;
CREATE TABLE wear (bank TEXT, nozzle INTEGER, pulses INTEGER, open_ms REAL,
    PRIMARY KEY (bank, nozzle)) WITHOUT ROWID;
CREATE TABLE marks (name TEXT PRIMARY KEY, value INTEGER) WITHOUT ROWID;
CREATE TABLE segments (id INTEGER PRIMARY KEY, utc_ms INTEGER);
CREATE TABLE routings (segment INTEGER PRIMARY KEY, routing TEXT);
CREATE TABLE bundles (bundle TEXT PRIMARY KEY, confusion TEXT) WITHOUT ROWID;
CREATE TABLE lots (id INTEGER PRIMARY KEY, outlet TEXT, name TEXT, started_ms INTEGER, closed_ms INTEGER,
    clock_trusted INTEGER, weight_kg REAL, void INTEGER,
    from_segment INTEGER, from_period INTEGER, to_segment INTEGER, to_period INTEGER);
CREATE TABLE corrections (id INTEGER PRIMARY KEY, lot INTEGER, utc_ms INTEGER, who TEXT, what TEXT,
    old TEXT, new TEXT, reason TEXT);
CREATE TRIGGER added AFTER INSERT ON items BEGIN {_count("new", "")} END;
CREATE TRIGGER settled AFTER UPDATE OF result ON items BEGIN {_count("old", "-")} {_count("new", "")}
    DELETE FROM totals WHERE segment = old.segment AND period = old.utc_ms / {PERIOD_MS} AND items = 0; END;
CREATE TRIGGER begun AFTER INSERT ON totals BEGIN {_count_day("new.{0}")} END;
CREATE TRIGGER grown AFTER UPDATE ON totals BEGIN {_count_day("new.{0} - old.{0}")} END;
INSERT INTO segments VALUES (0, 0);
PRAGMA user_version = {LEDGER_FORMAT};
COMMIT;
"""


def open_to_write(path: Path, patience_s: float = 1) -> sqlite3.Connection:
    if not path.exists():
        # SQLite would deny the group write access, which readers of a WAL file need.
        path.touch()
    connection = sqlite3.connect(path, timeout=patience_s, check_same_thread=False)
    try:
        if _format_of(connection, path) == 0:
            connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
            connection.execute("PRAGMA journal_mode = WAL")
            connection.executescript(_TABLES)
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA journal_size_limit = 8000000")
    except BaseException:
        connection.close()
        raise
    return connection


def open_to_read(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=5)
    try:
        _format_of(connection, path)
    except BaseException:
        connection.close()
        raise
    connection.row_factory = sqlite3.Row
    return connection


def begin_segment(ledger: sqlite3.Connection, utc_ms: int) -> int:
    return int(ledger.execute("INSERT INTO segments (utc_ms) VALUES (?)", (utc_ms,)).lastrowid or 0)


def _format_of(connection: sqlite3.Connection, path: Path) -> int:
    if (stated := int(connection.execute("PRAGMA user_version").fetchone()[0])) > LEDGER_FORMAT:
        raise UserError(f"{path}: has ledger format {stated}, from a newer beltsort. Upgrade beltsort.")
    return stated


def is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "no such table" in str(error)
