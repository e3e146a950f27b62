"""The whole loop on the simulated belt, judged from its output edges."""

import numpy as np
import pytest

from beltsort_tools.simulator.drawing import draw_item
from beltsort_tools.simulator.drive import Drive
from beltsort_tools.simulator.line import Line
from beltsort_tools.simulator.sorting import Simulation
from beltsort_tools.simulator.sprites import Sprite
from beltsort_tools.simulator.stream import Placed, Stream
from sites import FIXED_ODOMETER, PICTURE_ODOMETER, site_with

STEADY = [(0, 2000)]
SIDEWAYS = {
    "width_px = 640": "width_px = 480",
    "height_px = 480": "height_px = 640",
    "[20, 0, 600, 480]": "[0, 20, 480, 600]",
}


def sort(site, grader, knots=STEADY, items=None, **options):
    random = np.random.default_rng(1)
    items = items or Stream(draw_item, 40, 100).lay(600, 2600, random)
    simulation = Simulation(
        Line(site, Drive(knots), items, np.random.default_rng(2)), grader, random, **options
    )
    faults = {simulation.sorter.fault for _ in simulation.run()}
    return simulation.judge.score, simulation.valves.counts, faults - {None}


def test_the_demo_sorts_and_the_judge_can_fail(beltsort, drawn_bundle, tmp_path):
    def demo(*options):
        return beltsort(
            "demo", "--items", 100, "--seed", 3, "--bundle", drawn_bundle, "--json", *options
        ).records[0]

    result = demo()
    assert (result["items"], result["late_shots"], result["phantoms"]) == (100, 0, 0)
    assert result["found_once"] >= 99
    assert result["right_outlet"] >= 97
    assert sum(outlet["items"] for outlet in result["outlets"].values()) == 100
    assert (tmp_path / "demo-output/belt.png").exists()
    assert demo("--lag-error-ms", 50)["right_outlet"] < 50
    assert demo("--nozzle-error-mm", 75)["right_outlet"] < 50


def test_the_demo_with_real_photos(beltsort, data):
    result = beltsort(
        "demo", "--items", 60, "--rate", 600, "--photos", data / "trashnet/val.csv", "--json"
    ).records[0]
    assert result["found_once"] >= 57
    assert result["right_outlet"] >= 48


@pytest.mark.parametrize(
    "changes",
    [
        {**PICTURE_ODOMETER, '"up"': '"down"'},
        {**PICTURE_ODOMETER, **SIDEWAYS, '"up"': '"left"'},
        {**FIXED_ODOMETER, **SIDEWAYS, '"up"': '"right"'},
        {
            "width_px = 640": "width_px = 1456",
            "height_px = 480": "height_px = 1088",
            "[20, 0, 600, 480]": "[0, 0, 1456, 1088]",
        },
    ],
    ids=["picture, down", "picture, left", "fixed, right", "encoder, full sensor"],
)
def test_odometers_directions_and_scales(drawn_grader, changes):
    score, counts, _ = sort(site_with(changes), drawn_grader)
    assert (score.found_once, score.phantoms, counts["late"]) == (40, 0, 0)
    assert score.right_outlet >= 38


@pytest.mark.parametrize("changes", [{}, PICTURE_ODOMETER], ids=["encoder", "picture"])
def test_a_belt_that_stops_and_starts_again_faster(drawn_grader, changes):
    score, counts, _ = sort(
        site_with(changes), drawn_grader, [(0, 1500), (2.5, 1500), (3, 0), (3.7, 0), (4.7, 2500)]
    )
    assert (score.found_once, score.phantoms, counts["cancelled"]) == (40, 0, 0)
    assert score.right_outlet >= 37


def test_reversal_cancels_the_queue_and_no_item_is_seen_twice(site, drawn_grader):
    knots = [(0, 2000), (2, 2000), (2.3, -500), (2.8, -500), (3.3, 2000)]
    score, counts, _ = sort(site, drawn_grader, knots)
    assert score.found_once == 40
    assert counts["cancelled"] > 0


def test_the_cases_decide_when_the_network_is_late(site, drawn_grader):
    score, counts, _ = sort(site, drawn_grader, look_ms=(400, 400))
    assert score.decided_by["cases"] >= 30
    assert counts["late"] == 0
    assert score.right_outlet >= 32


def board(length_mm, lead_mm, left_mm):
    picture = np.full((length_mm, 100, 3), (90, 135, 175), np.uint8)
    return Placed(
        Sprite("cardboard", picture, np.ones((length_mm, 100), np.uint8), length_mm / 20), lead_mm, left_mm
    )


def test_an_item_longer_than_the_way_to_the_valves_is_ejected(drawn_grader):
    site = site_with(
        {'unknown_to = "mixed paper"': 'unknown_to = "cardboard"', "max_on_ms = 250": "max_on_ms = 500"}
    )
    score, counts, faults = sort(site, drawn_grader, items=[board(900, 2600, 200)])
    assert (score.found_once, score.right_outlet, counts["late"], faults) == (1, 1, 0, set())


def test_an_endless_item_is_a_fault_that_holds_fire(drawn_grader):
    site = site_with({'unknown_to = "mixed paper"': 'unknown_to = "cardboard"'})
    score, _, faults = sort(
        site, drawn_grader, items=[board(5000, 2600, 50), board(100, 5000, 400), board(100, 9000, 400)]
    )
    assert "endless item" in faults.pop()
    assert score.actions == {"shot": 2, "fault": 1}
