"""Builds the kit that installs beltsort on a machine with no network. Run it through: make kit"""

import argparse
import hashlib
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

from apt_archive import Archive, mirror
from packaging.requirements import Requirement

PYTHON = "3.13"
MACHINES = {"arm64": "aarch64", "amd64": "x86_64"}
_NEWEST_GLIBC_MINOR = 41
_HERE = Path(__file__).resolve().parent
_PI_SOURCES = Path("/etc/apt/sources.list.d/raspi.sources")


def pins_for(arch: str, requirements: Path) -> list[str]:
    """pip would read the markers for this machine, not for the box."""
    box = {
        "platform_machine": MACHINES[arch],
        "python_full_version": f"{PYTHON}.0",
        "python_version": PYTHON,
        "sys_platform": "linux",
    }
    pins = [Requirement(line) for line in requirements.read_text().splitlines()]
    return [f"{pin.name}{pin.specifier}" for pin in pins if not pin.marker or pin.marker.evaluate(box)]


def add_wheels(kit: Path, arch: str, source: Path) -> None:
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, _NEWEST_GLIBC_MINOR + 1))]
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    download += [f"--python-version={PYTHON}", *(f"--platform={tag}_{MACHINES[arch]}" for tag in tags)]
    pins = pins_for(arch, kit / "requirements/runtime.txt")
    subprocess.run([*download, "--dest", kit / "wheels", *pins], check=True)
    with tempfile.TemporaryDirectory() as folder:
        # A build in the clone would pick up whatever an earlier one left there.
        for name in ("edge", "models", "tools"):
            shutil.copytree(source / name, Path(folder, name), ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("LICENSE", "README.md", "pyproject.toml"):
            shutil.copy(source / name, folder)
        build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation"]
        subprocess.run([*build, "--wheel-dir", kit / "wheels", folder], check=True)


def add_debs(kit: Path, archive: Archive) -> list[str]:
    """A small apt repository, from which the box takes only what it lacks. Returns the names left out."""
    rows = [line.split() for line in (_HERE / "packages.txt").read_text().splitlines() if line[0] != "#"]
    left_out = [name for name, *marks in rows if "pi" in marks and not archive.has(name)]
    entries = []
    for deb in archive.download_with_dependencies([n for n, *_ in rows if n not in left_out], kit / "debs"):
        deb = deb.rename(deb.with_name(deb.name.replace("%3a", "-")))
        control = subprocess.run(["dpkg-deb", "--field", deb], check=True, capture_output=True, text=True)
        entries.append(
            f"{control.stdout}Filename: ./{deb.name}\nSize: {deb.stat().st_size}\nSHA256: {_sha256(deb)}\n"
        )
    (kit / "debs/Packages").write_text("\n".join(entries))
    return left_out


def seal(kit: Path) -> None:
    files = sorted(path for path in kit.rglob("*") if path.is_file() and path.name != "SHA256SUMS")
    (kit / "SHA256SUMS").write_text("".join(f"{_sha256(path)}  {path.relative_to(kit)}\n" for path in files))


def make_kit(kit: Path, arch: str, source: Path, uri: str, more_sources: Sequence[Path] = ()) -> list[str]:
    shutil.copytree(_HERE, kit / "systemd", ignore=shutil.ignore_patterns("__pycache__"))
    (kit / "requirements").mkdir()
    shutil.copy(source / "requirements/runtime.txt", kit / "requirements")
    (kit / "TARGET").write_text(f"{arch} {PYTHON}\n")
    add_wheels(kit, arch, source)
    with tempfile.TemporaryDirectory() as work:
        left_out = add_debs(kit, Archive(Path(work), arch, uri, more_sources))
    seal(kit)
    return left_out


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", choices=MACHINES, default="arm64")
    parser.add_argument("--out", type=Path, default=Path("dist"), help="the folder for the kit")
    parser.add_argument("--source", type=Path, default=_HERE.parent, help="the clone to build from")
    parser.add_argument("--mirror", help="a Debian mirror; by default, the one in apt's sources")
    parser.add_argument(
        "--pi-sources",
        type=Path,
        default=_PI_SOURCES if _PI_SOURCES.exists() else None,
        help=f"a copy of a Pi's {_PI_SOURCES}",
    )
    options = parser.parse_args()
    if options.pi_sources and not options.pi_sources.is_file():
        parser.error(f"{options.pi_sources} is not a file")
    name = f"beltsort-kit-{options.arch}"
    options.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        kit = Path(work, name)
        more_sources = [options.pi_sources] if options.pi_sources else []
        left_out = make_kit(kit, options.arch, options.source, options.mirror or mirror(), more_sources)
        with tarfile.open(options.out / f"{name}.tar", "w") as tar:
            tar.add(kit, name)
    if left_out:
        print(
            f"This kit lacks {' and '.join(left_out)}, which only Raspberry Pi's archive has. "
            "For a box without them, build the kit on a Pi or set PI_SOURCES.",
            file=sys.stderr,
        )
    print(options.out / f"{name}.tar")


if __name__ == "__main__":
    main()
