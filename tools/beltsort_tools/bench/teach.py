"""Teaching a new box from ten real pictures a grade, and whether teaching disturbs a box that is sorting."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from beltsort.box.folder import Box
from beltsort.box.shelf import Shelf
from beltsort.files.datasets import Sample, read_dataset
from beltsort.files.pictures import read_picture
from beltsort.graders.bundle import load_bundle
from beltsort.graders.subject import Subject
from beltsort.graders.verdict import Grader
from beltsort.ledger.reading import last_events, last_items
from beltsort_tools.bench.rig import arm_box, running
from beltsort_tools.bench.timing import Photos, Result

LIMIT_S, PER_GRADE, SPLITS = 30.0, 10, 6


def _frame_of(sample: Sample) -> int:
    return int(sample.path.stem.partition("-")[0])


def split(samples: list[Sample], number: int) -> tuple[list[Sample], list[Sample]]:
    """A run of consecutive pictures of each grade is taught. Frames in or next to a run are not scored."""
    taught = []
    for grade in sorted({str(each.grade) for each in samples}):
        own = [each for each in samples if each.grade == grade]
        first = (len(own) - PER_GRADE) * number // (SPLITS - 1)
        taught += own[first : first + PER_GRADE]
    near = {(each.grade, _frame_of(each) + step) for each in taught for step in (-1, 0, 1)}
    return taught, [each for each in samples if (each.grade, _frame_of(each)) not in near]


def _teach(box: Box, *arguments: object) -> float:
    began_s = time.monotonic()
    command = [sys.executable, "-m", "beltsort", "teach", "--state", str(box.root), *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)
    return time.monotonic() - began_s


def _from_pictures(folder: Path) -> Result:
    samples, times_s, recalls = read_dataset(folder), [], []
    for number in range(SPLITS):
        taught, scored = split(samples, number)
        with tempfile.TemporaryDirectory() as scratch:
            for each in taught:
                (into := Path(scratch, "pictures", str(each.grade))).mkdir(parents=True, exist_ok=True)
                shutil.copy(each.path, into)
            times_s.append(_teach(box := Box(Path(scratch, "box")), "--pictures", Path(scratch, "pictures")))
            index = Shelf(box).read()
            assert index
            grader = Grader(load_bundle(Shelf(box).path_of(index.current.fitted)))
        right: Counter[str | None] = Counter(
            each.grade for each in scored if grader.grade(Subject.read(each)).grade == each.grade
        )
        recalls.append(
            np.mean([right[grade] / count for grade, count in Counter(each.grade for each in scored).items()])
        )
    each_split = ", ".join(f"{each:.1%}" for each in recalls)
    note = (
        f"slowest of {SPLITS}, against the limit. "
        f"Mean recall {np.mean(recalls):.1%} ({each_split}); unknown is wrong"
    )
    return Result("teach", max(times_s), LIMIT_S, "s", note)


def _while_sorting() -> Result:
    with (
        tempfile.TemporaryDirectory() as scratch,
        running(arm_box(Path(scratch), is_busy=True), "--service") as rig,
    ):
        rig.wait_until(rig.high_pins)
        time.sleep(3)
        began_s, first = time.monotonic(), last_items(rig.box.ledger, 1)[0]["item"]
        for seed in range(3):
            board = read_picture(Path(scratch, "boards", "board", f"{seed}.png"))[0]
            Subject(board[::-1].copy(), mm_per_px=1.0).write(Path(scratch, f"new-{seed}", "board", "1.png"))
            _teach(rig.box, "--pictures", Path(scratch, f"new-{seed}"))
            _teach(rig.box, "--undo")
        took_s = time.monotonic() - began_s
        time.sleep(2)
        switches = sum(each["kind"] == "bundle" for each in last_events(rig.box.ledger, 1000))
        results = Counter(row["result"] for row in last_items(rig.box.ledger, 100_000) if row["item"] > first)
    note = f"teach and undo beside a real sorter on mock pins. {switches} switches, items: {dict(results)}"
    return Result("teach-sorting", took_s / 3, LIMIT_S, "s", note)


def run(photos: Photos) -> list[Result]:
    """The first needs the real data."""
    folder = photos.data / "belt-items"
    return [*([_from_pictures(folder)] if folder.is_dir() else []), _while_sorting()]
