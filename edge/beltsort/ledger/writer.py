"""Takes rows from the loop without ever waiting for the disk."""

import errno
import sqlite3
import threading
from collections import OrderedDict
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from beltsort.clock import Clock
from beltsort.ledger.routing import Confusion, Routing
from beltsort.ledger.rows import AIR, BELT, PERIOD_MS, QUEUED, TRAITS, Batch, EventRow, ItemRow, add_up
from beltsort.ledger.schema import is_damage
from beltsort.ledger.store import Store, set_aside

BATCH_S = 1.0
MOST_WAITING = 50_000
"""Past this many unwritten items, only their totals are kept."""
_IDLE_WRITE_NS = 60_000_000_000
_REMEMBERED_EVENTS = 10_000
_MOST_PERIODS = 3000
"""An event is spread over a month at most, because a wrong clock makes one of decades."""


class LedgerWriter:
    """The loop calls the `add` methods. Another thread calls `flush`, which alone touches the disk."""

    def __init__(self, path: Path, quota_bytes: float, clock: Clock) -> None:
        self._path, self._quota_bytes, self._clock = path, quota_bytes, clock
        self._lock = threading.Lock()
        self._filling, self._unwritten = Batch(), Batch()
        self._event_numbers = count(1)
        self._gap: EventRow | None = None
        self._gap_items = 0
        self._counted: OrderedDict[int, EventRow] = OrderedDict()
        self._confusions: dict[str, Confusion] = {}
        self.routing: Routing | None = None
        self._offsets: tuple[int, int] | None = None
        self._written_ns = self._tried_ns = clock.now_ns()
        self.store: Store | None = None
        self.last_seen_ms = 0
        """When the run before this one last wrote."""
        self.is_full = False
        self.failure = ""
        self.damaged: tuple[Path, int] | None = None
        """Where the last damaged ledger was put, and when."""
        self.most_worn: tuple[str, int, int] | None = None
        self.flush()

    @property
    def stalled_s(self) -> float:
        return (self._clock.now_ns() - self._tried_ns) / 1e9

    def item_id(self, number: int) -> int:
        return number + (self._offsets[0] if self._offsets else 0)

    def add_item(self, row: ItemRow, replaces: bool = False) -> bool:
        """Whether the row is kept. If not, add it again once its result is final."""
        with self._lock:
            batch = self._filling
            if replaces or len(batch.items) + len(self._unwritten.items) < MOST_WAITING:
                batch.items[row.number] = row
                self._gap = self._gap if replaces else None
                return True
            if row.result == QUEUED:
                return False
            key = row.utc_ms // PERIOD_MS, *(getattr(row, name) for name in TRAITS)
            add_up(batch.totals, {key: (1, row.mass_g, row.area_mm2)})
            self._gap_items = self._gap_items + 1 if self._gap else 1
            gap = self._gap or EventRow(next(self._event_numbers), row.utc_ms, "gap", "unwritten items")
            detail = f"{self._gap_items} items up to {self.item_id(row.number)} are in the totals only"
            self._gap = batch.events[gap.number] = replace(
                gap, detail=detail, seconds=(row.utc_ms - gap.utc_ms) / 1000
            )
            return False

    def add_event(self, kind: str, name: str, detail: str = "") -> EventRow:
        return self.put_event(EventRow(next(self._event_numbers), self._clock.utc_ms(), kind, name, detail))

    def put_event(self, row: EventRow) -> EventRow:
        """Add a row again to lengthen its event."""
        with self._lock:
            if len(self._filling.events) + len(self._unwritten.events) < MOST_WAITING:
                self._filling.events[row.number] = row
            add_up(self._filling.event_totals, _growth(self._counted.pop(row.number, None), row))
            self._counted[row.number] = row
            if len(self._counted) > _REMEMBERED_EVENTS:
                self._counted.popitem(last=False)
        return row

    def add_pulse(self, nozzle: tuple[str, int], open_ns: int) -> None:
        with self._lock:
            add_up(self._filling.wear, {nozzle: (1, open_ns)})
            add_up(self._filling.event_totals, {(self._period(), AIR, nozzle[0]): (1, open_ns / 1e9, 0.0)})

    def add_travel(self, seconds: float, belt_mm: float) -> None:
        with self._lock:
            add_up(self._filling.event_totals, {(self._period(), BELT, "moving"): (0, seconds, belt_mm)})

    def add_bundle(self, label: str, confusion: Confusion) -> None:
        if self._confusions.get(label) is not confusion:
            self._confusions = {**self._confusions, label: confusion}

    def flush(self) -> None:
        """Rows that cannot be written now are tried again next time."""
        with self._lock:
            fresh, self._filling = self._filling, Batch()
        self._unwritten.absorb(fresh)
        try:
            try:
                self._write()
            except sqlite3.DatabaseError as error:
                if not is_damage(error):
                    raise
                self._begin_anew()
                self._write()
            self.is_full, self.failure = False, ""
        except (sqlite3.Error, OSError) as error:
            code = getattr(error, "sqlite_errorcode", None)
            self.is_full = code == sqlite3.SQLITE_FULL or getattr(error, "errno", None) == errno.ENOSPC
            self.failure = str(error)
        self._tried_ns = self._clock.now_ns()

    def close(self) -> None:
        self._written_ns = -_IDLE_WRITE_NS
        self.flush()
        self._disconnect()

    def _period(self) -> int:
        return self._clock.utc_ms() // PERIOD_MS

    def _write(self) -> None:
        if self.store and not self.store.is_in_place():
            self._disconnect()
        store = self.store = self.store or Store(self._path)
        if self._offsets is None:
            store.settle_leftovers()
            self.last_seen_ms = store.mark("seen_ms")
            self._offsets = store.mark("item"), store.mark("event")
        elif self._unwritten or self._clock.now_ns() - self._written_ns >= _IDLE_WRITE_NS:
            store.describe(self.routing, self._confusions, self._clock.utc_ms())
            store.write(self._unwritten, *self._offsets, self._clock.utc_ms())
            self._unwritten, self._written_ns = Batch(), self._clock.now_ns()
            store.prune(self._quota_bytes)
        self.most_worn = store.most_worn()

    def _begin_anew(self) -> None:
        store, self.store = self.store, None
        aside = set_aside(self._path, store)
        self.damaged = aside, self._clock.now_ns()
        self.store = Store(self._path)
        self.store.salvage(aside, self._clock.utc_ms())

    def _disconnect(self) -> None:
        if self.store:
            with suppress(sqlite3.Error):
                self.store.close()
        self.store = None


def _growth(before: EventRow | None, row: EventRow) -> dict[tuple[int, str, str], tuple[int, float, float]]:
    """What a new or lengthened event adds to each period, so that shifts and lots each get their part."""
    growth = {(row.utc_ms // PERIOD_MS, row.kind, row.name): (int(before is None), 0.0, 0.0)}
    from_ms = row.utc_ms + (before.seconds if before else 0) * 1000
    to_ms = max(row.utc_ms + row.seconds * 1000, from_ms + 0.01)
    seconds = row.seconds - (before.seconds if before else 0)
    belt_mm = row.belt_mm - (before.belt_mm if before else 0)
    for period in range(int(from_ms // PERIOD_MS), int(to_ms // PERIOD_MS) + 1)[-_MOST_PERIODS:]:
        share = (min(to_ms, (period + 1) * PERIOD_MS) - max(from_ms, period * PERIOD_MS)) / (to_ms - from_ms)
        add_up(growth, {(period, row.kind, row.name): (0, seconds * share, belt_mm * share)})
    return growth
