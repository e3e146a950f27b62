"""The main process's end of the valve process."""

import contextlib
import pickle
import socket
import subprocess
import sys
import time
from typing import Protocol

from beltsort.errors import UserError
from beltsort.motion import Motion
from beltsort.valves.messages import MAX_PACKET_BYTES, Command, Report, Shot, ValveSettings

_START_TIMEOUT_S = 15.0
_STOP_TIMEOUT_S = 0.5
_SILENCE_NS = 400_000_000
_SHOTS_PER_PACKET = 500


class ValveError(UserError):
    """The valve process does not start, has ended, or hangs."""


class Link(Protocol):
    def start(self) -> None:
        """Take over the outputs, low. Ends the last valve process first, if there is one."""

    def send(self, motion: Motion, shots: list[Shot], command: Command) -> None: ...

    def reports(self) -> list[Report]: ...

    def close(self) -> None: ...


class ValveLink:
    def __init__(self, settings: ValveSettings) -> None:
        self._settings = settings
        self._process: subprocess.Popen[bytes] | None = None
        self._reports: list[Report] = []
        self._is_jammed = False

    def start(self) -> None:
        if self._process:
            self._process.kill()
            self._stop()
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "beltsort.valves.process", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                # Ctrl-Z in a terminal must not freeze it with a valve open.
                start_new_session=True,
            )
        self._socket.settimeout(_START_TIMEOUT_S)
        try:
            self._socket.send(pickle.dumps(self._settings))
            if not self._receive():
                raise ConnectionError
        except (OSError, UserError) as error:
            self._stop()
            raise ValveError(
                error if isinstance(error, UserError) else "valves: the process did not start."
            ) from None
        self._socket.setblocking(False)
        self._is_jammed = False

    def send(self, motion: Motion, shots: list[Shot], command: Command) -> None:
        """Never blocks."""
        try:
            for first in range(0, len(shots) or 1, _SHOTS_PER_PACKET):
                some = shots[first : first + _SHOTS_PER_PACKET]
                self._socket.send(pickle.dumps((motion, some, time.monotonic_ns(), command)))
        except OSError:
            self._is_jammed = True

    def reports(self) -> list[Report]:
        """Never blocks. Raises ValveError if the valve process has ended or hangs."""
        if self._process:
            now_ns, has_ended = time.monotonic_ns(), True
            try:
                while self._receive():
                    pass
            except OSError as error:
                has_ended = not isinstance(error, BlockingIOError)
            if has_ended or self._is_jammed or now_ns - self._heard_ns > _SILENCE_NS:
                raise ValveError(f"the valve process {'ended' if has_ended else 'hung'}")
        reports, self._reports = self._reports, []
        return reports

    def close(self) -> None:
        """Leaves every output low. A Pi keeps a dead process's pins high, so a new one takes them over."""
        if self._process and not self._stop():
            self.start()
            self._stop()

    def _receive(self) -> bool:
        if packet := self._socket.recv(MAX_PACKET_BYTES):
            if isinstance(message := pickle.loads(packet), UserError):
                raise message
            self._reports.append(message)
            self._heard_ns = time.monotonic_ns()
        return bool(packet)

    def _stop(self) -> bool:
        """Whether the process closed the valves itself."""
        process, self._process = self._process, None
        assert process
        with self._socket, contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
            self._socket.settimeout(_STOP_TIMEOUT_S)
            while self._receive():
                pass
        try:
            process.wait(_STOP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            process.kill()
        return process.wait() == 0
