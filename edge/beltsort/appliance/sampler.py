"""Keeps a bounded sample of items for people to label: the doubtful ones, and a random one for audits."""

import random
from pathlib import Path

from beltsort.box.folder import Box
from beltsort.files.datasets import saved_depth_of
from beltsort.files.records import write_record
from beltsort.ledger.rows import ItemRow
from beltsort.loop.sorter import Decision

KEPT = 300
DOUBTFUL_BELOW = 0.8
_FEW = 40
"""Until a tray holds this many it fills quickly. After that it spares the card."""


def forget_item(picture: Path) -> None:
    for path in (picture.with_suffix(".json"), saved_depth_of(picture), picture):
        path.unlink(missing_ok=True)


class Tray:
    """Of the items offered in each period, every one has the same chance of being kept."""

    def __init__(self, folder: Path, quick_s: float, slow_s: float) -> None:
        self._folder, self._quick_s, self._slow_s = folder, quick_s, slow_s
        self._dice = random.Random(0)
        self._drawn: tuple[Decision, ItemRow] | None = None
        self._offered = self._next_ns = 0

    def offer(self, decision: Decision, row: ItemRow) -> None:
        self._offered += 1
        if self._dice.random() * self._offered < 1:
            self._drawn = decision, row

    def save(self, now_ns: int) -> None:
        if now_ns < self._next_ns or self._drawn is None:
            return
        (decision, row), weight, self._drawn, self._offered = self._drawn, self._offered, None, 0
        decision.subject.write(path := self._folder / f"{decision.item_id:012}.png")
        facts = {
            name: getattr(row, name)
            for name in ("utc_ms", "bundle", "grade", "confidence", "outlet", "mass_g")
        }
        write_record(path.with_suffix(".json"), {**facts, "guess": decision.verdict.guess, "weight": weight})
        pictures = sorted(self._folder.glob("*.png"))
        for each in pictures[:-KEPT]:
            forget_item(each)
        self._next_ns = now_ns + round((self._quick_s if len(pictures) < _FEW else self._slow_s) * 1e9)


class Sampler:
    def __init__(self, box: Box) -> None:
        self._doubtful, self._audit = Tray(box.unknown, 0.5, 10), Tray(box.audit, 2, 60)

    def offer(self, decision: Decision, row: ItemRow, is_checked: bool) -> None:
        """There is nothing to audit before the bundle is checked, when set-up's sheets ride the belt."""
        if is_checked:
            self._audit.offer(decision, row)
        if (
            not decision.verdict.accepted or decision.verdict.confidence < DOUBTFUL_BELOW
        ) and not decision.tangled:
            self._doubtful.offer(decision, row)

    def save(self, now_ns: int) -> None:
        self._doubtful.save(now_ns)
        self._audit.save(now_ns)
