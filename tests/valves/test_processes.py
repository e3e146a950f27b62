"""`beltsort run` with its real valve process. `beltsort bench failsafe` times the closing."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from beltsort.box.status import read_status
from beltsort.ledger.reading import last_events, last_items
from beltsort_tools.bench.rig import VALVE_PINS, arm_box, running

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def armed_box(tmp_path_factory):
    return arm_box(tmp_path_factory.mktemp("rig")).parent


@pytest.fixture
def site_path(armed_box, tmp_path):
    return (
        Path(shutil.copytree(armed_box, tmp_path / "box", ignore=shutil.ignore_patterns("run"))) / "site.toml"
    )


def test_sigterm_cuts_the_pulse_and_the_ledger_says_so(site_path):
    with running(site_path) as rig:
        rig.closing_ms(signal.SIGTERM)
        out, _ = rig.process.communicate()
        assert rig.process.returncode == 0
        assert json.loads(out.splitlines()[0])["outlet"] == "out"
        assert "cut" in [row["result"] for row in last_items(rig.box.ledger, 2)]
        assert {pin for _, pin, high in rig.edges() if high} == VALVE_PINS
        assert not rig.high_pins()


def test_a_killed_main_process_ends_the_valve_process_with_all_pins_low(site_path):
    with running(site_path) as rig:
        rig.closing_ms(signal.SIGKILL)
        rig.process.communicate()  # returns once the valve process has closed the shared pipes too
        assert not rig.high_pins()


def test_a_frozen_main_process_has_its_shots_cut(site_path):
    with running(site_path) as rig:
        rig.closing_ms(signal.SIGSTOP)
        rig.process.terminate()
        rig.process.send_signal(signal.SIGCONT)
        rig.process.communicate()
        assert "cut" in [row["result"] for row in last_items(rig.box.ledger, 2)]


def test_a_valve_process_that_dies_or_hangs_is_replaced_and_warns_again(site_path):
    with running(site_path) as rig:
        for number in (signal.SIGKILL, signal.SIGSTOP):
            rig.closing_ms(number, to_valve_process=True)
        rig.wait_until(rig.high_pins)
        rig.process.terminate()
        rig.process.communicate()
        assert rig.log.read_text().count("GPIO24 1") >= 3
        faults = [
            each["detail"] for each in last_events(rig.box.ledger, 100) if each["name"] == "valves-lost"
        ]
        assert {"the valve process ended", "the valve process hung"} <= set(faults)


def test_close_valves_needs_no_site_file_after_both_processes_die(site_path, beltsort):
    with running(site_path) as rig:
        rig.wait_until(rig.high_pins)
        os.kill(valve_pid := rig.valve_pid, signal.SIGSTOP)
        rig.process.kill()
        os.kill(valve_pid, signal.SIGKILL)
    site_path.write_text("broken [")
    assert rig.high_pins()
    beltsort("close-valves")
    assert not rig.high_pins()


def test_the_service_waits_out_a_bad_site_file_and_takes_commands(site_path, beltsort):
    good = site_path.read_text()
    site_path.write_text(good.replace("width_mm", "widht_mm"))
    with running(site_path, "--service") as rig:
        rig.wait_for("valves closed")
        (health,) = (outcome := beltsort("health", "--json", fails=True)).records
        assert (outcome.code, health["state"], health["faults"]) == (2, "fault", ["bad-site"])
        assert "It fires again" in health["checks"][0]["value"]
        assert "Did you mean width_mm?" in beltsort("arm", fails=True).err
        assert not any(high for _, _, high in rig.edges())
        beltsort("disarm")
        site_path.write_text(good)
        rig.wait_for("grading")
        assert "already running" in beltsort("run", "--config", site_path, fails=True).err
        beltsort("test-shot", "OUT", 2, "--ms", 100)
        assert {pin for _, pin, high in rig.edges() if high} == {"GPIO22"}
        beltsort("arm")
        rig.wait_until(lambda: "GPIO17" in rig.high_pins())
        Path(f"{rig.log}.GPIO23").touch()
        rig.wait_until(lambda: not read_status(rig.box).armed)
        assert not rig.high_pins()


def test_a_running_box_takes_a_backup_and_comes_up_disarmed(site_path, beltsort):
    beltsort("backup", "site.zip")
    with running(site_path, "--service") as rig:
        rig.wait_for("sorting")
        assert "armed" in beltsort("restore", "site.zip", fails=True).err
        beltsort("disarm")
        assert "replaced-1" in beltsort("restore", "site.zip").out
        rig.wait_until(lambda: "start" in [each["kind"] for each in last_events(rig.box.ledger, 2)])
        rig.wait_for("grading")
        beltsort("arm")


def test_there_is_no_fall_back_to_mock_pins(beltsort, site_path):
    if any(Path("/dev").glob("gpiochip*")):
        pytest.skip("this machine has real pins, which a test must not drive")
    assert "GPIO:" in beltsort("run", "--config", site_path, fails=True).err
