"""Downloads Debian packages for another release or architecture, without touching this machine's apt."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

SUITE = "trixie"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def mirror() -> str:
    """The Debian mirror in this machine's apt sources."""
    command = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian", "Created-By: Packages"]
    found = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split()
    if not found:
        raise SystemExit("apt knows no Debian mirror: run apt-get update, or pass --mirror.")
    return found[0]


class Archive:
    """A private apt that believes that nothing is installed."""

    def __init__(self, work: Path, arch: str, uri: str, more_sources: Sequence[Path] = ()) -> None:
        self._work = work
        for name in ("lists/partial", "sources"):
            (work / name).mkdir(parents=True, exist_ok=True)
        (work / "status").touch()
        (work / "sources/debian.list").write_text(f"deb [signed-by={KEYRING}] {uri} {SUITE} main\n")
        for source in more_sources:
            (work / "sources" / source.name).write_bytes(source.read_bytes())
        settings = {
            "APT::Architecture": arch,
            "APT::Architectures": arch,
            "APT::Sandbox::User": "root",
            "Acquire::Languages": "none",
            "Acquire::Retries": 3,
            "Debug::NoLocking": "true",
            "Dir::Cache": work,
            "Dir::Etc::sourcelist": "-",
            "Dir::Etc::sourceparts": work / "sources",
            "Dir::State::lists": work / "lists",
            "Dir::State::status": work / "status",
        }
        self._apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
        subprocess.run([*self._apt, "--error-on=any", "update"], check=True)

    def has(self, package: str) -> bool:
        command = [*self._apt, "download", "--print-uris", package]
        return subprocess.run(command, cwd=self._work, capture_output=True).returncode == 0

    def download(self, package: str) -> Path:
        subprocess.run([*self._apt, "download", package], cwd=self._work, check=True)
        return next(self._work.glob(f"{package}_*.deb"))

    def download_with_dependencies(self, packages: Sequence[str], folder: Path) -> list[Path]:
        (folder / "partial").mkdir(parents=True)
        options = [f"-oDir::Cache::archives={folder}", "--download-only", "--no-install-recommends"]
        subprocess.run([*self._apt, *options, "install", *packages], check=True, stdout=subprocess.DEVNULL)
        (folder / "partial").rmdir()
        return sorted(folder.glob("*.deb"))
