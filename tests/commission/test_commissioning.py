"""Set-up and teaching get frames and a person's readings. Only the assertions know the plant's truth."""

from dataclasses import replace

import numpy as np
import pytest

from beltsort.box import control
from beltsort.box.folder import Box
from beltsort.loop.lookout import site_view
from beltsort.site.load import load_site
from beltsort_tools.commission.setup import Setup
from beltsort_tools.commission.workbench import Workbench
from beltsort_tools.simulator import person
from beltsort_tools.simulator.fast_forward import FastForward
from beltsort_tools.simulator.mounted_camera import Mount, MountedCamera
from beltsort_tools.simulator.plant import GRADES, Plant, Truth

pytestmark = pytest.mark.slow
# Not the plant that set-up was developed on.
HIDDEN = Truth(
    width_mm=375,
    speed_mm_per_s=1280,
    mm_per_pulse=6.62,
    distances_mm=(634, 968),
    lags_ms=((19.3, 12.1), (8.4, 5.2)),
    mount=Mount(590, 50, (-5, 3.5), 177, -0.2, (1.25, 1.0, 0.7), 0.55),
)


def spacing_in_view(site, truth):
    """Four dots on the belt, 300 mm apart across and 200 mm along, as the commissioned view has them."""
    scene = np.zeros((661, truth.width_mm + 140, 3), np.uint8)
    for y in (230, 430):
        for x in (110, 410):
            scene[y - 3 : y + 4, x - 3 : x + 4] = 150
    view = site_view(site)
    seen = view.whole(MountedCamera(truth.mount, site.camera, scene.shape[1::-1]).expose(scene))[..., 1]
    rows, columns = np.nonzero(seen > seen.max() / 2)
    return [
        view.mm_per_px * (each[each > each.mean()].mean() - each[each < each.mean()].mean())
        for each in (columns, rows)
    ]


def test_from_bolted_on_to_sorting(tmp_path):
    plant = Plant(box := Box(tmp_path).prepare(), HIDDEN, seed=11)
    with FastForward(box, plant).answering() as forward:
        forward.commission(lambda *_: None)
        site = load_site(box.site).site
        print(spacings := spacing_in_view(site, HIDDEN), site.odometer.mm_per_pulse)
        assert spacings == pytest.approx([300, 200], rel=0.01)
        assert site.odometer.mm_per_pulse == pytest.approx(HIDDEN.mm_per_pulse, rel=0.01)
        assert site.camera.direction == "down"
        print(lags_ms := [(bank.open_lag_ms, bank.close_lag_ms) for bank in site.banks])
        assert np.abs(np.subtract(lags_ms, HIDDEN.lags_ms)).max() <= 2

        person.lay(box, "white still")
        view = site_view(site)
        sheet = view.whole(Workbench(box).still().pictures[-1])[
            view.scan_line_px - 30 : view.scan_line_px + 30, 100:275
        ]
        assert np.ptp(sheet.reshape(6, 10, -1, 3).mean(axis=1).reshape(6, 7, 25, 3).mean(axis=2)) < 6

        for grade in GRADES:
            forward.go_live(forward.run_pile(grade, 30).propose(None, lambda *_: None))
        control.ask(box, "arm")
        person.lay(box, "empty")
        forward.run(120)
        plant.landed.clear()
        person.lay(box, "mixed")
        forward.run_until(lambda: plant.landed.total() >= 200)
    right = sum(plant.landed[grade, outlet] for outlet, grade in enumerate(GRADES))
    print(f"{right} of {plant.landed.total()} in the right outlet")
    assert right >= 0.97 * plant.landed.total()


def test_a_belt_that_is_faster_than_planned_fails_the_odometer_step(tmp_path):
    with FastForward(box := Box(tmp_path).prepare(), Plant(box, HIDDEN, seed=2)).answering() as forward:
        assert all(forward.do_step(name).passed for name in ("layout", "exposure", "focus", "chart"))
        Workbench(box).edit(lambda site: site["belt"].update({"max_speed_m_per_s": 1.0}))
        assert "faster than planned" in forward.do_step("odometer").lines[-1]


def test_steps_fail_by_name_and_resume(tmp_path):
    truth = replace(
        HIDDEN, distances_mm=(634,), lags_ms=((9, 5),), crossed=(2, 6), mount=replace(HIDDEN.mount, lamp=0.03)
    )
    with FastForward(box := Box(tmp_path).prepare(), Plant(box, truth, seed=1)).answering() as forward:
        assert forward.do_step("layout").passed
        assert "too dark" in forward.do_step("exposure").lines[-1]
        assert forward.do_step("hoses").lines == [
            "Valve 3 of bank 1 blows from nozzle 7 of bank 1. Move its hose.",
            "Valve 7 of bank 1 blows from nozzle 3 of bank 1. Move its hose.",
        ]
    results = {name: result.passed for name, _, result in Setup(box).steps() if result}
    assert results == {"layout": True, "exposure": False, "hoses": False}
