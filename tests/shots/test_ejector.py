import numpy as np
import pytest

from beltsort.items.item import Footprint
from beltsort.motion import Motion
from beltsort.shots.ejector import Action, Ejector, Target
from beltsort.shots.routes import Routes
from sites import site_with

REST = 3
EARLY = Motion(0, 1200.0, 2000.0)


def box(lead_mm, left_mm, length_mm, width_mm):
    return Footprint(lead_mm, left_mm, 1.0, np.ones((length_mm, width_mm), np.uint8))


def test_only_nozzles_under_the_item_fire_and_mass_lengthens_the_pulse(site):
    def shots(g_per_m2):
        return Ejector(site).aim([Target(1, box(1000, 100, 100, 75), 1, g_per_m2 / 1e6)], [], EARLY)

    assert [shot.nozzle for shot in shots(100)] == [28, 29, 30]
    spans = [(shots(g_per_m2)[0].start_mm, shots(g_per_m2)[0].end_mm) for g_per_m2 in (100, 1000, 9000)]
    assert spans == [(2232.5, 2267.5), (2225, 2275), (2200, 2300)]


def test_a_narrow_item_between_two_nozzles_gets_the_nearer_one(site):
    assert [shot.nozzle for shot in Ejector(site).aim([Target(1, box(1000, 116, 90, 12), 0)], [], EARLY)] == [
        4
    ]


def test_a_bank_past_the_end_is_timed_from_the_items_middle_leaving(site):
    assert {
        shot.release_mm for shot in Ejector(site).aim([Target(1, box(1000, 0, 100, 50), 2)], [], EARLY)
    } == {2550}


@pytest.mark.parametrize(
    ("prefer", "neighbour_outlet", "action"),
    [
        ("purity", REST, "held"),
        ("purity", 2, "held"),
        ("recovery", REST, "shot"),
        ("purity", 1, "shot"),
        ("purity", 0, "shot"),
    ],
)
def test_a_neighbour_in_the_jet(prefer, neighbour_outlet, action):
    ejector = Ejector(site_with({'prefer = "purity"': f'prefer = "{prefer}"'}))
    item = Target(2, box(1000, 102, 60, 18), 1, 0.0005)
    shots = ejector.aim([Target(1, box(1000, 121, 60, 90), neighbour_outlet), item], [], EARLY)
    assert item.action == action
    assert any(shot.item_id == 2 for shot in shots) == (action == "shot")


def test_a_wide_item_spares_its_neighbour_with_the_other_nozzles(site):
    item = Target(1, box(1000, 100, 60, 72), 1, 0.0005)
    shots = Ejector(site).aim([item, Target(2, box(1000, 173, 60, 50), REST)], [], EARLY)
    assert (item.action, [shot.nozzle for shot in shots]) == (Action.SHOT, [28, 29])


def test_an_unfinished_neighbour_is_waited_for_until_the_last_call(site):
    ejector, item, unfinished = Ejector(site), Target(1, box(1000, 102, 60, 18), 0), [box(1000, 121, 300, 50)]
    assert (ejector.aim([item], unfinished, EARLY), item.action) == ([], None)
    assert (ejector.aim([item], unfinished, Motion(0, 1700.0, 2000.0)), item.action) == ([], Action.HELD)


def test_routes_for_nested_unknown_and_tangled_items():
    site = site_with(
        {'["cardboard"]': '["cardboard", "paper"]', 'tangled_to = "mixed paper"': 'tangled_to = "containers"'}
    )
    routes = Routes(site, ["cardboard", "metal/can", "metal/foil", "paper/newsprint", "paper/white"])
    expected = {"paper/white": 0, "paper/newsprint": 1, "metal": 2, "paper": REST, "unknown": REST}
    assert {grade: routes.outlet_of_verdict(grade, tangled=False) for grade in expected} == expected
    assert routes.outlet_of_verdict("paper/white", tangled=True) == 2
