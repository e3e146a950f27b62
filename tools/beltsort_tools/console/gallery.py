"""Pictures are served by ticket, so no request ever names a file."""

import hashlib
import threading
from pathlib import Path

from werkzeug.exceptions import NotFound

_MOST_TICKETS = 10_000


class Gallery:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._paths: dict[str, Path] = {}

    def ticket(self, path: Path) -> str:
        ticket = hashlib.sha256(bytes(path)).hexdigest()[:20]
        with self._lock:
            self._paths.pop(ticket, None)
            self._paths[ticket] = path
            if len(self._paths) > _MOST_TICKETS:
                del self._paths[next(iter(self._paths))]
        return ticket

    def path(self, ticket: str) -> Path:
        if (path := self._paths.get(ticket)) is None or not path.is_file():
            raise NotFound("That picture is no longer kept. Go back, and choose another.")
        return path
