"""Writes a recording: a tar file that stays readable if it is cut off.

Each entry is a NumPy archive. A `start` holds the site file and the item finder's state. A `step` holds one
turn of the loop: its strip, its new items' pictures, the odometer's reading and what was decided.
"""

import io
import json
import queue
import shutil
import tarfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import astuple
from datetime import datetime
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from beltsort.arrays import Array
from beltsort.box.folder import Box
from beltsort.errors import UserError
from beltsort.graders.look_queue import Job
from beltsort.health.host import MIN_FREE_BYTES
from beltsort.items.finder import ItemFinder
from beltsort.loop.lookout import Lookout
from beltsort.loop.sorter import Decision, Sorter
from beltsort.site.load import SiteFile

RECORDING_FORMAT = 1
SUFFIX = ".recording"
_MOST_WAITING = 600
_SILENCE_S = 20.0

_Entry = tuple[str, dict[str, Any], dict[str, Array]]


def summary_of(decision: Decision) -> list[object]:
    """What a replay must reproduce."""
    verdict = decision.verdict
    return [verdict.grade, round(verdict.confidence, 3), decision.outlet, decision.action]


class Recorder:
    """The loop hands it references to what it made anyway. Another thread calls `write`."""

    def __init__(self, site_file: SiteFile, now_ns: int, seconds: float, id_offset: int) -> None:
        self._site_file, self._id_offset = site_file, id_offset
        self._began_ns = self._last_ns = now_ns
        self._end_ns = now_ns + round(seconds * 1e9)
        self._entries: queue.SimpleQueue[_Entry | None] = queue.SimpleQueue()
        self._finder: ItemFinder | None = None
        self._bundle = ""
        self._facts: dict[str, Any] = {}
        self._arrays: dict[str, Array] = {}
        self._numbers: set[int] = set()
        self._cut_short = ""
        self.has_ended = False

    def saw(self, time_ns: int, lookout: Lookout, jobs: Mapping[int, Job]) -> None:
        if self.has_ended or lookout.finder is not self._finder or (strip := lookout.strip) is None:
            return
        self._facts = {"time_ns": time_ns, "strip": [strip.first_row, strip.view_row, strip.blind_rows]}
        arrays = {"strip.png": strip.picture, "strip.heights": lookout.strip_heights_mm}
        for number, job in jobs.items():
            subject = job.subject
            arrays |= {f"{number}.png": subject.picture, f"{number}.heights": subject.heights_mm}
            self._numbers.add(number)
            if job.grader.source != self._bundle:
                self._bundle = job.grader.source
                self._entries.put(("bundle", {"path": self._bundle}, {}))
        self._arrays = {name: array for name, array in arrays.items() if array is not None}

    def acted(self, now_ns: int, lookout: Lookout, sorter: Sorter, decisions: list[Decision]) -> None:
        if self.has_ended:
            return
        if self._finder:
            decided = {each.item_id: summary_of(each) for each in decisions if each.item_id in self._numbers}
            facts = {
                "now_ns": now_ns,
                "motion": astuple(sorter.motion),
                "graded": sorter.graded,
                "decided": decided,
            }
            self._entries.put(("step", self._facts | facts, self._arrays))
            self._facts, self._arrays, self._last_ns = {}, {}, now_ns
        if lookout.finder is not self._finder and lookout.finder and (snapshot := lookout.finder.snapshot()):
            self._finder = lookout.finder
            facts = {"format": RECORDING_FORMAT, "site": self._site_file.text, "id_offset": self._id_offset}
            self._entries.put(("start", facts, snapshot))
        if self._entries.qsize() > _MOST_WAITING:
            self._cut_short = "the disk could not keep up"
        if now_ns >= self._end_ns or self._cut_short:
            self.has_ended = True
            self._entries.put(None)

    def write(self, box: Box) -> dict[str, object]:
        """Returns when the recording is over. The oldest recordings make room for it."""
        quota_bytes = self._site_file.site.storage.recordings_mb * 1e6
        box.recordings.mkdir(exist_ok=True)
        older = {path: path.stat().st_size for path in sorted(box.recordings.glob(f"*{SUFFIX}"))}
        # Numbered, because the clock may jump.
        number = max((int(first) for path in older if (first := path.name[:5]).isdecimal()), default=0) + 1
        path = box.recordings / f"{number:05}-{datetime.now():%Y-%m-%d-%H%M}{SUFFIX}"
        try:
            with (
                path.open("wb") as file,
                tarfile.open(fileobj=file, mode="w") as archive,
                suppress(queue.Empty),
            ):
                for index, entry in enumerate(iter(lambda: self._entries.get(timeout=_SILENCE_S), None)):
                    name, data = _encode(index, *entry)
                    needed_bytes = file.tell() + len(data) + 2 * tarfile.RECORDSIZE
                    if needed_bytes > quota_bytes or shutil.disk_usage(box.root).free < 2 * MIN_FREE_BYTES:
                        self._cut_short = "it reached recordings_mb, or the disk is nearly full"
                        break
                    while needed_bytes + sum(older.values()) > quota_bytes:
                        (oldest := next(iter(older))).unlink()
                        del older[oldest]
                    member = tarfile.TarInfo(name)
                    member.size = len(data)
                    archive.addfile(member, io.BytesIO(data))
        finally:
            self.has_ended = True
        if self._finder is None:
            path.unlink()
            raise UserError("Nothing was recorded: the belt was not in sight. See beltsort health.")
        facts = {"items": len(self._numbers), "seconds": (self._last_ns - self._began_ns) / 1e9}
        return {"file": str(path), "bytes": path.stat().st_size, **facts, "cut_short": self._cut_short}


def _encode(index: int, kind: str, facts: dict[str, Any], arrays: dict[str, Array]) -> tuple[str, bytes]:
    if kind == "bundle":
        return f"{index:07}.bundle", Path(facts["path"]).read_bytes()
    packed: dict[str, Any] = {
        name: cv2.imencode(".png", array)[1] if name.endswith(".png") else array
        for name, array in arrays.items()
    }
    output = io.BytesIO()
    np.savez(output, facts=np.frombuffer(json.dumps(facts).encode(), np.uint8), **packed)
    return f"{index:07}.{kind}.npz", output.getvalue()
