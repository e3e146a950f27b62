"""How long a report on ten million items takes, and how well reports know the purity of simulated lots."""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import mean, median

from beltsort.box.folder import Box
from beltsort.ledger.rows import PERIOD_MS
from beltsort_tools.bench.timing import Photos, Result
from beltsort_tools.reports.settings import TABLES, save_cells
from beltsort_tools.reports.simulated import ROUTING, SimulatedLine, try_site

LIMIT_S = 2.0
_DAYS, _DAILY_ITEMS, _DAYS_HELD_SINGLY = 250, 40_000, 25
_DAY_MS, _WORKING_MS = 86_400_000, 57_600_000
_ROUNDS = 5
_SEEDS, _LOT_ITEMS = range(4000, 4100), 10_000
"""The estimate was designed on seeds below 3000."""


def run(_: Photos) -> list[Result]:
    return [*time_reports(), *score_lots()]


def time_reports() -> list[Result]:
    with tempfile.TemporaryDirectory() as folder:
        _fill(box := Box(Path(folder)))
        command = [
            sys.executable,
            "-m",
            "beltsort",
            "report",
            "--state",
            folder,
            "--from",
            "2026",
            "--to",
            "2027",
        ]
        items = json.loads(subprocess.check_output([*command, "--json"]))["line"]["items"]
        results = []
        for name, more in (("report-table", []), ("report-page", ["--out", str(box.root / "report.html")])):
            cpu_s = sum(os.times()[2:4])
            wall_s = median(_seconds([*command, *more]) for _ in range(_ROUNDS))
            cpu_s = (sum(os.times()[2:4]) - cpu_s) / _ROUNDS
            note = f"the whole command on {items:,} items, with {cpu_s:.2f} s of CPU, against the limit"
            results.append(Result(name, wall_s, LIMIT_S, "s", note))
    return results


def score_lots() -> list[Result]:
    trials = [
        (each, purity) for seed in _SEEDS if (purity := (each := try_site(seed, _LOT_ITEMS)).reported.purity)
    ]
    groups = {"purity": trials} | {
        f"purity-{name.replace(' ', '-')}": [pair for pair in trials if pair[0].reported.name == name]
        for name in ROUTING.outlets
    }
    return [
        Result(
            name,
            100 * mean(abs(estimate.value - trial.purity) for trial, estimate in group),
            100 * mean(abs(trial.by_own_labels - trial.purity) for trial, _ in group),
            "points",
            "mean error on simulated lots, against the box's own labels. "
            f"The truth is in the interval for {sum(each.is_covered for each, _ in group)} of {len(group)}. "
            f"Median width {100 * median(estimate.high - estimate.low for _, estimate in group):.1f}, "
            f"median purity {100 * median(trial.purity for trial, _ in group):.1f}",
        )
        for name, group in groups.items()
    ]


def _fill(box: Box) -> None:
    """A simulated day of two shifts, repeated. Older days are left as totals, as the quota leaves them."""
    line = SimulatedLine(box, seed=0)
    line.item_ms = _WORKING_MS // _DAILY_ITEMS
    while (count := line.items) < _DAILY_ITEMS:
        line.run(max(_DAILY_ITEMS - count, 100), audits=2000 * (not count))
    line.ledger.close()
    for name, table in TABLES.items():
        save_cells(box, name, [dict(zip(table.columns, row, strict=True)) for row in table.example])
    with closing(sqlite3.connect(box.ledger)) as ledger, ledger:
        # Each further result is a further total in every period, and those are what a report reads.
        for index, result in enumerate(("cut", "held", "limited", "cancelled")):
            ledger.execute(
                "UPDATE items SET result = ? WHERE result = 'fired' AND id % 41 = ?", (result, index)
            )
        for name in ("items", "totals", "event_totals"):
            ledger.execute(f"CREATE TEMP TABLE one_{name} AS SELECT * FROM {name}")
        ledger.execute("DELETE FROM items")
        periods = _DAY_MS // PERIOD_MS
        for day in range(1, _DAYS):
            ledger.execute(f"UPDATE one_event_totals SET period = period + {periods}")
            ledger.execute("INSERT INTO event_totals SELECT * FROM one_event_totals")
            if day < _DAYS - _DAYS_HELD_SINGLY:
                ledger.execute(f"UPDATE one_totals SET period = period + {periods}")
                ledger.execute("INSERT INTO totals SELECT * FROM one_totals")
            else:
                days = day if day == _DAYS - _DAYS_HELD_SINGLY else 1
                ledger.execute(
                    f"UPDATE one_items SET id = id + {days * count}, utc_ms = utc_ms + {days * _DAY_MS}"
                )
                ledger.execute("INSERT INTO items SELECT * FROM one_items")


def _seconds(command: list[str]) -> float:
    began_s = time.monotonic()
    subprocess.run(command, check=True, capture_output=True)
    return time.monotonic() - began_s
