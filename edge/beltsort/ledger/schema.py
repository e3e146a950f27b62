"""The ledger's tables, and opening it."""

import sqlite3
from pathlib import Path

from beltsort.errors import UserError
from beltsort.ledger.rows import QUEUED

LEDGER_FORMAT = 1
PERIOD_MS = 900_000
"""Totals are kept by the quarter hour, on which every time zone's days and shifts begin."""
_TOTAL_KEY = "period, grade, outlet, result, clock_trusted, air_checked"
ADD_TO_TOTAL = "ON CONFLICT DO UPDATE SET items = items + excluded.items, mass_g = mass_g + excluded.mass_g"


def _count(row: str, sign: str) -> str:
    return f"""INSERT INTO totals VALUES ({row}.utc_ms / {PERIOD_MS}, {row}.grade, {row}.outlet, {row}.result,
        {row}.clock_trusted, {row}.air_checked, {sign}1, {sign}{row}.mass_g) {ADD_TO_TOTAL};"""


# Triggers keep the totals in the same transaction as the rows. None fires on delete, so totals outlive them.
_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE items (id INTEGER PRIMARY KEY, utc_ms INTEGER, clock_trusted INTEGER, grade TEXT,
    confidence REAL, decided_by TEXT, mass_g REAL, outlet TEXT, result TEXT, bundle TEXT,
    air_checked INTEGER, detail TEXT);
CREATE INDEX queued ON items (id) WHERE result = '{QUEUED}';
CREATE TABLE events (id INTEGER PRIMARY KEY, utc_ms INTEGER, kind TEXT, name TEXT, detail TEXT,
    seconds REAL, belt_mm REAL);
CREATE TABLE totals (period INTEGER, grade TEXT, outlet TEXT, result TEXT, clock_trusted INTEGER,
    air_checked INTEGER, items INTEGER, mass_g REAL, PRIMARY KEY ({_TOTAL_KEY})) WITHOUT ROWID;
CREATE TABLE event_totals (period INTEGER, kind TEXT, name TEXT, events INTEGER, seconds REAL, belt_mm REAL,
    PRIMARY KEY (period, kind, name)) WITHOUT ROWID;
CREATE TABLE wear (bank TEXT, nozzle INTEGER, pulses INTEGER, open_ms REAL,
    PRIMARY KEY (bank, nozzle)) WITHOUT ROWID;
CREATE TABLE marks (name TEXT PRIMARY KEY, value INTEGER) WITHOUT ROWID;
CREATE TRIGGER added AFTER INSERT ON items BEGIN {_count("new", "")} END;
CREATE TRIGGER settled AFTER UPDATE OF result ON items BEGIN {_count("old", "-")} {_count("new", "")}
    DELETE FROM totals WHERE period = old.utc_ms / {PERIOD_MS} AND items = 0; END;
CREATE TRIGGER pruned AFTER DELETE ON events BEGIN
    INSERT INTO event_totals
    VALUES (old.utc_ms / {PERIOD_MS}, old.kind, old.name, 1, old.seconds, old.belt_mm)
    ON CONFLICT (period, kind, name) DO UPDATE SET events = events + 1, seconds = seconds + excluded.seconds,
    belt_mm = belt_mm + excluded.belt_mm; END;
PRAGMA user_version = {LEDGER_FORMAT};
COMMIT;
"""


def open_to_write(path: Path) -> sqlite3.Connection:
    if not path.exists():
        # SQLite would deny the group write access, which readers of a WAL file need.
        path.touch()
    connection = sqlite3.connect(path, timeout=1, check_same_thread=False)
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


def _format_of(connection: sqlite3.Connection, path: Path) -> int:
    if (stated := int(connection.execute("PRAGMA user_version").fetchone()[0])) > LEDGER_FORMAT:
        raise UserError(f"{path}: has ledger format {stated}, from a newer beltsort. Upgrade beltsort.")
    return stated


def is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "no such table" in str(error)
