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
from beltsort.valves.messages import MAX_PACKET_BYTES, ValveSettings
from beltsort.valves.mock_pins import logging_pins
from beltsort.valves.station import Station

_REAL_TIME_PRIORITY = 10
_REPORT_NS = 50_000_000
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
        station = claim_pins(settings)
    except UserError as error:
        link.send(pickle.dumps(error))
        return
    try:
        with contextlib.suppress(PermissionError):
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(_REAL_TIME_PRIORITY))
        gc.freeze()
        link.setblocking(False)
        with contextlib.suppress(ConnectionError):
            _serve(link, signalled, station)
    finally:
        station.close(time.monotonic_ns())
    _report(link, station)


def claim_pins(settings: ValveSettings) -> Station:
    try:
        mock_log = settings.mock_log
        return Station(settings, logging_pins(mock_log, settings.panel) if mock_log else open_header())
    except UserError:
        raise
    except Exception as error:  # gpiozero, lgpio and spidev share no narrower base
        raise UserError(
            f"GPIO: cannot claim the pins ({error}). Check that SPI is enabled and the pins are free."
        ) from None


def _serve(link: socket.socket, signalled: socket.socket, station: Station) -> None:
    report_ns = 0
    while True:
        now_ns = time.monotonic_ns()
        wake_ns = station.tick(now_ns)
        if now_ns >= report_ns or station.has_news:
            _report(link, station)
            report_ns = now_ns + _REPORT_NS
        wait_s = max(wake_ns - time.monotonic_ns(), 0) / 1e9
        readable, _, _ = select.select([link, signalled], [], [], wait_s)
        if signalled in readable:
            return
        if readable:
            if not (packet := link.recv(MAX_PACKET_BYTES)):
                return
            station.receive(*pickle.loads(packet))


def _report(link: socket.socket, station: Station) -> None:
    with contextlib.suppress(BlockingIOError, ConnectionError):
        link.send(pickle.dumps(report := station.report()))
        station.forget(report)


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])))
