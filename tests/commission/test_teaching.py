import cv2
import numpy as np
import pytest

import cards
from beltsort.box import control
from beltsort.errors import UserError
from beltsort.files.datasets import read_dataset
from beltsort_tools.teaching.pile import Pile
from beltsort_tools.teaching.review import Review
from beltsort_tools.teaching.site import enrol_region, export_pictures, inventory, undo_teaching
from parcels import bundle_in_use
from simulated_box import S, SimulatedBox


def quietly(*_):
    pass


@pytest.fixture(autouse=True)
def commands_reach_the_rig(request, monkeypatch):
    if "rig" in request.fixturenames:
        rig = request.getfixturevalue("rig")
        monkeypatch.setattr(
            control, "ask", lambda _, operation, *__, **arguments: rig.command(operation, **arguments)
        )


def next_grades(rig, colours):
    rig.grades = colours
    first = len(rig.run(1).decisions)
    return {each.verdict.grade for each in rig.run(2).decisions[first:]}


def test_a_pile_is_taught_without_firing_goes_live_on_confirmation_and_can_be_undone(rig, tmp_path):
    pile, rig.grades = Pile(rig.box), []
    rig.run(1)
    pile.start("Blue", seconds=6)
    rig.grades, began_ns = ["blue"] * 15 + ["red"], rig.time_ns
    with pytest.raises(UserError, match="is waiting"):
        pile.start("green")
    rig.run(5).grades = []
    assert pile.state().is_running
    assert not rig.run(1.5).pulses(began_ns)
    assert (pile.state().is_running, rig.rises([cards.WARNING])[-1] > began_ns + 5 * S) == (False, True)
    taught = [row for row in rig.items()[-len(rig.decisions) :] if row["teaching"]]
    assert len(taught) == (count := pile.state().items) >= 19

    odd = [each for each in pile.pictures() if each.is_odd]
    assert (
        {each.name for each in odd} >= {str(row["item"]) for row in taught if row["grade"] == "red"} != set()
    )
    assert len(odd) <= 3
    pile.remove(each.name for each in odd)
    with pytest.raises(UserError, match="not plausible"):
        pile.propose(150, quietly)
    proposal = pile.propose(0.150, quietly)
    assert (proposal.scores[0], proposal.confusions) == (("blue", count - len(odd), count - len(odd)), [])
    assert "blue" not in next_grades(rig, ["blue"])
    proposal.confirm()
    assert next_grades(rig, ["blue"]) == {"blue"}
    assert np.mean([each.verdict.mass_g for each in rig.decisions[-8:]]) == pytest.approx(
        150 / count, rel=0.15
    )
    assert (pile.state(), bool(rig.rises(cards.VALVES["others"]))) == (None, True)
    assert {each.grade for each in read_dataset(export_pictures(rig.box, tmp_path / "set"))} == {
        "blue",
        "green",
        "red",
    }

    undo_teaching(rig.box, quietly)
    assert "blue" not in next_grades(rig, ["blue"])
    assert list(inventory(rig.box)) == ["green", "red"]
    with pytest.raises(UserError, match="no teaching to undo"):
        undo_teaching(rig.box, quietly)
    assert rig.health().state == "armed"


def test_it_fires_while_it_learns_if_asked(rig):
    Pile(rig.box).start("red", fire=True)
    began_ns = rig.time_ns
    assert rig.run(2).pulses(began_ns)


def test_one_label_covers_a_group_and_audits_are_written_down(rig, monkeypatch):
    monkeypatch.setitem(cards.COLOURS, "yellow", (40, 215, 225))
    rig.grades = ["blue", "yellow", "red"]
    rig.run(12)
    review, colours = (
        Review(rig.box),
        {each.item_id: each.subject.picture[..., 0].mean() > 120 for each in rig.decisions},
    )
    groups = review.groups()
    assert all(len({colours[each.item] for each in group.items}) == 1 for group in groups)
    assert len(groups) <= 4 < 12 <= sum(len(group.items) for group in groups)
    blues = [each.item for group in groups for each in group.items if colours[each.item]]
    audited = next(each for each in review.audit() if each.grade == "red")
    with pytest.raises(UserError, match="Did you mean green"):
        review.label(blues, "gren")
    review.label(blues, "Blue")
    review.label([audited.item], "green")
    review.label([audited.item], "red")
    assert [
        line.split(",")[3:5]
        for line in rig.box.audits.read_text().splitlines()
        if line.startswith(f"{audited.item},")
    ] == [["red", "red"]]
    assert not [each for group in review.groups() for each in group.items if colours[each.item]]
    review.propose(quietly).confirm()
    assert (next_grades(rig, ["blue"]), review.labelled(), inventory(rig.box)["blue"]) == (
        {"blue"},
        {},
        len(blues),
    )
    assert any(case.grade == "blue" for case in bundle_in_use(rig.box).cases.cases)


def test_a_dragged_region_becomes_a_case_unless_it_spoils_a_grade(rig, tmp_path):
    for colour in ("blue", "red"):
        next_grades(rig, [colour])
        rig.decisions[-1].subject.write(tmp_path / f"{colour}.png")
    assert "New grade: lid" in " ".join(
        enrol_region(rig.box, tmp_path / "blue.png", (15, 15, 20, 20), "Lid", quietly)
    )
    assert "lid" in next_grades(rig, ["blue"])
    with pytest.raises(UserError, match="clearly worse"):
        enrol_region(rig.box, tmp_path / "red.png", (15, 15, 20, 20), "green", quietly)


def test_a_white_reference_corrects_an_ageing_lamp(folder):
    (folder / "site.toml").write_text(cards.SITE.replace("[belt]", "white_box_px = [2, 40, 12, 40]\n[belt]"))
    (rig := SimulatedBox(folder)).run(0.5).command("calibrate")
    rig.grades = ["red"]

    def colour():
        return np.mean(
            [cv2.mean(each.subject.picture[12:-12, 12:-12])[:3] for each in rig.run(8).decisions[-6:]], axis=0
        )

    new = colour()
    rig.spoil = lambda picture: (picture * (0.62, 0.72, 0.8)).round().astype(np.uint8)
    assert colour() == pytest.approx(new, rel=0.04)
