"""What the service tells systemd: that it is ready and making progress, and its log."""

import logging
import os
import queue
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import QueueHandler, QueueListener

from beltsort.box.status import Status

_log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self) -> None:
        self._is_supervised = "NOTIFY_SOCKET" in os.environ
        self._told: Status | None = None
        self._words = ""

    def tell(self, status: Status) -> None:
        """Only a status that the loop has newly made feeds the watchdog."""
        if status is self._told or status.state == "stopped":
            return
        self._told, before = status, self._words
        self._words = "; ".join(filter(None, [status.state, status.activity, *status.faults]))
        if self._words != before:
            _log.info("State: %s.", self._words, extra={"STATE": status.state})
        if self._is_supervised:
            from systemd.daemon import notify

            notify(f"READY=1\nWATCHDOG=1\nSTATUS={self._words}")


@contextmanager
def logging_aside(to_journal: bool) -> Iterator[None]:
    """A journal that waits for a slow disk, or a stalled terminal, must not hold up the loop."""
    root = logging.getLogger()
    handlers = before = root.handlers
    if to_journal and "JOURNAL_STREAM" in os.environ:
        from systemd.journal import JournalHandler

        handlers = [JournalHandler(SYSLOG_IDENTIFIER="beltsort")]
    records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    listener = QueueListener(records, *handlers)
    root.handlers = [QueueHandler(records)]
    listener.start()
    try:
        yield
    finally:
        root.handlers = before
        listener.stop()
