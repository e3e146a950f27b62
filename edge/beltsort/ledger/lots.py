"""Lots: the stretch of the ledger that filled one bale or bin, and the log of their corrections."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from beltsort.clock import local_time
from beltsort.errors import UserError
from beltsort.ledger.reading import reading
from beltsort.ledger.rows import PERIOD_MS
from beltsort.ledger.schema import begin_segment, open_to_write

FAR = 2**40
"""Beyond every segment and period."""
_CLOCK_SLACK_MS = 2000
Place = tuple[int, int]
"""A segment and a period. The totals are in this order."""


@dataclass(frozen=True)
class Correction:
    utc_ms: int
    who: str
    what: str
    old: str
    new: str
    reason: str


@dataclass(frozen=True)
class Lot:
    number: int
    outlet: str
    name: str
    started_ms: int
    closed_ms: int | None
    clock_trusted: bool
    weight_kg: float | None
    void: bool
    begins: Place
    ends: Place
    corrections: tuple[Correction, ...] = ()

    @property
    def is_open(self) -> bool:
        return self.closed_ms is None and not self.void

    @property
    def state(self) -> str:
        return "void" if self.void else "open" if self.is_open else "closed"

    @property
    def title(self) -> str:
        return f"Lot {self.number}" + f" ({self.name})" * bool(self.name)


def read_lots(ledger: sqlite3.Connection) -> list[Lot]:
    """Newest first."""
    logs: dict[int, list[Correction]] = {}
    for _, number, *entry in ledger.execute("SELECT * FROM corrections ORDER BY id"):
        logs.setdefault(number, []).append(Correction(*entry))
    return [
        Lot(
            number, outlet, name, started_ms, closed_ms, bool(trusted), weight_kg, bool(void),
            (places[0], places[1]), (FAR, FAR) if closed_ms is None else (places[2], places[3]),
            tuple(logs.get(number, ())),
        )
        for number, outlet, name, started_ms, closed_ms, trusted, weight_kg, void, *places
        in ledger.execute("SELECT * FROM lots ORDER BY id DESC")
    ]  # fmt: skip


class LotBook:
    """One transaction. The service goes on writing before and after it."""

    def __init__(self, ledger: sqlite3.Connection, utc_ms: int) -> None:
        self._ledger, self._utc_ms = ledger, utc_ms
        self.lots = read_lots(ledger)

    def start(self, outlet: str, name: str) -> Lot:
        begins = begin_segment(self._ledger, self._utc_ms), -FAR
        number = max((lot.number for lot in self.lots), default=0) + 1
        trusted = self._clock_is_trusted()
        return self._put(
            Lot(number, outlet, name, self._utc_ms, None, trusted, None, False, begins, (FAR, FAR))
        )

    def close(self, lot: Lot, weight_kg: float | None) -> Lot:
        ends = begin_segment(self._ledger, self._utc_ms), -FAR
        trusted = lot.clock_trusted and self._clock_is_trusted() and self._utc_ms >= lot.started_ms
        return self._put(
            replace(lot, closed_ms=self._utc_ms, clock_trusted=trusted, weight_kg=weight_kg, ends=ends)
        )

    def place_at(self, utc_ms: int) -> Place:
        """For a time on the quarter hour. A lot that started or closed at that very time lies after it."""
        found = self._ledger.execute("SELECT max(id) FROM segments WHERE utc_ms < ?", (utc_ms,)).fetchone()
        return found[0] or 0, utc_ms // PERIOD_MS

    def correct(self, old: Lot, new: Lot, who: str, reason: str) -> Lot:
        before, after = _in_words(old), _in_words(new)
        log = [
            Correction(self._utc_ms, who, what, before[what], after[what], reason)
            for what in before
            if before[what] != after[what]
        ]
        if not log:
            raise UserError(f"{old.title}: nothing would change. Give a new name, weight, time or state.")
        if new.ends <= new.begins:
            raise UserError(f"{old.title}: would close before it started. Check the times.")
        self._ledger.executemany(
            "INSERT INTO corrections VALUES (NULL,?,?,?,?,?,?,?)",
            [(new.number, *vars(entry).values()) for entry in log],
        )
        return self._put(replace(new, corrections=(*old.corrections, *log)))

    def _put(self, lot: Lot) -> Lot:
        for other in self.lots:
            if other.number == lot.number or other.void or lot.void:
                continue
            if other.outlet == lot.outlet and other.begins < lot.ends and lot.begins < other.ends:
                raise UserError(
                    f"{other.title} is open at {lot.outlet}. Close it first."
                    if other.is_open and lot.number > self.lots[0].number
                    else f"{lot.title} would overlap {other.title} at {lot.outlet}. Correct that one first."
                )
            if lot.name and other.name.casefold() == lot.name.casefold():
                raise UserError(f"{other.title} has that name already. Choose another.")
        ends = (None, None) if lot.closed_ms is None else lot.ends
        self._ledger.execute(
            f"REPLACE INTO lots VALUES ({','.join('?' * 12)})",
            (*list(vars(lot).values())[:8], *lot.begins, *ends),
        )
        self.lots = read_lots(self._ledger)
        return lot

    def _clock_is_trusted(self) -> bool:
        seen_ms, trusted = self._ledger.execute(
            "SELECT (SELECT value FROM marks WHERE name = 'seen_ms'), "
            "(SELECT clock_trusted FROM items ORDER BY id DESC LIMIT 1)"
        ).fetchone()
        return bool(self._utc_ms >= (seen_ms or 0) - _CLOCK_SLACK_MS and trusted != 0)


@contextmanager
def lot_book(path: Path, utc_ms: int) -> Iterator[LotBook]:
    """Be brief: the service's rows wait in memory meanwhile."""
    with reading(path):
        pass
    try:
        with closing(open_to_write(path, patience_s=15)) as ledger, ledger:
            ledger.execute("BEGIN IMMEDIATE")
            yield LotBook(ledger, utc_ms)
    except sqlite3.Error as error:
        raise UserError(f"{path}: cannot be written ({error}). See what beltsort health says.") from None


def _in_words(lot: Lot) -> dict[str, str]:
    return {
        "name": lot.name or "none",
        "outlet": lot.outlet,
        "weight": "none" if lot.weight_kg is None else f"{lot.weight_kg:.10g} kg",
        "start": local_time(lot.started_ms),
        "close": "none" if lot.closed_ms is None else local_time(lot.closed_ms),
        "void": "yes" if lot.void else "no",
    }
