from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from beltsort.box.folder import Box
from parcels import enrol_key


@pytest.fixture
def box(folder):
    return Box(folder)


@pytest.fixture
def key(box, tmp_path):
    return enrol_key(box, tmp_path / "signing.key")


@pytest.fixture
def stick(tmp_path):
    (tmp_path / "stick").mkdir()
    return tmp_path / "stick"


@pytest.fixture
def meanwhile(rig):
    """Runs something while the simulated box goes on sorting and publishing its status."""

    def run(work, *arguments):
        rig.health()
        with ThreadPoolExecutor(1) as pool:
            outcome = pool.submit(work, *arguments)
            while not wait([outcome], 0.05).done:
                rig.run(0.1).health()
            return outcome.result()

    return run
