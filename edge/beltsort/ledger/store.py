"""Writes batches to the ledger, keeps it within its quota, and sets a damaged one aside."""

import json
import shutil
import sqlite3
from contextlib import closing, suppress
from itertools import count, product
from pathlib import Path

from beltsort.errors import UserError
from beltsort.ledger.routing import Confusion, Routing, newest_routing
from beltsort.ledger.rows import INTERRUPTED, PERIOD_MS, QUEUED, TRAITS, Batch
from beltsort.ledger.schema import ADD_TO_TOTAL, SEGMENT, begin_segment, open_to_read, open_to_write

_PRUNED_AT_ONCE = 2000
_KEPT_EVENTS = 1000
_LASTING_TABLES = (
    "lots",
    "corrections",
    "segments",
    "routings",
    "bundles",
    "totals",
    "event_totals",
    "wear",
    "marks",
    "events",
)
# Downtime is written once it is over, and lots may have started or closed meanwhile.
_ADD_TO_EVENT_TOTAL = f"""INSERT INTO event_totals VALUES (
    iif(?2 = 'down', (SELECT coalesce(max(id), 0) FROM segments WHERE utc_ms / {PERIOD_MS} <= ?1), {SEGMENT}),
    ?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET events = events + excluded.events,
    seconds = seconds + excluded.seconds, belt_mm = belt_mm + excluded.belt_mm"""
_compact = json.JSONEncoder(separators=(",", ":")).encode
_HIGHEST_MARK = "INSERT INTO marks VALUES (?, ?) ON CONFLICT DO UPDATE SET value = max(value, excluded.value)"


