"""Finds, grades and routes the items of a recording again."""

import io
import json
import tarfile
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from beltsort.arrays import Array
from beltsort.errors import UserError
from beltsort.graders.bundle import Bundle, parse_bundle
from beltsort.graders.look_queue import Job, LookQueue
from beltsort.graders.subject import Subject
from beltsort.graders.verdict import Grader
from beltsort.items.belt_model import BeltModel
from beltsort.items.finder import ItemFinder
from beltsort.items.item import Footprint, Sighting, pixel_mask
from beltsort.loop.lookout import ItemSizes
from beltsort.loop.sorter import Banks, Decision, Sorter
from beltsort.motion import Motion
from beltsort.recording.recorder import RECORDING_FORMAT, summary_of
from beltsort.scan.scanner import Strip
from beltsort.site.load import SiteFile, parse_site
from beltsort.valves.messages import Shot


def is_recording(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(17) == b"0000000.start.npz"


class Player:
    """It stands in for the camera and the valves."""

    def __init__(self, path: Path, bundle: Bundle | None) -> None:
        """With a bundle, that one grades, with all the time that it wants."""
        self._path, self._other_bundle = path, bundle
        self._site_file: SiteFile | None = None
        self._finder: ItemFinder | None = None
        self._sorter: Sorter | None = None
        self._jobs: dict[int, Job] = {}
        self._arrays: Mapping[str, Array] = {}
        self._motion = Motion(0, 0.0, 0.0)
        self._recorded: dict[int, list[object]] = {}
        self._id_offset = self._first_ns = 0
        self.seconds = 0.0
        self.items = self.differing = 0

    @property
    def sees_endless_item(self) -> bool:
        return self._finder is not None and self._finder.sees_endless_item

    @property
    def unfinished(self) -> list[Footprint]:
        return self._finder.unfinished if self._finder else []

    def motion(self, now_ns: int) -> Motion:
        return self._motion

    def subject(self, sighting: Sighting) -> Subject:
        assert self._site_file
        picture, heights_mm = self._picture(str(sighting.item_id))
        return Subject(
            picture,
            pixel_mask(sighting.footprint.cells),
            self._site_file.site.belt.scan_mm_per_px,
            heights_mm,
        )

    def send(self, motion: Motion, shots: list[Shot]) -> None:
        """A replay fires nothing."""

    def run(self) -> Iterator[Decision]:
        """If the file is cut off, the error follows the items before the cut."""
        try:
            with tarfile.open(self._path, "r|") as archive:
                for member in archive:
                    if file := archive.extractfile(member):
                        yield from self._play(member.name, file.read())
                if self._path.stat().st_size < archive.offset + 2 * tarfile.BLOCKSIZE:
                    raise EOFError("its end is missing")
        except (tarfile.TarError, zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
            raise UserError(
                f"{self._path}: the recording is cut off or damaged after {self.seconds:.1f} s "
                f"({error}). Copy it again."
            ) from None

    def _play(self, name: str, data: bytes) -> Iterator[Decision]:
        if name.endswith(".bundle"):
            if self._other_bundle is None:
                self._use(parse_bundle(data, f"{self._path}: {name}"))
            return
        self._arrays = np.load(io.BytesIO(data))
        facts = json.loads(self._arrays["facts"].tobytes())
        if name.endswith(".start.npz"):
            self._start(facts)
        else:
            yield from self._step(facts)

    def _start(self, facts: dict[str, Any]) -> None:
        if facts["format"] > RECORDING_FORMAT:
            raise UserError(f"{self._path}: comes from a newer beltsort. Upgrade beltsort.")
        self._site_file, self._id_offset = parse_site(facts["site"], self._path), facts["id_offset"]
        site = self._site_file.site
        self._sizes = sizes = ItemSizes.of(site)
        self._finder = ItemFinder(
            BeltModel.resumed(self._arrays), site.belt.scan_mm_per_px, sizes.min_mm, sizes.max_mm
        )
        self._finder.resume(self._arrays)
        if self._other_bundle and self._sorter is None:
            self._use(self._other_bundle)

    def _use(self, bundle: Bundle) -> None:
        assert self._site_file
        site = self._site_file.site
        grader = Grader(bundle, site.sorting.min_confidence)
        if self._sorter:
            self._sorter.switch(grader)
        else:
            self._queue = LookQueue(grader)
            self._sorter = Sorter(self, self._queue, Banks(site, grader.grades, self))

    def _step(self, facts: dict[str, Any]) -> Iterator[Decision]:
        assert self._finder
        self._motion, self._first_ns = Motion(*facts["motion"]), self._first_ns or facts["now_ns"]
        self.seconds = (facts["now_ns"] - self._first_ns) / 1e9
        self._recorded |= {int(number): summary for number, summary in facts["decided"].items()}
        sightings = []
        if "strip" in facts:
            picture, heights_mm = self._picture("strip")
            sightings = self._finder.add(
                Strip(picture, *facts["strip"]), self._sizes.decide_after_mm, heights_mm
            )
        if self._sorter is None:
            return
        self._jobs |= self._sorter.take(sightings, facts.get("time_ns", 0) - self._first_ns)
        if self._other_bundle:
            self._queue.drain()
        for number, looks in facts["graded"].items():
            # The network gets as many looks as it had time for on the belt.
            if job := self._jobs.pop(int(number), None):
                while not job.done and (job.latest.looks if job.latest else 0) < looks:
                    self._queue.look(job)
                job.done = True
        for decision in self._sorter.act(facts["now_ns"]):
            self.items += 1
            self.differing += self._differs(decision)
            yield replace(decision, item_id=decision.item_id + self._id_offset)

    def _differs(self, decision: Decision) -> bool:
        """Another processor may round a confidence differently."""
        then, now = self._recorded.pop(decision.item_id, None), summary_of(decision)
        return then is None or (then[0], *then[2:]) != (now[0], *now[2:])

    def _picture(self, name: str) -> tuple[Array, Array | None]:
        if (picture := cv2.imdecode(self._arrays[f"{name}.png"], cv2.IMREAD_COLOR)) is None:
            raise ValueError("a picture does not open")
        return picture, self._arrays.get(f"{name}.heights")
