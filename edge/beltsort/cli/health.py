"""beltsort health. It parses its own options, because importing Typer would take most of its time."""

import argparse
import json
import os
import sys
import time
from pathlib import Path
from typing import NoReturn

from beltsort.box.folder import Box
from beltsort.errors import UserError
from beltsort.files.text import write_atomically
from beltsort.health.check import Level
from beltsort.health.examine import Health, examine

_WATCH_S = 1.0
_CLEAR_SCREEN = "\033[H\033[J"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(Level.UNKNOWN, f"beltsort health: {message}. See beltsort health --help.\n")


def health() -> None:
    """Say what is wrong and what to do. Exits with 0 (good), 1 (warning), 2 (critical) or 3 (unknown)."""
    parser = _Parser(prog="beltsort health", description=health.__doc__)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print one JSON object")
    form.add_argument("--prometheus", action="store_true", help="print metrics, and exit with 0")
    parser.add_argument("--watch", action="store_true", help="repeat every second")
    parser.add_argument("--out", type=Path, metavar="FILE", help="replace this file instead of printing")
    parser.add_argument(
        "--state", type=Path, default=os.environ.get("BELTSORT_STATE") or None, help="the box's folder"
    )
    options = parser.parse_args(sys.argv[2:])
    try:
        while True:
            found = examine(Box.find(options.state))
            text = _render(found, options)
            if options.out:
                write_atomically(options.out, text.encode(), durable=False)
            else:
                redraws = options.watch and not options.json and sys.stdout.isatty()
                print(_CLEAR_SCREEN * redraws + text, end="", flush=True)
            if not options.watch:
                sys.exit(0 if options.prometheus else found.level)
            time.sleep(_WATCH_S)
    except (KeyboardInterrupt, BrokenPipeError):
        sys.exit(0)
    except (UserError, OSError) as error:
        print(
            json.dumps({"status": "unknown", "checks": [], "error": str(error)})
            if options.json
            else f"UNKNOWN: {error}"
        )
        sys.exit(Level.UNKNOWN)


def _render(found: Health, options: argparse.Namespace) -> str:
    if options.prometheus:
        from beltsort.health.prometheus import metrics

        return metrics(found)
    return (json.dumps(found.record()) if options.json else "\n".join(found.lines())) + "\n"
