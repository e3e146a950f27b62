"""Listens, within bounds."""

import ipaddress
import logging
import socket
from collections.abc import Sequence

from waitress.server import create_server

from beltsort.box.folder import Box
from beltsort.errors import UserError
from beltsort_tools.console.app import MAX_REQUEST_BYTES, create_app
from beltsort_tools.console.guard import Reach

_THREADS = 24
"""More than can wait in all the queues for slow work, so that one is free to disarm."""


def serve(box: Box, listen: str, port: int, names: Sequence[str]) -> None:
    try:
        address = ipaddress.ip_address("127.0.0.1" if listen == "localhost" else listen)
    except ValueError:
        raise UserError(
            f"--listen {listen}: is not an IP address. Give one of this box's, or 0.0.0.0 for all."
        ) from None
    app = create_app(box, Reach.of(str(address), names))
    family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
    try:
        listener = socket.create_server((str(address), port), family=family)
    except OSError as error:
        raise UserError(
            f"Cannot listen on {address} port {port}: {str(error.strerror).partition(' (')[0]}. "
            "Choose another --listen or --port."
        ) from None
    # Under a flood these would write a line for each request to the card.
    logging.getLogger("waitress").setLevel(logging.ERROR)
    server = create_server(
        app,
        sockets=[listener],
        threads=_THREADS,
        connection_limit=200,
        channel_timeout=20,
        cleanup_interval=5,
        max_request_header_size=16_384,
        max_request_body_size=MAX_REQUEST_BYTES,
        ident="beltsort",
    )
    shown = f"[{address}]" if address.version == 6 else str(address)
    host = socket.gethostname() if address.is_unspecified else shown
    print(f"The console is at http://{host}:{listener.getsockname()[1]}/", flush=True)
    server.run()
