import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

from beltsort.graders.bundle import load_bundle
from beltsort.graders.verdict import Grader
from beltsort.site.load import EXAMPLE_SITE, load_site
from beltsort_tools.simulator.demo import teach
from beltsort_tools.simulator.drawing import draw_item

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
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=240)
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