class Store:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.connection = open_to_write(path)
        self._inode = path.stat().st_ino
        self._routing: Routing | None = None
        self._confusions: dict[str, Confusion] = {}

    def close(self) -> None:
        self.connection.close()

    def mark(self, name: str) -> int:
        """item and event are the highest ids ever given, and seen_ms is when the service last wrote."""
        found = self.connection.execute("SELECT value FROM marks WHERE name = ?", (name,)).fetchone()
        return int(found[0]) if found else 0

    def settle_leftovers(self) -> None:
        with self.connection:
            self.connection.execute(f"UPDATE items SET result = '{INTERRUPTED}' WHERE result = '{QUEUED}'")

    def describe(self, routing: Routing | None, confusions: dict[str, Confusion], utc_ms: int) -> None:
        """Keep what a report will need when the site file has changed and the bundle is gone."""
        if (routing, confusions) == (self._routing, self._confusions):
            return
        with self.connection as ledger:
            if routing and routing != newest_routing(ledger):
                ledger.execute(
                    "REPLACE INTO routings VALUES (?, ?)", (begin_segment(ledger, utc_ms), routing.to_json())
                )
            ledger.executemany(
                "INSERT INTO bundles VALUES (?, ?) ON CONFLICT DO UPDATE SET confusion = excluded.confusion "
                "WHERE confusion != excluded.confusion",
                [(bundle, json.dumps(confusion)) for bundle, confusion in confusions.items()],
            )
        self._routing, self._confusions = routing, confusions

    def write(self, batch: Batch, item_offset: int, event_offset: int, utc_ms: int) -> None:
        items = [
            (item_offset + row.number, *list({**vars(row), "detail": _compact(row.detail)}.values())[1:])
            for row in batch.items.values()
        ]
        events = [(event_offset + row.number, *list(vars(row).values())[1:]) for row in batch.events.values()]
        with self.connection as ledger:
            ledger.executemany(
                f"INSERT INTO items VALUES ({'?,' * 16} {SEGMENT}) "
                "ON CONFLICT (id) DO UPDATE SET result = excluded.result",
                items,
            )
            ledger.executemany(
                "INSERT INTO events VALUES (?,?,?,?,?,?,?) ON CONFLICT (id) DO UPDATE "
                "SET detail = excluded.detail, seconds = excluded.seconds, belt_mm = excluded.belt_mm",
                events,
            )
            ledger.executemany(
                "INSERT INTO wear VALUES (?,?,?,?) ON CONFLICT DO UPDATE "
                "SET pulses = pulses + excluded.pulses, open_ms = open_ms + excluded.open_ms",
                [(*key, pulses, open_ns / 1e6) for key, (pulses, open_ns) in batch.wear.items()],
            )
            ledger.executemany(
                f"INSERT INTO totals VALUES ({SEGMENT}, {'?,' * (len(TRAITS) + 4)} NULL, NULL) "
                + ADD_TO_TOTAL,
                [(*key, *sums) for key, sums in batch.totals.items()],
            )
            ledger.executemany(
                _ADD_TO_EVENT_TOTAL, [(*key, *sums) for key, sums in batch.event_totals.items()]
            )
            for name, rows in (("item", items), ("event", events)):
                ledger.execute(_HIGHEST_MARK, (name, max((row[0] for row in rows), default=0)))
            ledger.execute("REPLACE INTO marks VALUES ('seen_ms', ?)", (utc_ms,))

    def prune(self, quota_bytes: float) -> None:
        """Drops the oldest single rows, a little at a time. Their totals stay."""
        ledger = self.connection
        for _ in range(10):
            pages, free, page_bytes = (
                ledger.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("page_count", "freelist_count", "page_size")
            )
            if (pages - free) * page_bytes <= quota_bytes:
                break
            with ledger:
                # The newest rows may still change their result, which would count them a second time.
                gone = ledger.execute(
                    "DELETE FROM items WHERE id < (SELECT min(id) FROM items) + ?1 "
                    "AND id < (SELECT max(id) FROM items) - ?1",
                    (_PRUNED_AT_ONCE,),
                ).rowcount
                ledger.execute(
                    "DELETE FROM events WHERE id < (SELECT min(id) FROM events) + ?1 "
                    "AND id < (SELECT max(id) FROM events) - ?2 "
                    "AND (?3 OR utc_ms < (SELECT utc_ms FROM items ORDER BY id LIMIT 1))",
                    (_PRUNED_AT_ONCE, _KEPT_EVENTS, not gone),
                )
        if pages * page_bytes > quota_bytes:
            ledger.executescript(f"PRAGMA incremental_vacuum({_PRUNED_AT_ONCE})")

    def most_worn(self) -> tuple[str, int, int] | None:
        found = self.connection.execute(
            "SELECT bank, nozzle, pulses FROM wear ORDER BY pulses DESC"
        ).fetchone()
        return (found[0], found[1], found[2]) if found else None

    def is_in_place(self) -> bool:
        """Raises if it is damaged. Our own connection would go on reading its cache."""
        if not self._path.exists() or self._path.stat().st_ino != self._inode:
            return False
        with closing(open_to_read(self._path)) as fresh:
            for table in ("items", "events", "lots", "corrections"):
                fresh.execute(f"SELECT * FROM {table} WHERE id = (SELECT min(id) FROM {table})").fetchall()
                fresh.execute(f"SELECT max(id) FROM {table}").fetchall()
        return True

    def salvage(self, damaged: Path, utc_ms: int) -> None:
        """Copy what can still be read of all but the items: up to a bad page, and back to it from the end."""
        with suppress(sqlite3.Error), closing(open_to_read(damaged)) as old, self.connection as ledger:
            for table, order in product(_LASTING_TABLES, ("ASC", "DESC")):
                with suppress(sqlite3.Error):
                    for row in old.execute(f"SELECT * FROM {table} ORDER BY 1 {order}"):
                        ledger.execute(
                            f"INSERT OR IGNORE INTO {table} VALUES ({','.join('?' * len(row))})", row
                        )
            # Even if the list of segments is lost, new items must not join a closed lot.
            ledger.execute(
                "INSERT OR IGNORE INTO segments SELECT max(id), ? FROM (SELECT 0 AS id "
                "UNION SELECT coalesce(to_segment, from_segment) FROM lots "
                "UNION SELECT max(segment) FROM routings UNION SELECT max(segment) FROM totals)",
                (utc_ms,),
            )


def set_aside(path: Path, store: Store | None) -> Path:
    aside = next(each for n in count(1) if not (each := path.with_stem(f"{path.stem}-damaged-{n}")).exists())
    # Closing may delete the write-ahead log, which holds the newest rows.
    with suppress(OSError):
        shutil.copyfile(f"{path}-wal", f"{aside}-wal")
    if store:
        store.close()
    path.rename(aside)
    for ending in ("-wal", "-shm"):
        Path(f"{path}{ending}").unlink(missing_ok=True)
    return aside


def reset_wear(path: Path, bank: str, nozzle: int) -> int | None:
    """Gives the pulses that were counted."""
    path.stat()
    try:
        with closing(open_to_write(path)) as ledger, ledger:
            found = ledger.execute(
                "DELETE FROM wear WHERE bank = ? AND nozzle = ? RETURNING pulses", (bank, nozzle)
            ).fetchall()
    except sqlite3.Error as error:
        raise UserError(f"{path}: cannot be written ({error}). Try again.") from None
    return int(found[0][0]) if found else None
