"""The view's checks on stills of a real, dirty line that is full of items."""

import cv2
import numpy as np
import pytest

from beltsort.appliance.board import Board
from beltsort.appliance.calibration import Calibration, thumbnail_of
from beltsort.appliance.picture_watch import PictureWatch, belt_samples
from beltsort.clock import Clock
from beltsort.sensors.frames import Frame
from sites import site_with


@pytest.fixture(scope="module")
def stills(data):
    return [
        cv2.resize(cv2.imread(str(path)), (640, 480))
        for path in sorted((data / "belt-frames/frames").iterdir())
    ]


def faults_in(stills, spoil):
    site = site_with({"[20, 0, 600, 480]": "[75, 0, 465, 480]"})
    level = np.percentile([np.median(belt_samples(site, each)) for each in stills[:16]], 25)
    calibration = Calibration.measure(
        site, [thumbnail_of(site, each) for each in stills[:16]], level, stills[15], 0
    )
    watch, seen = PictureWatch(site, board := Board(Clock()), calibration), []
    for index, still in enumerate(stills[16:]):
        watch.inspect(Frame(spoil(still), index * 200_000_000), belt_stands=False)
        seen.append([fault.label for fault in board.faults])
    return seen


def test_items_and_dirt_raise_no_fault(stills):
    assert not any(faults_in(stills, np.copy))


@pytest.mark.parametrize(
    ("fault", "spoil"),
    [
        ("camera-moved", lambda still: np.roll(still, (16, 16), axis=(0, 1))),
        ("lens-covered", lambda still: cv2.blur(still, (201, 201))),
        ("no-light", lambda still: still // 12),
    ],
)
def test_a_spoiled_view_is_named_throughout(stills, fault, spoil):
    assert all(each == [fault] for each in faults_in(stills, spoil)[4:])
