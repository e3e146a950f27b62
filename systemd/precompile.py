"""Imports what the box runs, as root, because the service cannot write bytecode beside the libraries."""

import importlib
import importlib.util
import pkgutil
import sys

for name in ("beltsort", "beltsort_tools.updates"):
    for module in pkgutil.walk_packages(importlib.import_module(name).__path__, f"{name}."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
importlib.import_module("beltsort_tools.cli.updates")
importlib.import_module("systemd.daemon")

# numba loads most of itself only when the first kernel is called.
importlib.import_module("numba").njit(lambda: 0)()

if importlib.util.find_spec("picamera2"):
    try:
        importlib.import_module("picamera2")
    except ValueError as error:
        sys.exit(f"apt's picamera2 was built for another NumPy than the pinned one: {error}")
    except ImportError as error:
        print(f"Warning: picamera2 does not load: {error}", file=sys.stderr)
