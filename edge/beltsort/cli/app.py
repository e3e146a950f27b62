"""The list of commands."""

import logging
import sys
from collections.abc import Callable
from importlib import metadata
from typing import Annotated

import typer

from beltsort.cli import cases, classify, inspect, ledger, replay, safety, site, upkeep
from beltsort.cli.health import health

_PANELS: dict[str, list[Callable[..., None] | str]] = {
    "Try and grade": ["demo", replay.replay, inspect.inspect, classify.classify, "simulate", "bench"],
    "Make bundles": ["train", "finetune", "evaluate", "compare-mass", cases.enrol, cases.unpack, cases.edit],
    "Run the box": [
        "setup",
        site.example_config,
        site.check_config,
        site.run,
        safety.calibrate,
        "teach",
        "review",
        safety.test_shot,
        safety.arm,
        safety.disarm,
    ],
    "Lots and reports": ["lot", "report", "report-table"],
    "Look after the box": [
        health,
        "console",
        ledger.items,
        ledger.explain,
        ledger.events,
        ledger.totals,
        upkeep.record,
        upkeep.support,
        upkeep.backup,
        upkeep.restore,
        upkeep.new_valve,
        upkeep.led_card,
        safety.close_valves,
    ],
    "Update the box": ["keygen", "pack", "keys", "update", "rollback", "stick"],
}
"""A name is a command that the tools add."""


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


def run_command() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("beltsort").setLevel(logging.INFO)
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        pretty_exceptions_enable=False,
    )
    named = {
        each if isinstance(each, str) else each.__name__.replace("_", "-"): (panel, each)
        for panel, commands in _PANELS.items()
        for each in commands
    }
    # Typer prepares every command that it is given, which takes longer than a light one runs.
    for name in [name for name in sys.argv[1:2] if name in named] or named:
        panel, command = named[name]
        function = (
            metadata.entry_points(group="beltsort.commands")[name].load()
            if isinstance(command, str)
            else command
        )
        if isinstance(function, typer.Typer):
            app.add_typer(function, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel)(function)
    app(prog_name="beltsort")
