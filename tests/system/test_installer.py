"""From installation to removal. Each test starts where the one before left the machine."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from system import builds, line, sticks, upgrade_kits
from system.box import STATE, Box
from system.machine import Machine, wait_for

pytestmark = pytest.mark.long
INSTALL = builds.INSTALL
FRESH_CONFIG = (Path(__file__).parent / "guest/root/boot/firmware/config.txt").read_text().strip()
FOOTPRINT = """find /etc /opt /usr/local /boot/firmware -maxdepth 5 \\
    -type l -printf '%p %l\\n' -o -type f -printf '%p %T@\\n' | sort"""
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
    shutil.copy(installed / "key.pub", files)
    (files / "site.toml").write_text(SITE)
    (files / "bad.toml").write_text(SITE.replace("width_mm", "widht_mm"))
    with Machine(builds.image(), folder, installed / "disk.qcow2", paced=True) as machine:
        machine.boot(builds.disk_of(files))
        box = Box(machine)
        box.run("touch /opt/beltsort/current/compiled")
        box.wait_for_status("")
        yield box


def install(box, kit, options=""):
    done = box.machine.attempt(f"{INSTALL.replace('/kit/', f'/{kit}/')} {options}", patience_s=900)
    box.run("systemctl stop 'beltsort-compil[e]*'")
    return done


def test_the_timer_writes_metrics_that_promtool_accepts(box):
    path = "/run/beltsort/beltsort.prom"
    wait_for(lambda: "bad-site" in box.machine.attempt(f"cat {path}").out, "metrics", pause_s=2)
    metrics = box.run(f"cat {path}") + "\n"
    subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)


def test_the_console_serves_on_loopback_in_its_sandbox(box):
    box.run("touch /run/console-wanted; systemctl start beltsort-console")
    fetch = "python3 -c 'import urllib.request as web; print(web.urlopen(\"http://127.0.0.1:8080\").read())'"
    assert "line-1" in wait_for(lambda: box.machine.attempt(fetch).out, "the console", pause_s=5)
    box.run("rm /run/console-wanted; systemctl stop beltsort-console")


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
    ours = {"/etc/systemd/system/beltsort.service.d", "/etc/systemd/system/beltsort-console.service.d"}
    assert set(box.run(left).split()) - ours == {STATE}
    box.run("/mnt/kit/systemd/uninstall.sh --purge")
    assert set(box.run(left).split()) == ours
    assert box.machine.attempt("getent passwd beltsort || getent group beltsort").code != 0
