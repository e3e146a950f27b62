"""The main process's end of the valve process."""

import contextlib
import pickle
import socket
import subprocess
import sys
import time

from beltsort.errors import UserError
from beltsort.motion import Motion
from beltsort.valves.messages import MAX_PACKET_BYTES, Shot, ShotCounts, ValveSettings

_START_TIMEOUT_S = 20.0
_STOP_TIMEOUT_S = 0.5
_SILENCE_NS = 1_000_000_000
_SHOTS_PER_PACKET = 500


class ValveLink:
    def __init__(self, settings: ValveSettings) -> None:
        self._settings = settings
        self.counts = ShotCounts()
        self._start()

    def send(self, motion: Motion, shots: list[Shot]) -> None:
        """Never blocks. Raises UserError if the valve process has ended or hangs."""
        try:
            with contextlib.suppress(BlockingIOError):
                while self._receive():
                    pass
            if (now_ns := time.monotonic_ns()) - self._heard_ns > _SILENCE_NS:
                raise TimeoutError
            for first in range(0, len(shots) or 1, _SHOTS_PER_PACKET):
                self._socket.send(pickle.dumps((motion, shots[first : first + _SHOTS_PER_PACKET], now_ns)))
        except OSError:
            raise UserError("valves: the valve process ended or hangs. Start beltsort again.") from None

    def close(self) -> None:
        """Leaves every output low. A Pi keeps a dead process's pins high, so a new one takes them over."""
        if not self._stop():
            counts = self.counts
            self._start()
            self._stop()
            self.counts = counts

    def _start(self) -> None:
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
            raise (
                error if isinstance(error, UserError) else UserError("valves: the process did not start.")
            ) from None
        self._socket.setblocking(False)

    def _receive(self) -> bool:
        if packet := self._socket.recv(MAX_PACKET_BYTES):
            if isinstance(message := pickle.loads(packet), UserError):
                raise message
            self.counts, self._heard_ns = message, time.monotonic_ns()
        return bool(packet)

    def _stop(self) -> bool:
        """Whether the process closed the valves itself."""
        with self._socket, contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
            self._socket.settimeout(_STOP_TIMEOUT_S)
            while self._receive():
                pass
        try:
            self._process.wait(_STOP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
        return self._process.wait() == 0
