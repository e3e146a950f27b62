"""The arm64 kit's own wheels, on the Pi's instruction set, against this machine."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from system import builds

pytestmark = pytest.mark.long
SCRIPT = Path(__file__).with_name("grade_photos.py")
PHOTOS_PER_GRADE = 2
CPU = os.environ.get("BELTSORT_ARM_CPU", "cortex-a76")
"""A Pi 5's. A Pi 4's is cortex-a72, for which ONNX Runtime has other int8 kernels."""


def output_of(*command, **environment):
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, timeout=1200)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def photos(data):
    folders = sorted((data / "trashnet/val").iterdir())
    return [path for folder in folders for path in sorted(folder.iterdir())[:PHOTOS_PER_GRADE]]


@pytest.fixture(scope="module")
def here(photos):
    return output_of(sys.executable, SCRIPT, *photos)["photos"]


@pytest.fixture(scope="module")
def arm_packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arm")
    for wheel in (builds.kit("arm64") / "wheels").iterdir():
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(folder)
    return folder


def test_the_shipped_bundle_and_the_kernels_give_the_same_grades(photos, here, arm_packages):
    system = builds.arm_system()
    qemu = [system / "qemu/usr/bin/qemu-aarch64", "-cpu", CPU, "-L", system / "root"]
    python = [system / "root/usr/bin/python3.13", "-S"]
    there = output_of(
        *qemu, *python, SCRIPT, *photos, PYTHONPATH=str(arm_packages), PYTHONDONTWRITEBYTECODE=""
    )
    assert (there["machine"], there["python"]) == ("aarch64", [3, 13])
    assert len({photo["grades"][-1][0] for photo in here}) >= 5
    for arm, x86 in zip(there["photos"], here, strict=True):
        assert arm == x86 | {"confidence": pytest.approx(x86["confidence"], abs=0.05)}
