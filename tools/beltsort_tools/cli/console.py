"""beltsort console"""

import getpass
import os
import sys
from typing import Annotated

import typer

from beltsort.box.folder import Box
from beltsort.cli.options import State
from beltsort.errors import UserError


def console(
    listen: Annotated[
        str,
        typer.Option(
            metavar="ADDRESS",
            envvar="BELTSORT_CONSOLE_LISTEN",
            help="Any but loopback needs a password. 0.0.0.0 is all of this box's.",
        ),
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, envvar="BELTSORT_CONSOLE_PORT", help="0 takes a free one.")
    ] = 8080,
    name: Annotated[
        list[str] | None,
        typer.Option(envvar="BELTSORT_CONSOLE_NAME", help="A further host name that browsers may use."),
    ] = None,
    set_password: Annotated[
        bool, typer.Option("--set-password", help="Ask for a new password, store its hash, and end.")
    ] = False,
    state: State = None,
) -> None:
    """Serve the web console: the live belt, health, set-up, teaching, review and reports."""
    # Before any thread starts, since each has a priority of its own.
    os.nice(19)
    box = Box.find(state).prepare()
    if set_password:
        from beltsort_tools.console import password

        password.set_password(box, _new_password())
        print("The password is set, and every browser is signed out.")
    else:
        from beltsort_tools.console.server import serve

        serve(box, listen, port, name or [])


def _new_password() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.buffer.readline(4096).decode(errors="surrogateescape").rstrip("\r\n")
    if (password := getpass.getpass("New password: ")) != getpass.getpass("Again: "):
        raise UserError("The two differ. Nothing was changed.")
    return password
