"""USB sticks, and plugging them in. Only FAT can be filled without mounting, so the guest fills the rest."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

from system.builds import call
from system.machine import wait_for

RECEIPT = "RECEIPT-line-1.TXT"
_SIZE_MB = 160


def blank(path: Path) -> Path:
    with path.open("wb") as file:
        file.truncate(_SIZE_MB << 20)
    return path


def fat32(path: Path, *partitions: list[Path], first_id: int = 1) -> Path:
    """With a partition for each list of files."""
    size_mb = (_SIZE_MB - 2) // len(partitions)
    table = "".join(f"{1 + index * size_mb}M,{size_mb}M,c\n" for index in range(len(partitions)))
    subprocess.run(["sfdisk", "--quiet", blank(path)], input=table, text=True, check=True)
    for index, files in enumerate(partitions):
        start_mb = 1 + index * size_mb
        call(
            "mkfs.vfat",
            "-F32",
            "-s1",
            "-i",
            f"{first_id + index:08x}",
            "--offset",
            start_mb << 11,
            path,
            size_mb << 10,
        )
        for file in files:
            call("mcopy", "-i", f"{path}@@{start_mb}M", file, "::")
    return path


def read_fat32(path: Path, name: str) -> str:
    return subprocess.run(["mtype", "-i", f"{path}@@1M", f"::{name}"], capture_output=True, text=True).stdout


@contextmanager
def served(box, stick, read_only=False):
    """Plugs a stick in, and waits until the box has finished with it and let go of it."""
    since_s = box.run("date +%s")
    name = box.machine.plug(stick, read_only)
    options = wait_for(box.stick_mounts, "the mount", pause_s=2)
    assert {"ro" if read_only else "rw", "nosuid", "nodev", "noexec"} <= set(options.split(","))
    wait_for(lambda: not box.stick_mounts(), "the update", pause_s=3)
    yield
    said = box.run(f"udevadm settle; journalctl --since @{since_s} --output cat _PID=1")
    assert (said.count("Starting beltsort-stick@"), said.count("SYSTEMD_WANTS")) == (1, 0)
    unplug(box, name)


def unplug(box, name):
    box.machine.unplug(name)
    wait_for(lambda: not box.run("find /dev /sys/block -maxdepth 1 -name 'sd*'"), "the stick to go")


def fill(box, stick, update):
    # With its queue stopped, udev loads no driver.
    box.run("modprobe -a xhci_pci usb_storage sd_mod; udevadm settle; udevadm control --stop-exec-queue")
    name = box.machine.plug(stick)
    wait_for(lambda: box.machine.attempt("mount /dev/sda /media").code == 0, "the stick")
    box.run(f"cat >/media/{update.name}; umount /media", update.read_bytes())
    unplug(box, name)
    box.run("udevadm control --start-exec-queue; udevadm settle")
