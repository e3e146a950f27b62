import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from beltsort.box.status import read_status
from beltsort.health.check import Level
from beltsort.health.host import Host
from beltsort.health.led_card import led_card_svg
from beltsort.led import Led

ROOT = Path(__file__).parents[2]
ASKED_FOR = "camera,focus,light,belt,load,late shots,unknown share,valve wear,"
ASKED_FOR += "temperature,under-voltage,disk,clock,bundle,last update"


def test_the_exit_code_follows_the_box(beltsort, rig, tmp_path):
    def ask(code, *options):
        outcome = beltsort("health", "--json", *options, fails=code != 0)
        assert outcome.code == code
        return outcome.records[0]

    rig.run(6).health()
    record = ask(0)
    assert (record["status"], record["state"]) == ("ok", "armed")
    assert {check["name"] for check in record["checks"]} >= set(ASKED_FOR.split(","))
    rig.command("disarm")
    rig.health()
    assert ask(1)["state"] == "watching"
    status = read_status(rig.box)
    replace(status, stamp_ns=status.stamp_ns - 60 * 10**9).publish(rig.box)
    assert "hangs" in ask(2)["checks"][0]["value"]
    replace(status, pid=2**22 + 1).publish(rig.box)
    checks = {check["name"]: check for check in ask(2)["checks"]}
    assert (checks["service"]["value"], checks["light"]["status"]) == ("not running", "unknown")
    assert ask(3, "--state", tmp_path / "nowhere")["status"] == "unknown"
    rig.box.status.write_text("{")
    assert "damaged" in ask(3)["error"]


def test_promtool_accepts_the_metrics_and_the_rules(beltsort, rig):
    if not shutil.which("promtool"):
        pytest.skip("promtool is in Debian's prometheus package")
    rig.run(6).health()
    text = beltsort("health", "--prometheus").out
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    subprocess.run(["promtool", "check", "rules", rules := ROOT / "systemd/alerts.yml"], check=True)
    assert 'beltsort_state{state="armed"} 1.0' in text
    names = {word.partition("{")[0] for word in rules.read_text().replace("(", " ").replace(")", " ").split()}
    assert all(f"\n{name}" in text for name in names if name.startswith("beltsort_"))


@pytest.mark.parametrize(
    ("milli_c", "flags", "alarm", "levels"),
    [
        ("55000", "0", "0", [Level.OK, Level.OK]),
        ("78000", "50000", "0", [Level.WARNING, Level.WARNING]),
        ("86000", "50005", "0", [Level.CRITICAL, Level.CRITICAL]),
        ("55000", None, "1", [Level.OK, Level.CRITICAL]),
    ],
)
def test_a_pis_sensors_are_read(tmp_path, milli_c, flags, alarm, levels):
    files = {
        "class/thermal/thermal_zone0/temp": milli_c,
        "devices/platform/soc/soc:firmware/get_throttled": flags,
        "class/hwmon/hwmon2/in0_lcrit_alarm": alarm,
    }
    for name, text in files.items():
        if text:
            (path := tmp_path / "sys" / name).parent.mkdir(parents=True)
            path.write_text(text + "\n")
    assert [check.level for check in Host.read(tmp_path, tmp_path).checks()[:2]] == levels


def test_wear_adds_up_over_restarts_until_the_valve_is_replaced(beltsort, rig):
    rig.run(3).stop()
    bank, nozzle, pulses = rig.appliance.ledger.most_worn
    assert pulses == len(rig.rises([rig.appliance.site.banks[0].pins[nozzle - 1]])) > 3
    assert f"made {pulses} pulses" in beltsort("new-valve", bank.upper(), nozzle).out
    assert "No pulse" in beltsort("new-valve", bank, nozzle, fails=True).err


def test_the_card_in_the_manual_shows_todays_patterns():
    assert (ROOT / "docs/led-card.svg").read_text() == led_card_svg()
    assert len({(led.pattern * 32)[:32] for led in Led}) == len(Led)
