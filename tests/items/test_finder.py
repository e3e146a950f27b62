import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from beltsort.items.belt_model import BeltModel, cell_levels
from beltsort.items.finder import ItemFinder
from beltsort.scan.scanner import Strip

WHITE, BROWN = (235, 235, 235), (90, 140, 180)


def belt(rows=1500, level=60):
    stripes = 14 * np.sin(np.arange(300) / 9)[None, :, None]
    return (level + stripes + np.random.default_rng(0).normal(0, 3, (rows, 300, 3))).astype(np.uint8)


def find(raster, strip_rows=30, level=60, decide_after_mm=5000, max_item_mm=3000):
    model = BeltModel([cell_levels(view) for view in np.split(belt(1500, level), 5)])
    finder, sightings, endless = ItemFinder(model, 1.0, 20, max_item_mm), [], []
    for row in range(0, len(raster), strip_rows):
        sightings += finder.add(Strip(raster[row : row + strip_rows], row, 100, 0), decide_after_mm)
        endless.append(finder.sees_endless_item)
    return sightings + finder.flush(), endless


def boxes(sightings):
    footprints = [each.footprint for each in sightings]
    return np.array(sorted((f.lead_mm, f.left_mm, f.length_mm, f.width_mm) for f in footprints))


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(1, 50))
def test_each_item_is_reported_once_however_the_belt_is_cut_into_strips(seed, strip_cells):
    random, raster, expected = np.random.default_rng(seed), belt(), []
    for left in (9, 111, 210):
        top = 3 * int(random.integers(5, 60))
        while top + (length := 3 * int(random.integers(13, 130))) < 1480:
            raster[top : top + length, left : left + 60] = WHITE
            expected.append((top, left, length, 60))
            top += length + 3 * int(random.integers(10, 60))
    assert boxes(find(raster, 3 * strip_cells)[0]) == pytest.approx(np.array(sorted(expected)), abs=3)


@pytest.mark.parametrize("level", [60, 150])
def test_specks_a_seam_a_shadow_and_changing_light_are_belt(level):
    raster = belt(level=level)
    raster[301:316, ::] = level + 80
    raster[270:360, 90:150] = BROWN
    raster[600:700, 40:200] = raster[600:700, 40:200] * 0.68
    raster[800:803, ::25] = 255
    raster[1200:1260, 30:90] = BROWN
    light = np.linspace(1, 0.75, 1500) * np.where(np.arange(1500) >= 990, 1.4, 1)
    sightings, _ = find((raster * light[:, None, None]).clip(0, 255).astype(np.uint8), level=level)
    assert boxes(sightings) == pytest.approx(np.array([(270, 90, 90, 60), (1200, 30, 60, 60)]), abs=6)


def test_a_sheet_as_wide_as_the_belt_is_an_item():
    raster = belt()
    raster[300:600] = WHITE
    assert boxes(find(raster)[0]) == pytest.approx(np.array([(300, 0, 300, 300)]), abs=3)


def test_touching_items_are_split():
    raster = belt()
    cv2.circle(raster, (110, 300), 50, WHITE, -1)
    cv2.circle(raster, (175, 360), 45, BROWN, -1)
    sightings, _ = find(raster)
    assert boxes(sightings) == pytest.approx(np.array([(250, 60, 100, 100), (315, 130, 90, 90)]), abs=9)
    assert not any(each.tangled for each in sightings)


def test_crossed_items_that_cannot_be_split_are_flagged():
    raster = belt()
    raster[290:370, 60:240] = raster[240:420, 110:190] = WHITE
    assert [each.tangled for each in find(raster)[0]] == [True]


def test_a_long_item_is_decided_early_and_its_rest_follows_under_one_number():
    raster = belt()
    raster[90:1200, 90:180] = BROWN
    sightings, _ = find(raster, decide_after_mm=200)
    assert [each.first for each in sightings] == [True] + [False] * (len(sightings) - 1)
    assert {each.item_id for each in sightings} == {1}
    assert sightings[0].footprint.length_mm <= 240
    assert sum(each.footprint.length_mm for each in sightings) == 1110


def test_an_endless_item_is_a_fault_until_it_goes():
    raster = belt()
    raster[90:1100, 90:180] = raster[1300:1360, 90:180] = WHITE
    sightings, endless = find(raster, decide_after_mm=200, max_item_mm=450)
    assert [endless[step] for step in (10, 25, 35, 40)] == [False, True, True, False]
    assert max(each.footprint.tail_mm for each in sightings if each.item_id == 1) < 600
    assert sightings[-1].footprint.lead_mm == pytest.approx(1300, abs=3)
