"""Later releases, made by editing the kit's wheel."""

import os
import shutil
import zipfile
from pathlib import Path

from system import builds

NEVER_READY = {"beltsort/appliance/service.py": "raise SystemExit('this release does not start')"}
REFUSES_THE_SITE = {
    "beltsort/site/load.py": """
from beltsort.errors import UserError
def load_site(path):
    raise UserError('this release reads no site file')
"""
}
# Compiling takes minutes under emulation, and the first installation has shown that it works.
_NO_KERNELS = {"beltsort/loop/warm_up.py": "def warm_up(): pass"}


def make(original: Path, kit: Path, version: str, appended: dict[str, str]) -> None:
    shutil.copytree(original, kit, copy_function=os.link)
    for name in ("SHA256SUMS", "systemd/precompile.py"):
        (kit / name).unlink()
        (kit / name).touch()
    wheel = next(kit.glob("wheels/beltsort-*.whl"))
    old = wheel.name.split("-")[1]
    new_wheel = wheel.with_name(wheel.name.replace(old, version))
    with zipfile.ZipFile(wheel) as source, zipfile.ZipFile(new_wheel, "w") as target:
        for name in source.namelist():
            data = source.read(name) + appended.get(name, "").encode()
            if name.endswith("/METADATA"):
                data = data.replace(f"Version: {old}".encode(), f"Version: {version}".encode())
            target.writestr(name.replace(old, version), _NO_KERNELS.get(name, data))
    wheel.unlink()
    unit = kit / "systemd/beltsort.service"
    text = unit.read_text().replace("Description=beltsort", f"Description=beltsort {version}")
    unit.unlink()
    unit.write_text(text)
    builds.seal(kit)
