"""A day in the life of an installed box. Each test starts where the one before left it."""

import json
import re
import shutil
from pathlib import Path

import pytest

from system import builds, line, sticks
from system.box import STATE, Box
from system.line import CARDBOARD_PIN, HEARTBEAT_PIN, INTERLOCK_PIN, OTHERS_PIN, VALVE_PINS, WARNING_PIN
from system.machine import Machine, wait_for
from system.sticks import RECEIPT

PROBE = """
Type=oneshot
ExecStart=/opt/beltsort/current/bin/python -I /mnt/camera_probe.py
StandardOutput=file:/run/probe.json
StandardError=journal
"""
KERNEL_CACHE = "find /var/cache/beltsort -type f -printf '%p %T@\\n' | sort"
CUT_POWER_AT_FIRST_RENAME = f"""
import ctypes, os
libc, moved_to = ctypes.CDLL(None), 0x80
os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(50))
libc.inotify_add_watch(events := libc.inotify_init(), b"{STATE}/bundles", moved_to)
with open("/proc/sysrq-trigger", "w") as kernel:
    open("/run/watching", "w").close()
    os.read(events, 4096)
    kernel.write("b")
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("sorting")


@pytest.fixture(scope="module")
def pack(folder):
    return lambda grade, version: line.pack_cases(folder, builds.installed() / "key", grade, version)


@pytest.fixture(scope="module")
def box(folder):
    installed = builds.installed()
    files = line.prepare(folder, installed / "key.pub")
    shutil.copy(Path(__file__).with_name("camera_probe.py"), files)
    with Machine(builds.image(), folder, installed / "disk.qcow2", paced=True) as machine:
        machine.boot(builds.disk_of(files))
        box = Box(machine)
        box.kernels_as_installed = box.run(KERNEL_CACHE)
        box.wait_for_status("")
        yield box


def next_items(box):
    """At least one sheet of each colour from now on, once their shots are over."""
    now_ms = int(box.run("date +%s%3N; sleep 5"))

    def settled():
        items = [item for item in box.items() if item["utc_ms"] > now_ms and item["result"] != "queued"]
        return len(items) >= len(line.COLOURS) and items

    return wait_for(settled, "items", pause_s=3)


def fates(items):
    return {(item["grade"], item["outlet"], item["result"]) for item in items}


def sorted_with_blue_as(grade):
    blue = (grade, "rest", "kept") if grade == "unknown" else (grade, "others", "fired")
    return {("cardboard", "cardboard", "fired"), ("paper", "rest", "kept"), blue}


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
    units = "beltsort{,-console}.service beltsort-metrics.{service,timer} beltsort-{stick,mount}@sda1.service"
    assert box.run(f"systemd-analyze verify --man=no --recursive-errors=no {units} 2>&1") == ""
    box.run("udevadm verify /etc/udev/rules.d/90-beltsort.rules")
    for unit in ("beltsort", "beltsort-stick@sda1", "beltsort-metrics", "beltsort-console"):
        score = re.search(
            r"exposure level for .*: (\d+\.\d)", box.run(f"systemd-analyze security {unit}.service")
        )
        print(score[0])
        assert float(score[1]) <= 3.0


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


def test_a_restored_box_watches_and_fires_nothing(box):
    box.run(f"sudo -u engineer cp /mnt/belt.avi {STATE}")
    box.beltsort("restore /mnt/backup.zip")
    box.wait_for_status("^watching")
    box.beltsort("calibrate")
    assert ("cardboard", "cardboard", "watched") in fates(next_items(box))
    assert box.writes()
    assert not box.raised_pins() & set(VALVE_PINS)


def test_items_are_sorted_through_real_gpiozero_after_a_warning(box):
    box.forget_writes()
    box.beltsort("arm")
    box.wait_for_status("^armed; sorting$")
    assert fates(next_items(box)) == sorted_with_blue_as("unknown")
    raised = [pin for pin, high in box.writes() if high]
    assert set(raised) == {WARNING_PIN, HEARTBEAT_PIN, CARDBOARD_PIN}
    assert raised.index(WARNING_PIN) < raised.index(CARDBOARD_PIN)
    valve_process = box.run("ps -o user=,cls= -p $(pgrep -u beltsort -f valves.process)")
    assert valve_process.split() == ["beltsort", "FF"]


def test_the_service_uses_the_kernels_compiled_at_installation(box):
    assert ".nbc" in box.kernels_as_installed
    assert box.run(KERNEL_CACHE) == box.kernels_as_installed
    mapped = box.run(f"tr '\\0' '\\n' </proc/{box.unit('MainPID')}/environ")
    assert "NUMBA_CACHE_DIR=/var/cache/beltsort" in mapped.splitlines()


def test_opening_the_interlock_disarms_and_closing_it_does_not_arm(box):
    box.set_contact(INTERLOCK_PIN, closed=False)
    box.wait_for_status("^fault;.*interlock-open")
    box.forget_writes()
    box.set_contact(INTERLOCK_PIN, closed=True)
    box.wait_for_status("^watching")
    assert ("cardboard", "cardboard", "watched") in fates(next_items(box))
    assert not box.raised_pins() & {*VALVE_PINS, HEARTBEAT_PIN}
    box.beltsort("arm")
    box.wait_for_status("^armed; sorting$")


def test_the_journal_has_fields_for_faults_and_states(box):
    opened, cleared = box.journal("FAULT=interlock-open")
    assert (opened["PRIORITY"], cleared["PRIORITY"], opened["_SYSTEMD_UNIT"]) == (
        "3",
        "6",
        "beltsort.service",
    )
    assert {"watching", "armed", "fault"} <= set(box.run("journalctl --field STATE").split())


def test_a_stick_with_an_edited_case_base_reroutes_items_and_gets_a_receipt(box, folder, pack):
    stick, started = sticks.fat32(folder / "fat.img", [pack("lid", 1)]), box.unit("InvocationID")
    with sticks.served(box, stick):
        assert "New grade: lid, which goes to others." in sticks.read_fat32(stick, RECEIPT)
    box.forget_writes()
    assert fates(next_items(box)) == sorted_with_blue_as("lid")
    assert OTHERS_PIN in box.raised_pins()
    assert box.unit("InvocationID") == started


@pytest.mark.long
def test_a_read_only_stick_leaves_its_receipt_on_the_box(box, folder, pack):
    with sticks.served(box, sticks.fat32(folder / "locked.img", [pack("lid", 4)]), read_only=True):
        assert box.health()["version"] == 4
    assert "version 4, a case base" in box.run(f"cat {STATE}/receipts.txt")


def test_the_watchdog_recovers_a_service_frozen_with_a_valve_open(box):
    valve, group = (
        f"/run/header/sim_gpio{CARDBOARD_PIN}/value",
        "/sys/fs/cgroup/system.slice/beltsort.service",
    )
    box.run(f"""
        pids=$(<{group}/cgroup.procs)
        until [[ $(<{valve}) == 1 ]] && kill -STOP $pids && sleep 0.3 && [[ $(<{valve}) == 1 ]]; do
            kill -CONT $pids
            sleep 0.02
        done
    """)
    box.forget_writes()
    wait_for(lambda: box.journal("UNIT=beltsort.service UNIT_RESULT=watchdog"), "the watchdog", pause_s=2)
    assert not box.high_pins(VALVE_PINS)
    assert "Closed 2 valves." in box.run("journalctl -b -u beltsort -n 12 -o cat")
    assert {(pin, False) for pin in VALVE_PINS} <= set(box.writes())
    box.wait_for_status("^armed; sorting$")
    assert fates(next_items(box)) == sorted_with_blue_as("lid")


@pytest.mark.long
def test_a_bad_site_file_is_a_named_fault_with_the_pins_low_until_it_is_mended(box):
    box.write(f"{STATE}/site.toml", line.SITE.replace("width_mm", "widht_mm").encode())
    box.run("systemctl restart beltsort")
    started = box.unit("InvocationID")
    box.forget_writes()
    box.wait_for_status("^fault;.*bad-site")
    health = box.health()
    assert (health["status"], health["faults"]) == ("critical", ["bad-site"])
    assert "widht_mm" in json.dumps(health["checks"])
    assert "widht_mm" in box.journal("FAULT=bad-site")[-1]["MESSAGE"]
    assert not box.raised_pins() | box.high_pins((*VALVE_PINS, HEARTBEAT_PIN))
    box.write(f"{STATE}/site.toml", line.SITE.encode())
    box.wait_for_status("^armed; sorting$")
    assert box.unit("InvocationID") == started


def test_a_power_cut_in_mid_update_boots_sorting_and_the_stick_left_in_finishes_it(box, folder, pack):
    stick, before = sticks.fat32(folder / "cut.img", [pack("lid5", 5)]), box.health()["version"]
    boot_disk = sticks.fat32(folder / "boot.img", [], [pack("never", 99)], first_id=0xB0070000)
    box.run("echo 'UUID=B007-0000 /boot/firmware vfat defaults 0 0' >>/etc/fstab; sync")
    box.machine.start("python3 -", CUT_POWER_AT_FIRST_RENAME.encode())
    wait_for(lambda: box.machine.attempt("test -e /run/watching").code == 0, "the watcher")
    box.machine.plug(stick)
    box.machine.wait_until_off()
    assert not sticks.read_fat32(stick, RECEIPT)

    box.machine.boot(sticks=(stick, boot_disk))
    box.wait_for_status("^armed; sorting$")
    assert box.journal("EVENT=start")[0]["MESSAGE"].split("The bundle is ")[1][:3] in (f"v{before}-", "v5-")
    assert "V5.BSU" in wait_for(lambda: sticks.read_fat32(stick, RECEIPT), "the receipt")
    assert fates(next_items(box)) == sorted_with_blue_as("lid5")


def test_the_usb_disk_that_the_system_uses_was_left_alone(box):
    assert box.run("journalctl -b -t beltsort-stick -o cat").count("its disk holds /boot/firmware") == 2
    assert box.health()["version"] == 5
