"""The images and kits that the system tests need, kept under build/ until what they are made from changes."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from system.machine import Machine

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "systemd"))

from apt_archive import SUITE, Archive, mirror  # noqa: E402
from make_kit import seal  # noqa: E402, F401

INSTALL = "sudo -u engineer sudo /mnt/kit/systemd/install.sh"
_PRODUCT = ("edge", "models", "tools", "systemd", "pyproject.toml", "requirements/runtime.txt")
_CONSOLE_UNIT = "/etc/systemd/system/beltsort-console.service"
_ONLY_IF_WANTED = b"[Unit]\nConditionPathExists=/run/console-wanted\n"
_GUEST = ("tests/system/guest", "requirements/guest.txt")


def call(*command: object) -> None:
    done = subprocess.run(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == 0, f"{command}\n{done.stdout[-4000:]}"


def laptop(*arguments: object) -> None:
    call(sys.executable, "-m", "beltsort", *arguments)


@cache
def _digest(inputs: tuple[str, ...]) -> str:
    digest = hashlib.sha256()
    for top in (ROOT / each for each in inputs):
        for path in [top] if top.is_file() else sorted(top.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts and path.parent.suffix != ".egg-info":
                digest.update(bytes(path.relative_to(ROOT)) + path.read_bytes())
    return digest.hexdigest()[:12]


def _cached(name: str, inputs: tuple[str, ...], build: Callable[[Path], None]) -> Path:
    shelf = ROOT / "build/system" / name
    folder = shelf / _digest(inputs)
    shelf.parent.mkdir(parents=True, exist_ok=True)
    with shelf.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            shutil.rmtree(shelf, ignore_errors=True)
            (draft := shelf / "draft").mkdir(parents=True)
            build(draft)
            draft.rename(folder)
    return folder


def image() -> Path:
    def build(folder: Path) -> None:
        call(ROOT / "tests/system/guest/build_image.sh", folder, mirror(), sys.executable, "-m", "pip")

    return _cached("image", _GUEST, build)


def kit(arch: str) -> Path:
    def build(folder: Path) -> None:
        call(sys.executable, ROOT / "systemd/make_kit.py", "--arch", arch, "--out", folder)
        call("tar", "-xf", tar := folder / f"beltsort-kit-{arch}.tar", "-C", folder)
        tar.unlink()

    return _cached(f"kit-{arch}", _PRODUCT, build) / f"beltsort-kit-{arch}"


def arm_system() -> Path:
    """Trixie's Python for arm64 in root/, and Trixie's qemu-user in qemu/: older ones crash ONNX Runtime."""

    def build(folder: Path) -> None:
        options = ["--quiet", "--variant=extract", "--arch=arm64", "--include=python3,libstdc++6"]
        call("mmdebstrap", *options, SUITE, folder / "root", f"deb {mirror()} {SUITE} main")
        if not (folder / "root/lib").exists():
            (folder / "root/lib").symlink_to("usr/lib")
        with tempfile.TemporaryDirectory() as work:
            call(
                "dpkg-deb",
                "-x",
                Archive(Path(work), "amd64", mirror()).download("qemu-user"),
                folder / "qemu",
            )

    return _cached("arm", ("systemd/apt_archive.py",), build)


def disk_of(folder: Path) -> Path:
    call("mkfs.ext4", "-q", "-d", folder, disk := folder.with_suffix(".img"), "1G")
    return disk


def installed() -> Path:
    """The disk of a fresh machine after the installer has run, what that printed, and the enrolled key."""

    def build(folder: Path) -> None:
        base = image()
        with tempfile.TemporaryDirectory(dir=folder) as work, Machine(base, folder) as machine:
            shutil.copytree(kit("amd64"), Path(work, "files/kit"), copy_function=os.link)
            laptop("keygen", folder / "key")
            shutil.copy(folder / "key.pub", Path(work, "files"))
            machine.boot(disk_of(Path(work, "files")))
            # The console would take the emulated core from everything else, so one test starts it.
            machine.run(f"mkdir {_CONSOLE_UNIT}.d; cat >{_CONSOLE_UNIT}.d/test.conf", _ONLY_IF_WANTED)
            said = machine.run(f"{INSTALL} --key /mnt/key.pub --name line-1 2>&1", patience_s=1800)
            (folder / "said.txt").write_text(said)
            machine.run("systemctl stop beltsort 'beltsort-compil[e]*'; sync")

    return _cached("installed", (*_PRODUCT, *_GUEST), build)
