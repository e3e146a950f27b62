import subprocess
import sys

import cv2
import numpy as np
import pytest

from beltsort.box.folder import Box
from beltsort.errors import UserError
from beltsort.site.load import load_site
from beltsort_tools.commission.chart import draw_chart
from beltsort_tools.commission.conversation import Conversation, Field, measure
from beltsort_tools.commission.light import blur_mm, exposure
from beltsort_tools.commission.setup import Setup
from beltsort_tools.commission.workbench import Frames, Workbench

PLAN = {"width": "60 cm", "speed": "2,0", "banks": "1100; 700"}


def talk(box, step, *answers):
    conversation = Setup(box).begin(step)
    for each in answers:
        conversation.answer(each)
    return conversation.result


@pytest.mark.parametrize(
    ("text", "value"),
    [("600", 600), (" 600 MM", 600), ("0,6 m", 600), ("60cm", 600), ("612.5", 612.5), ("1.200 m", 1200)],
)
def test_a_measure_is_read_as_people_type_it(text, value):
    assert Field("x", "Width", parse=measure(100, 2000)).read(text) == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("1,200", "two ways"), ("24 in", "in mm"), ("", "number"), ("0.6", "from 100"), ("nan", "number")],
)
def test_a_doubtful_measure_is_refused(text, cause):
    with pytest.raises(UserError, match=cause):
        Field("x", "Width", parse=measure(100, 2000)).read(text)


def test_a_layout_is_judged_before_anything_runs(tmp_path):
    box = Box(tmp_path)
    refusal = talk(box, "layout", PLAN | {"banks": "250"})
    assert (refusal.passed, box.site.exists()) == (False, False)
    assert "too close" in refusal.lines[1]
    with pytest.raises(UserError, match="Pass the step layout"):
        Setup(box).begin("routes")
    assert talk(box, "layout", PLAN).passed
    site = load_site(box.site).site
    assert (site.belt.width_mm, [bank.distance_mm for bank in site.banks], len(site.nozzles)) == (
        600,
        [700, 1100],
        48,
    )


@pytest.mark.parametrize(("purest", "unknown_to"), [("Cans", "paper"), ("paper", "rejects")])
def test_unknown_items_stay_out_of_the_purest_outlet(tmp_path, purest, unknown_to):
    talk(box := Box(tmp_path), "layout", PLAN)
    box.site.write_text("# our own note\n" + box.site.read_text())
    routes = {
        "name0": "Rejects",
        "grades0": "All but Paper; metal",
        "name1": "cans",
        "grades1": "metal",
        "rest": "paper",
    }
    assert talk(box, "routes", routes, {"purest": purest}).passed
    site = load_site(box.site).site
    assert (site.sorting.unknown_to, site.banks[0].eject_all_but, site.banks[1].eject) == (
        unknown_to,
        ["paper", "metal"],
        ["metal"],
    )
    assert box.site.read_text().startswith("# our own note")


def test_flicker_is_noticed(tmp_path, monkeypatch):
    talk(box := Box(tmp_path), "layout", PLAN)
    pictures = np.full((14, 120, 160, 3), 40, np.uint8)
    pictures[:, 30:90, 40:120] = (215 + 9 * np.cos(2 * np.arange(14)))[:, None, None, None]
    monkeypatch.setattr(Workbench, "still", lambda _: Frames(pictures, np.zeros(14), 0, {}))
    (conversation := Conversation(exposure(Workbench(box)), lambda _: None)).answer({})
    assert (conversation.result.passed, "flickers" in conversation.result.lines[-1]) == (False, True)


def test_the_focus_score_follows_the_blur():
    chart = cv2.cvtColor(draw_chart(2), cv2.COLOR_GRAY2BGR)
    widths_mm = [blur_mm(cv2.GaussianBlur(chart, (0, 0), 2 * sigma_mm)) for sigma_mm in (0.4, 0.8, 1.2)]
    assert widths_mm == pytest.approx([1.0, 2.05, 3.1], abs=0.55)
    assert blur_mm(np.zeros_like(chart)) is None


def test_the_command_asks_again_and_stops_at_what_needs_the_sorter(tmp_path, beltsort):
    command = [sys.executable, "-m", "beltsort", "setup", "--state", tmp_path / "box"]
    typed = "wide\n600\n2\n700, 1100\n\n\n\n\n\n\n"
    done = subprocess.run(command, input=typed, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 1
    assert all(
        words in done.stdout
        for words in ("'wide' will not do", "This layout can work", "No sorter is running")
    )
    assert [each["passed"] for each in beltsort("setup", "--json").records[:3]] == [True, False, None]
