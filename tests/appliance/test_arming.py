import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cards
from beltsort.appliance import arming
from beltsort.errors import UserError
from beltsort.led import SLOT_NS, Led
from beltsort.valves.gate import Gate
from beltsort.valves.messages import Command, Phase, Puff
from simulated_box import S, SimulatedBox


def edit_site(folder, old, new):
    assert old in cards.SITE
    (folder / "site.toml").write_text(cards.SITE.replace(old, new))


def shows(rig, led):
    lit = []
    for _ in range(32):
        rig.run_until(lambda: rig.time_ns % SLOT_NS < SLOT_NS // 3)
        rig.run_until(lambda: rig.time_ns % SLOT_NS > SLOT_NS // 2)
        lit.append(rig.level(cards.LED) == led.is_lit(rig.time_ns))
    return all(lit)


def test_a_new_box_watches_and_says_all_that_arming_needs(folder, tmp_path):
    (new := tmp_path / "new").mkdir()
    shutil.copy(folder / "cards.bundle", new)
    edit_site(new, f"heartbeat_pin = {cards.HEARTBEAT}\n", "")
    (new / "site.toml").write_text(
        (new / "site.toml").read_text().replace('["green"]', '["green", "untaught"]')
    )
    rig = SimulatedBox(new).run(4)
    with pytest.raises(
        UserError, match=r"(?s)heartbeat_pin.*beltsort calibrate.*green \(0\), red \(0\), untaught"
    ):
        rig.command("arm")
    assert {row["result"] for row in rig.items()} == {"watched", "kept"}
    assert not rig.run(2).pulses()
    assert not rig.rises([cards.WARNING, cards.SORTING])


def test_armed_outlives_a_restart_and_begins_with_the_warning(rig):
    (warned_ns,) = rig.rises([cards.WARNING])
    assert rig.pulses()[0] >= warned_ns + S
    assert len(rig.rises([cards.HEARTBEAT], rig.time_ns - S)) in (49, 50, 51)
    results = {(row["grade"], row["result"]) for row in rig.run(3).items()[-8:-2]}
    assert results == {("red", "fired"), ("green", "kept")}
    assert not rig.rises(cards.VALVES["others"])
    assert shows(rig, Led.ARMED)
    rig.command("disarm")
    disarmed_ns = rig.time_ns
    assert shows(rig, Led.WATCHING)
    assert not rig.pulses(disarmed_ns + S // 20)
    rig.stop()
    assert not SimulatedBox(rig.box.root).run(4).pulses()


def test_the_interlock_cuts_a_pulse_and_closing_it_does_not_rearm(rig):
    rig.run_until(rig.a_valve_is_open)
    rig.closed[cards.INTERLOCK], opened_ns = False, rig.time_ns
    rig.sleep(0.0101)
    assert not rig.a_valve_is_open()
    rig.closed[cards.INTERLOCK] = True
    assert not rig.run(4).pulses(opened_ns + 1)
    assert (rig.health().state, rig.box.armed.exists()) == ("watching", False)
    assert rig.events("disarmed")[-1]["name"] == "the interlock opened"
    rig.command("arm")
    assert rig.until_it_fires().pulses(opened_ns + 1)[0] >= rig.rises([cards.WARNING])[-1] + S


def test_an_interlock_found_open_at_boot_disarms(folder):
    rig = SimulatedBox(folder, interlock_closed=False).run(0.5)
    assert shows(rig, Led.GUARD)
    with pytest.raises(UserError, match="interlock is open"):
        rig.command("arm")
    rig.closed[cards.INTERLOCK] = True
    assert not rig.run(4).rises([cards.WARNING, cards.HEARTBEAT])
    assert (rig.pulses(), rig.health().state) == ([], "watching")


@pytest.mark.parametrize(
    ("old", "new", "lacks"),
    [("distance_mm = 400", "distance_mm = 420", None), ("width_mm = 120", "width_mm = 121", "calibration")],
)
def test_a_changed_site_file_disarms(folder, old, new, lacks):
    edit_site(folder, old, new)
    status = SimulatedBox(folder).run(0.5).health().status
    assert (status.state, "site file" in status.disarmed_because) == ("watching", True)
    assert [lacks in each for each in status.missing] == [True] * bool(lacks)


def test_a_comment_in_the_site_file_does_not_disarm(folder):
    edit_site(folder, "[belt]", "# measured twice\n[belt]")
    assert SimulatedBox(folder).run(0.5).health().state == "armed"


def test_pins_that_outlive_their_process_keep_it_from_arming(folder, tmp_path, monkeypatch):
    (setting := tmp_path / "pinctrl_rp1/parameters/persist_gpio_outputs").parent.mkdir(parents=True)
    setting.write_text("Y\n")
    monkeypatch.setattr(arming, "KERNEL_MODULES", tmp_path)
    rig = SimulatedBox(folder).run(3)
    assert not rig.rises([cards.WARNING, cards.HEARTBEAT])
    with pytest.raises(UserError, match="strict_gpiod"):
        rig.command("arm")


def test_a_press_disarms_and_only_a_new_long_one_arms(rig):
    def press(seconds):
        rig.closed[cards.BUTTON] = True
        rig.run(seconds).closed[cards.BUTTON] = False
        return rig.run(0.3).health().state

    assert [press(3), press(1), press(2.2)] == ["watching", "watching", "armed"]


def test_a_button_that_is_stuck_from_boot_never_arms(folder):
    (folder / "armed.json").unlink()
    rig = SimulatedBox(folder)
    rig.closed[cards.BUTTON] = True
    assert rig.run(3).health().state == "watching"


def test_without_air_shots_fail_and_its_return_is_announced(rig):
    rig.closed[cards.AIR], lost_ns = False, rig.time_ns
    assert rig.run(4).faults() == ["no-air"]
    assert not rig.level(cards.SORTING)
    assert {row["result"] for row in rig.items()[-14:-3]} == {"failed", "kept"}
    rig.closed[cards.AIR], back_ns = True, rig.time_ns
    assert rig.until_it_fires().pulses(back_ns)[0] >= rig.rises([cards.WARNING], lost_ns)[0] + S


def test_without_an_air_switch_ejection_is_called_unverified(folder, beltsort):
    edit_site(folder, f"air_pressure_pin = {cards.AIR}\n", "")
    (rig := SimulatedBox(folder).run(0.1)).command("arm")
    assert any("unverified" in line for line in rig.until_it_fires().run(1).health().lines())
    fired = [row["item"] for row in rig.items() if row["result"] == "fired"]
    assert "unverified" in beltsort("explain", fired[0]).out
    assert "unverified" in beltsort("totals").out


def test_the_sorting_output_drops_while_belt_passes_unseen(rig):
    rig.sleep(0.3)
    assert not rig.run(0.5).level(cards.SORTING)
    assert rig.run(2).level(cards.SORTING)
    assert rig.events("blind")[-1]["belt_mm"] == pytest.approx(270, abs=20)


def test_a_test_shot_needs_a_disarmed_box_the_interlock_and_the_warning(rig):
    shot = {"bank": "others", "nozzle": 2, "on_ms": 40}
    with pytest.raises(UserError, match="armed"):
        rig.command("test-shot", **shot)
    rig.command("disarm")
    rig.speed_mm_per_s, began_ns = 0, rig.run(0.1).time_ns
    rig.command("test-shot", **shot)
    (opened_ns, _), (closed_ns, _) = rig.edges[cards.VALVES["others"][1]][-2:]
    assert rig.pulses(began_ns) == [opened_ns] == [rig.rises([cards.WARNING], began_ns)[0] + S]
    assert closed_ns - opened_ns == 40_000_000

    reply = rig.desk.submit("test-shot", shot)
    rig.run(0.5).closed[cards.INTERLOCK] = False
    rig.run(0.1).closed[cards.INTERLOCK] = True
    assert rig.run(2).pulses(began_ns) == [opened_ns]
    assert "stopped" in str(reply.exception())


def test_calibration_refuses_an_odometer_that_disagrees_with_the_picture(folder):
    rig = SimulatedBox(folder)
    rig._odometer._mm_per_edge = 3.0
    with pytest.raises(UserError, match=r"moves 1\.3\d m for each metre"):
        rig.run(0.5).command("calibrate")


STEPS = st.tuples(
    st.sampled_from([10, 10, 300, 1100, 2500]),
    *[st.sampled_from([True] * 5 + [False])] * 4,
    st.sampled_from(["", "", "", "arm", "disarm", "puff"]),
)


@given(st.lists(STEPS, max_size=40))
def test_nothing_is_live_without_the_interlock_and_a_whole_warning(steps):
    gate, now_ns, permit, puff = Gate(1.0), 10 * S, 0, None
    warned_ns, spoiled, phase = None, False, Phase.SHUT
    for number, (ms, closed, alive, moving, faultless, order) in enumerate(steps, 1):
        now_ns += ms * 1_000_000
        if order == "arm":
            permit, spoiled = number, False
        permit = 0 if order == "disarm" else permit
        puff = Puff(number, 0, S // 2) if order == "puff" else puff
        gate.command = Command(permit, not faultless, puff=puff)
        gate.advance(now_ns, closed, alive, not moving)
        spoiled |= not closed
        warned_ns = now_ns if gate.phase is Phase.WARNING and phase is not Phase.WARNING else warned_ns
        if gate.phase is Phase.LIVE:
            assert phase is not Phase.SHUT
            assert now_ns - warned_ns >= S
            assert closed
            assert gate.puff or (permit and faultless and not spoiled)
        phase = gate.phase
