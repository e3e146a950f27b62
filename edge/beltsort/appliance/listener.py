"""The service's end of the control socket."""

import json
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from beltsort.appliance.desk import Desk
from beltsort.appliance.trials import Reply
from beltsort.box.control import MAX_LINE_BYTES, address_of
from beltsort.box.folder import Box
from beltsort.errors import UserError

_PICK_UP_S = 10.0


@contextmanager
def listening(box: Box, desk: Desk) -> Iterator[None]:
    class Handler(socketserver.StreamRequestHandler):
        timeout = 5

        def handle(self) -> None:
            with suppress(OSError, ValueError, KeyError, TypeError):
                request = json.loads(self.rfile.readline(MAX_LINE_BYTES))
                answer = _answer(desk.submit(request["operation"], request["arguments"]))
                self.wfile.write(json.dumps(answer).encode() + b"\n")

    box.control.unlink(missing_ok=True)
    with address_of(box) as address:
        server = socketserver.ThreadingUnixStreamServer(address, Handler)
    server.daemon_threads, server.block_on_close = True, False
    with server:
        threading.Thread(target=server.serve_forever, args=(0.2,), name="control", daemon=True).start()
        try:
            yield
        finally:
            box.control.unlink(missing_ok=True)
            server.shutdown()


def _answer(reply: Reply) -> dict[str, object]:
    try:
        with suppress(TimeoutError):
            reply.exception(_PICK_UP_S)
        if reply.cancel():
            return {"error": "The sorter's loop does not respond. See what beltsort health says."}
        return reply.result()()
    except UserError as error:
        return {"error": str(error)}
    except OSError as error:
        return {"error": f"{error.filename}: {error.strerror}. Check the disk."}
