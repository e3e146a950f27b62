"""`beltsort run` with its real valve process. `beltsort bench failsafe` times the closing."""

import json
import os
import signal
from pathlib import Path

import pytest

from beltsort_tools.bench.failsafe import running, write_site

PINS = {"GPIO17", "GPIO22", "GPIO27"}


@pytest.fixture(scope="module")
def site_path(tmp_path_factory):
    return write_site(tmp_path_factory.mktemp("rig"))


def valve_process(rig):
    return int(Path(f"/proc/{rig.process.pid}/task/{rig.process.pid}/children").read_text())


def test_sigterm_cuts_the_pulse_and_reports(site_path):
    with running(site_path) as rig:
        rig.closing_ms(signal.SIGTERM)
        out, err = rig.process.communicate()
        assert rig.process.returncode == 0
        assert json.loads(out.splitlines()[0])["outlet"] == "out"
        assert " 0 cut" not in err.splitlines()[-1]
        assert {pin for _, pin, high in rig.edges() if high} == PINS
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
        assert " 0 cut" not in rig.process.communicate()[1].splitlines()[-1]
        assert not rig.high_pins()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP])
def test_losing_the_valve_process_leaves_the_pins_low_and_ends_the_run(site_path, number):
    with running(site_path) as rig:
        rig.wait_until(rig.high_pins)
        os.kill(valve_process(rig), number)
        assert "the valve process ended or hangs" in rig.process.communicate()[1]
        assert rig.process.returncode == 1
        assert not rig.high_pins()


def test_there_is_no_fall_back_to_mock_pins(beltsort, site_path):
    if any(Path("/dev").glob("gpiochip*")):
        pytest.skip("this machine has real pins, which a test must not drive")
    assert "GPIO:" in beltsort("run", "--config", site_path, fails=True).err
