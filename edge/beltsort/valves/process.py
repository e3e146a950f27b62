"""The valve process: python -m beltsort.valves.process SOCKET_DESCRIPTOR

It is a process of its own because a busy Python thread beside it would make every pulse milliseconds late.
"""

import contextlib
import gc
import os
import pickle
import select
import signal
import socket
import sys
import time

from beltsort.errors import UserError
from beltsort.gpio import open_header
from beltsort.valves.controller import ValveController
from beltsort.valves.messages import MAX_PACKET_BYTES, ValveSettings
from beltsort.valves.mock_pins import RecordingFactory
from beltsort.valves.outputs import Outputs

_REAL_TIME_PRIORITY = 10
_REPORT_NS = 250_000_000
_ENDING_SIGNALS = (
    signal.SIGTERM,
    signal.SIGINT,
    signal.SIGHUP,
    signal.SIGQUIT,
    signal.SIGABRT,
    signal.SIGTSTP,
)


def main(link: socket.socket) -> None:
    # A signal only makes this socket readable, so it can never land between two writes to the pins.
    signalled, alarm = socket.socketpair()
    alarm.setblocking(False)
    signal.set_wakeup_fd(alarm.fileno())
    for number in _ENDING_SIGNALS:
        signal.signal(number, lambda *_: None)
    settings: ValveSettings = pickle.loads(link.recv(MAX_PACKET_BYTES))
    try:
        outputs = Outputs(
            settings, RecordingFactory(settings.mock_log) if settings.mock_log else open_header()
        )
    except Exception as error:  # gpiozero, lgpio and spidev share no narrower base
        hint = f"GPIO: cannot claim the outputs ({error}). Check that SPI is enabled and the pins are free."
        link.send(pickle.dumps(error if isinstance(error, UserError) else UserError(hint)))
        return
    controller = ValveController(settings)
    try:
        with contextlib.suppress(PermissionError):
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(_REAL_TIME_PRIORITY))
        gc.freeze()
        link.setblocking(False)
        with contextlib.suppress(ConnectionError):
            _serve(link, signalled, controller, outputs)
    finally:
        outputs.close_all()
    controller.shut_down(time.monotonic_ns())
    _report(link, controller)


def _serve(
    link: socket.socket, signalled: socket.socket, controller: ValveController, outputs: Outputs
) -> None:
    report_ns = 0
    while True:
        now_ns = time.monotonic_ns()
        wake_ns = controller.advance(now_ns)
        outputs.write(controller.open_nozzles)
        if now_ns >= report_ns:
            _report(link, controller)
            report_ns = now_ns + _REPORT_NS
        wait_s = max(min(wake_ns, report_ns) - time.monotonic_ns(), 0) / 1e9
        readable, _, _ = select.select([link, signalled], [], [], wait_s)
        if signalled in readable:
            return
        if readable:
            if not (packet := link.recv(MAX_PACKET_BYTES)):
                return
            controller.receive(*pickle.loads(packet))


def _report(link: socket.socket, controller: ValveController) -> None:
    with contextlib.suppress(BlockingIOError, ConnectionError):
        link.send(pickle.dumps(controller.counts))


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])))
