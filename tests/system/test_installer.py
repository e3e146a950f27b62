"""From installation to removal. Each test starts where the one before left the machine."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from system import builds, line, sticks, upgrade_kits
from system.box import STATE, Box
from system.machine import Machine, wait_for

INSTALL = builds.INSTALL
FRESH_CONFIG = (Path(__file__).parent / "guest/root/boot/firmware/config.txt").read_text().strip()
FOOTPRINT = """find /etc /opt /usr/local /boot/firmware -maxdepth 5 \\
    -type l -printf '%p %l\\n' -o -type f -printf '%p %T@\\n' | sort"""
PROBE = """
Type=oneshot
ExecStart=/opt/beltsort/current/bin/python -I /mnt/camera_probe.py
StandardOutput=file:/run/probe.json
StandardError=journal
"""
SITE = re.sub(r"(?m)^(bundle|file|repeat) .*", "", line.SITE).replace('"video"', '"usb"')
DATA = f"cd {STATE}; sha256sum site.toml name keys/* bundles/*"


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    folder, installed = tmp_path_factory.mktemp("installer"), builds.installed()
    shutil.copytree(builds.kit("amd64"), (files := folder / "files") / "kit")
    upgrade_kits.make(files / "kit", files / "never-ready", "7.0", upgrade_kits.NEVER_READY)
    upgrade_kits.make(files / "kit", files / "refuses-the-site", "8.0", upgrade_kits.REFUSES_THE_SITE)
    upgrade_kits.make(files / "kit", files / "good", "9.0", {})
    shutil.copytree(builds.kit("arm64"), files / "arm", ignore=shutil.ignore_patterns("wheels", "debs"))
    shutil.copytree(files / "kit", files / "cut-off", ignore=shutil.ignore_patterns("wheels", "debs"))
    for path in (installed / "key.pub", Path(__file__).with_name("camera_probe.py")):
        shutil.copy(path, files)
    (files / "site.toml").write_text(SITE)
    (files / "bad.toml").write_text(SITE.replace("width_mm", "widht_mm"))
    with Machine(builds.image(), folder, installed / "disk.qcow2", paced=True) as machine:
        machine.boot(builds.disk_of(files))
        box = Box(machine)
        box.wait_for_status("")
        yield box


def install(box, kit, options=""):
    return box.machine.attempt(f"{INSTALL.replace('/kit/', f'/{kit}/')} {options}", patience_s=900)


def test_a_fresh_machine_with_no_network_reaches_ready_and_asks_for_a_site_file(box):
    said = (builds.installed() / "said.txt").read_text()
    assert "Installing ntfs-3g python3-pip-whl python3-systemd" in said
    assert "is running" in said
    assert "needs a site file" in said
    assert box.run("ls /sys/class/net") == "lo"
    health = box.health()
    assert (health["box"], health["state"], health["faults"]) == ("line-1", "fault", ["bad-site"])
    assert box.run(f"ps -o user= -p {box.unit('MainPID')}") == "beltsort"
    assert box.unit("NRestarts") == "0"
    assert box.run(f"stat -Lc '%U:%G %a' {STATE} {STATE}/run").splitlines() == ["beltsort:beltsort 2770"] * 2


def test_the_boot_settings_and_the_hardware_watchdog_are_on(box):
    assert "\n[all]\ndtparam=strict_gpiod\ndtparam=spi=on\n" in box.run("cat /boot/firmware/config.txt")
    assert box.run("cd /sys/class/watchdog/watchdog0; cat state timeout").split() == ["active", "15"]


def test_the_units_verify_and_are_little_exposed(box):
    units = "beltsort.service beltsort-metrics.{service,timer} beltsort-{stick,mount}@sda1.service"
    assert box.run(f"systemd-analyze verify --man=no --recursive-errors=no {units} 2>&1") == ""
    box.run("udevadm verify /etc/udev/rules.d/90-beltsort.rules")
    for unit in ("beltsort.service", "beltsort-stick@sda1.service", "beltsort-metrics.service"):
        score = re.search(r"exposure level for .*: (\d+\.\d)", box.run(f"systemd-analyze security {unit}"))
        print(score[0])
        assert float(score[1]) <= 3.0


def test_the_timer_writes_metrics_that_promtool_accepts(box):
    path = "/run/beltsort/beltsort.prom"
    wait_for(lambda: "bad-site" in box.machine.attempt(f"cat {path}").out, "metrics", pause_s=2)
    metrics = box.run(f"cat {path}") + "\n"
    subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)


def test_the_camera_adapter_runs_on_real_picamera2_in_the_services_sandbox(box):
    unit = box.run("grep -Ev '^(Exec|Type=|Restart|Watchdog)' /etc/systemd/system/beltsort.service") + PROBE
    box.run("cat >/run/systemd/system/probe.service", unit.encode())
    box.run("systemctl start probe || { journalctl -u probe; false; }")
    seen = json.loads(box.run("cat /run/probe.json"))
    assert "Pi camera 7 is missing" in seen["missing"]
    assert "ExposureTime" in seen["no_controls"]
    assert "got (640, 480) in NV12" in seen["other_format"]
    first, second = seen["streams"]
    for stream in (first, second):
        assert stream["times_ns"] == sorted(set(stream["times_ns"]))
        assert stream["shapes"] == [[720, 640]]
        assert stream["levels"] > 5
        assert "no frame" in stream["starved"]
    assert seen["open_files"][1] == seen["open_files"][0]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("sudo -u engineer /mnt/kit/systemd/install.sh", "needs root"),
        (f"{INSTALL} --key /mnt/missing.pub", "cannot read the file /mnt/missing.pub"),
        (f"{INSTALL} --name", "needs a value"),
        (f"{INSTALL} --name 'line 1'", "letters, digits"),
        (f"{INSTALL} --purge", "unknown option"),
        ("/mnt/arm/systemd/install.sh", "this kit is for arm64 3.13"),
        ("/mnt/cut-off/systemd/install.sh", "this kit is damaged"),
    ],
)
def test_mistakes_are_refused_with_their_cause(box, command, cause):
    done = box.machine.attempt(command)
    assert done.code == 1
    assert cause in done.err


def test_running_it_again_changes_nothing(box):
    before = box.run(FOOTPRINT).splitlines(), box.unit("InvocationID")
    done = install(box, "kit", "--key /mnt/key.pub --name line-1")
    assert done.code == 0, done.err
    assert (box.run(FOOTPRINT).splitlines(), box.unit("InvocationID")) == before


def test_a_site_file_is_checked_and_then_put_to_use(box):
    done = install(box, "kit", "--site /mnt/bad.toml")
    assert done.code == 1
    assert "widht_mm" in done.err
    box.run(f"test ! -e {STATE}/site.toml")
    done = install(box, "kit", "--site /mnt/site.toml")
    assert done.code == 0, done.err
    box.run(f"cmp /mnt/site.toml {STATE}/site.toml")
    box.wait_for_status("^fault; valves closed; camera-lost$")


@pytest.mark.parametrize("mkfs", ["mkfs.exfat", "mkfs.ntfs -FQ"], ids=["exfat", "ntfs"])
def test_unpartitioned_sticks_of_other_formats_are_read_and_written(box, tmp_path, mkfs):
    request = tmp_path / "REQUEST.BSU"
    builds.laptop("pack", "--request", "--key", builds.installed() / "key", "--out", request)
    builds.call(*mkfs.split(), stick := sticks.blank(tmp_path / "stick.img"))
    sticks.fill(box, stick, request)
    with sticks.served(box, stick):
        found = box.run(f"""
            mount -r /dev/sda /media
            trap 'umount /media' EXIT
            cat /media/{sticks.RECEIPT}
            python3 -m zipfile --list /media/from-line-1/backup.zip
        """)
    assert "DONE     REQUEST.BSU" in found
    assert "site.toml" in found


@pytest.mark.parametrize(
    ("kit", "cause"),
    [("never-ready", "this release does not start"), ("refuses-the-site", "has the fault bad-site")],
)
def test_a_broken_upgrade_goes_back(box, kit, cause):
    before = box.run("readlink /opt/beltsort/current"), box.unit("Description"), box.run(DATA)
    done = install(box, kit)
    assert done.code == 1
    assert cause in done.err
    assert "Went back" in done.err
    assert (box.run("readlink /opt/beltsort/current"), box.unit("Description"), box.run(DATA)) == before
    assert box.unit("ActiveState") == "active"
    assert before[0] in box.run(f"cat /proc/{box.unit('MainPID')}/cmdline")


def test_a_good_upgrade_switches_code_and_units_and_keeps_the_data(box):
    old, data, events = (
        box.run("readlink /opt/beltsort/current"),
        box.run(DATA),
        box.beltsort("events --json"),
    )
    done = install(box, "good")
    assert done.code == 0, done.err
    new = box.run("readlink /opt/beltsort/current")
    assert new in box.run(f"cat /proc/{box.unit('MainPID')}/cmdline")
    assert (box.beltsort("--version"), box.unit("Description")) == (
        "beltsort 9.0",
        "beltsort 9.0 optical sorter",
    )
    assert box.run(DATA) == data
    assert events.splitlines()[0] in box.beltsort("events --json --last 1000")
    assert set(box.run("ls -d /opt/beltsort/releases/*").split()) == {old, new}


def test_uninstalling_undoes_it_and_keeps_the_data_unless_told_to_purge(box):
    data = box.run(DATA)
    box.run("/opt/beltsort/current/systemd/uninstall.sh")
    assert box.run(DATA) == data
    assert box.run("cat /boot/firmware/config.txt") == FRESH_CONFIG
    assert box.run("systemctl show --value -p RuntimeWatchdogUSec") == "0"
    assert box.machine.attempt("pgrep -u beltsort").code == 1
    left = (
        "find /etc /opt /run /usr/local /var/cache /var/lib -maxdepth 4 -name '*beltsort*' ! -name '*.lock'"
    )
    ours = {"/etc/systemd/system/beltsort.service.d"}
    assert set(box.run(left).split()) - ours == {STATE}
    box.run("/mnt/kit/systemd/uninstall.sh --purge")
    assert set(box.run(left).split()) == ours
    assert box.machine.attempt("getent passwd beltsort || getent group beltsort").code != 0
