import sys
from datetime import timedelta
from unittest.mock import MagicMock

import cv2
import numpy as np
import pytest

from beltsort.files.datasets import read_samples
from beltsort.files.pictures import write_levels, write_picture
from beltsort.graders.relief import height_features
from beltsort.graders.subject import Subject
from beltsort.scan.heights import fit_belt_plane
from beltsort.sensors.depth import OakCamera
from beltsort.sensors.frames import CameraError
from beltsort.site.load import load_site
from beltsort_tools.simulator.demo import SCRAP
from beltsort_tools.simulator.scrap import draw_scrap
from footage import BELT_BOX, belt_frames, belt_option, spaced_items, write_clip
from sites import EXAMPLE


def test_the_24_features_of_a_step():
    heights_mm, mask = np.zeros((30, 50), np.float32), np.zeros((30, 50), np.uint8)
    heights_mm[5:25, 5:35], heights_mm[5:25, 35:45], mask[5:25, 5:45] = 4, 12, 1
    features = height_features(heights_mm, mask, 0.5)
    expected = {
        "length": 20, "width": 10, "centre_z": 4, "mean_height": 6, "max_height": 12, "min_height": 4,
        "estimated_area": 200, "filled_area": 1, "intensity": 1200, "zero_intensity": 400, "non_zero_mask": 0,
        "estimated_volume": 1600, "object_volume": 6, "root_volume": 40,
        "filled_volume": 0.25, "empty_volume": 1200,
        "big_over_middle": 2, "big_over_small": 2.5, "big_times_middle": 200, "middle_times_small": 80,
    }  # fmt: skip
    assert len(features) == 24
    assert {name: features[name] for name in expected} == pytest.approx(expected, rel=1e-3)


def test_a_height_picture_gives_the_region_and_survives_gaps_and_spikes(tmp_path):
    levels = np.zeros((100, 120), np.uint16)
    levels[20:70, 30:110] = 15
    levels[40:48, 50:60], levels[30, 40], levels[5, 5] = 65535, 900, 40
    write_levels(tmp_path / "h.png", levels)
    write_picture(tmp_path / "p.png", np.full((100, 120, 3), 90, np.uint8))
    (tmp_path / "d.csv").write_text("file,grade,depth,mm_per_px\np.png,cast,h.png,1\n")
    features = Subject.read(read_samples(tmp_path / "d.csv")[0]).features
    assert (features["area_mm2"], features["intensity"]) == pytest.approx((4000, 60_000), rel=0.02)
    assert features["max_height"] < 70


def test_the_belt_plane_is_found_under_items_noise_and_gaps():
    random, (rows, columns) = np.random.default_rng(0), np.indices((240, 400))
    belt_mm = 1 / (1 / 700 + 3e-7 * rows - 1e-7 * columns)
    seen_mm = belt_mm + random.normal(0, 1, rows.shape)
    seen_mm[20:140, 30:200] -= 40
    seen_mm[150:230, 250:380] -= 12
    per_x, per_y, constant = fit_belt_plane(np.rint(seen_mm) * (random.random(rows.shape) > 0.1))
    assert np.abs(1 / (per_x * columns + per_y * rows + constant) - belt_mm).max() < 0.3
    assert fit_belt_plane(np.zeros((240, 400))) is None


def test_scrap_mass_is_in_range_and_does_not_follow_from_the_height_map():
    random = np.random.default_rng(0)
    pieces = [draw_scrap(random) for _ in range(150)]
    assert all(5 <= each.mass_g <= 200 for each in pieces)
    densities = [each.mass_g / each.heights_mm.sum() * 1000 for each in pieces if each.grade == "wrought"]
    assert min(densities) < 1
    assert max(densities) == pytest.approx(2.7, rel=0.01)


def test_scrap_from_data_set_to_sorted_belt(beltsort, tmp_path):
    beltsort("simulate", "set", "--scrap", "--items", 200)
    (report,) = beltsort("train", "set/items.csv", "--out", "b", "--json").records
    assert min(score["f1"] for score in report["grades"].values()) >= 0.95
    assert report["mass"]["r2"] > 0.5
    (result,) = beltsort("demo", "--scrap", "--bundle", "b", "--items", 60, "--speed", 1.5, "--json").records
    assert result["decided_by"].keys() == {"fused"}
    assert result["right_outlet"] >= 54
    (tmp_path / "s.toml").write_text(EXAMPLE.replace('# bundle = "site.bundle"', 'bundle = "b"'))
    assert "was taught with depth" in beltsort("check-config", "s.toml", fails=True).err
    write_picture(tmp_path / "flat.png", np.full((50, 50, 3), 140, np.uint8))
    assert beltsort("classify", "flat.png", "--bundle", "b", "--json").records[0]["decided_by"] == "cases"


def test_compare_mass_lists_every_method(beltsort):
    beltsort("simulate", "set", "--scrap", "--items", 60)
    records = beltsort("compare-mass", "set/items.csv", "--inputs", "colour", "--json").records
    scores = {(record["method"], record["selection"]): record["mae_g"] for record in records}
    methods = {"volume x density", "LR", "SVR", "KNR", "DTR", "RFR", "BPNN", "DenseNet regression"}
    assert {method for method, _ in scores} == methods
    assert {selection for _, selection in scores} == {"-", "sturdy", "none", "pearson", "pca"}
    assert scores["BPNN", "sturdy"] < scores["volume x density", "-"]


def test_a_depth_recording_finds_an_item_of_the_belts_own_colour(beltsort, tmp_path):
    travels_px, items = (
        np.arange(0, 700, 7.0),
        spaced_items([(230, 230, 230), (70, 110, 50), (40, 40, 200)], 150),
    )
    write_clip(tmp_path / "c.mp4", belt_frames(travels_px, items))
    x, y, *_ = BELT_BOX
    for index, travel in enumerate(travels_px):
        distances_mm = np.full((480, 640), 800, np.uint16)
        for start, top, length, width, _ in items:
            front = x + round(travel - start)
            distances_mm[y + top : y + top + width, max(front - length, 0) : max(front, 0)] = 770
        write_levels(
            tmp_path / f"depth/{index * 1000 // 30}.png",
            cv2.resize(distances_mm, (320, 240), interpolation=0),
        )
    assert len(beltsort("replay", "c.mp4", *belt_option(), "--json").records) == 2
    assert (
        len(
            beltsort("replay", "c.mp4", *belt_option(), "--depth", "depth", "--save", "out", "--json").records
        )
        == 3
    )
    heights_mm = [Subject.read(sample).features["middle_height"] for sample in read_samples(tmp_path / "out")]
    assert heights_mm == pytest.approx([30] * 3, abs=0.5)


def test_the_oak_adapter_stamps_frames_and_notices_silence(monkeypatch):
    depthai, message, clock = MagicMock(), MagicMock(), [0.0]
    message.getTimestamp.return_value = timedelta(seconds=12.5)
    depthai.Pipeline().create().depth.createOutputQueue().tryGetAll.side_effect = [[message], [], []]
    monkeypatch.setitem(sys.modules, "depthai", depthai)
    monkeypatch.setattr("beltsort.sensors.depth.time.monotonic", lambda: clock[0])
    camera = OakCamera(load_site(SCRAP.site_path).site.depth)
    assert [frame.time_ns for frame in camera.poll(0)] == [12_500_000_000]
    assert camera.poll(0) == []
    clock[0] = 0.6
    with pytest.raises(CameraError, match="stopped delivering"):
        camera.poll(0)
