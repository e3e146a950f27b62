import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

import cards
from beltsort.box.shelf import Shelf
from beltsort.graders.bundle import load_bundle
from beltsort.graders.verdict import Grader
from beltsort.site.load import EXAMPLE_SITE, load_site
from beltsort_tools.simulator.demo import teach
from beltsort_tools.simulator.drawing import draw_item
from beltsort_tools.teaching.site import propose_dataset
from beltsort_tools.training.lessons import read_lessons
from beltsort_tools.training.train import Recipe, train_bundle
from simulated_box import SimulatedBox

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def beltsort(tmp_path):
    """Runs the command as a user does. No run may end in a traceback."""

    def run(*arguments, fails=False):
        command = [sys.executable, "-m", "beltsort", *map(str, arguments)]
        places = {**os.environ, "BELTSORT_STATE": str(tmp_path / "box")}
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=240, env=places)
        assert "Traceback" not in done.stderr, done.stderr
        assert (done.returncode != 0) == fails, done.stderr
        return Outcome(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("BELTSORT_DATA", "../shared/data")).resolve()
    if not (folder / "trashnet").is_dir():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"no real data in {folder}: set BELTSORT_DATA")
    return folder


@pytest.fixture(scope="session")
def site():
    return load_site(EXAMPLE_SITE).site


@pytest.fixture(scope="session")
def drawn_bundle(site, tmp_path_factory):
    path = tmp_path_factory.mktemp("bundle") / "drawn.bundle"
    teach(site, draw_item, 210, seed=99, progress=lambda *_: None).save(path)
    return path


@pytest.fixture(scope="session")
def drawn_grader(drawn_bundle):
    return Grader(load_bundle(drawn_bundle))


@pytest.fixture(scope="session")
def taught_box(tmp_path_factory):
    """The folder of a box that was taught red and green cards, calibrated and armed."""
    folder = tmp_path_factory.mktemp("taught")
    (folder / "site.toml").write_text(cards.SITE)
    delivered = cards.write_cards(tmp_path_factory.mktemp("delivered"), ["red", "green"], 4, seed=1)
    train_bundle(read_lessons(delivered), recipe=Recipe(looks_px=[64], views=1)).bundle.save(
        folder / "cards.bundle"
    )
    seen, rig = tmp_path_factory.mktemp("seen"), SimulatedBox(folder, wall_offset_ms=-3_600_000)
    rig.run(1).command("calibrate")
    rig.run_until(lambda: len(rig.decisions) >= 16)
    rig.stop()
    for each in rig.decisions:
        is_red = each.subject.picture[..., 2].mean() > each.subject.picture[..., 1].mean()
        each.subject.write(seen / ("red" if is_red else "green") / f"{each.item_id}.png")
    propose_dataset(rig.box, seen, [], None, lambda *_: None).confirm()
    Shelf(rig.box).change(lambda index: index.model_copy(update={"fallback": None}))  # its trial is over
    rig = SimulatedBox(folder, wall_offset_ms=-1_800_000)
    rig.run(0.1).command("arm")
    rig.stop()
    for tray in (rig.box.unknown, rig.box.audit):
        shutil.rmtree(tray, ignore_errors=True)
    return folder


@pytest.fixture
def folder(taught_box, tmp_path):
    return Path(shutil.copytree(taught_box, tmp_path / "box"))


@pytest.fixture
def rig(folder):
    """That box, sorting."""
    return SimulatedBox(folder).until_it_fires()
