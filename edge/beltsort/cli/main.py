"""The entry point. Commands import what they need when they run, so the light ones start fast."""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Callable
from importlib import metadata
from typing import Annotated

import typer

from beltsort.cli import cases, classify, inspect, replay, site
from beltsort.errors import UserError


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"beltsort {metadata.version('beltsort')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """An optical sorter: a camera over a belt, and air valves further down."""


def main() -> None:
    # FFmpeg's and OpenCV's own complaints would bury the message that names the cause.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    # On small arrays, thread pools cost more than they give, and they spin on the valve process's core.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Start-up makes many objects and frees few, so collecting them then, or on exit, only takes time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("beltsort").setLevel(logging.INFO)
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        pretty_exceptions_enable=False,
    )
    built_in: list[Callable[..., None]] = [
        site.run,
        site.check_config,
        site.example_config,
        replay.replay,
        inspect.inspect,
        classify.classify,
    ]
    built_in += [cases.enrol, cases.unpack, cases.edit]
    for command in [*built_in, *(entry.load() for entry in metadata.entry_points(group="beltsort.commands"))]:
        app.command()(command)
    try:
        app(prog_name="beltsort")
    except UserError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"{error.filename or 'beltsort'}: {error.strerror or error}. Check the path and the disk.")
