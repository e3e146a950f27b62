"""Starts the box, steps it until it is told to stop, and waits out what it cannot start with."""

import errno
import gc
import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from beltsort.appliance.appliance import Appliance, Parts
from beltsort.appliance.bundles import BundleError, Bundles
from beltsort.appliance.desk import Desk
from beltsort.appliance.keeper import PERIOD_S
from beltsort.appliance.listener import listening
from beltsort.appliance.reporter import Reporter
from beltsort.appliance.supervisor import Supervisor, logging_aside
from beltsort.box.backup import finish_restore
from beltsort.box.faults import Fault
from beltsort.box.folder import Box
from beltsort.box.outcome import stick_led
from beltsort.box.shelf import Shelf
from beltsort.box.status import Status
from beltsort.errors import UserError
from beltsort.led import Led
from beltsort.ledger.writer import BATCH_S
from beltsort.loop.sorter import Decision
from beltsort.loop.warm_up import warm_up
from beltsort.motion import Motion
from beltsort.site.load import SiteFile, load_site
from beltsort.valves.claims import load_claim
from beltsort.valves.link import ValveError, ValveLink
from beltsort.valves.messages import Command

Hardware = Callable[[SiteFile, ExitStack], Parts]

_STATUS_NS = 250_000_000
_RETRY_S = 30.0
_JOIN_S = 3.0
_log = logging.getLogger(__name__)


class Service:
    def __init__(self, box: Box, config: Path, hardware: Hardware, unattended: bool) -> None:
        """Unless `unattended`, what keeps it from starting is an error and not a fault."""
        self._box, self._config, self._hardware, self._unattended = box, config, hardware, unattended
        self._stopping = threading.Event()
        self._supervisor = Supervisor()
        self._status = Status("stopped")

    def run(self, report: Callable[[Decision], None]) -> None:
        """Until a signal comes or a video ends. However it ends, the valves close first."""
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: self._stopping.set())
        running = "a sorter is already running here. Stop it, or give this one another --state."
        with self._box.lock("run", running, 3), logging_aside(self._unattended):
            try:
                with self._repeating(self._publish, _STATUS_NS / 2e9):
                    while not self._stopping.is_set():
                        self._attempt(report)
            finally:
                self._status = replace(
                    self._status, state="stopped", activity="", stamp_ns=time.monotonic_ns()
                )
                self._publish()

    def _attempt(self, report: Callable[[Decision], None]) -> None:
        seen = self._inputs()
        try:
            if finish_restore(self._box):
                self._config, seen = self._box.own_site, self._inputs()
            with ExitStack() as stack:
                self._sort(self._start(stack), report)
        except (UserError, OSError) as error:
            if not self._unattended:
                raise
            detail = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) else str(error)
            self._stand_by(_fault_of(error), detail, seen)

    def _start(self, stack: ExitStack) -> Appliance:
        site_file = load_site(self._config)
        site_file.require_files()
        self._box.remember_site(self._config)
        bundles = Bundles(self._box, site_file)
        if not self._unattended:
            site_file.require_fit(bundles.loaded.grader.grades, bundles.loaded.grader.needs_depth)
        warm_up()
        appliance = Appliance(self._box, site_file, bundles, self._hardware(site_file, stack))
        stack.callback(appliance.close)
        if not self._unattended:
            appliance.eyes.look()
        stack.enter_context(self._repeating(appliance.ledger.flush, BATCH_S))
        stack.enter_context(self._repeating(appliance.keeper.tend, PERIOD_S))
        stack.callback(appliance.parts.link.close)
        if not self._unattended:
            appliance.valves.start()
        return appliance

    def _sort(self, appliance: Appliance, report: Callable[[Decision], None]) -> None:
        desk, reporter, status_ns = Desk(appliance), Reporter(appliance), 0
        with appliance.graders.queue.in_background(), listening(self._box, desk):
            # What an earlier start froze would otherwise stay for ever.
            gc.unfreeze()
            gc.collect()
            gc.freeze()
            try:
                while not (
                    self._stopping.is_set() or appliance.keeper.must_restart or appliance.must_restart
                ):
                    for decision in appliance.step():
                        report(decision)
                    desk.attend()
                    if appliance.eyes.has_ended:
                        self._stopping.set()
                    if (now_ns := time.monotonic_ns()) >= status_ns:
                        self._status, status_ns = reporter.status(), now_ns + _STATUS_NS
            finally:
                appliance.close_valves()
        for decision in appliance.wind_down():
            report(decision)
        appliance.bundles.close()

    def _stand_by(self, fault: Fault, detail: str, seen: object) -> None:
        """Hold the outputs last claimed low and show the fault, until there is reason to try again."""
        began_s, link = time.monotonic(), None
        known, before_s = self._status.faults.get(fault.label, ("", 0.0))
        if known != detail:
            _log.error(
                "Fault %s. The valves are closed.", fault.describe(detail), extra={"FAULT": fault.label}
            )
        with ExitStack() as stack:
            with suppress(UserError, OSError):
                if settings := load_claim(self._box.claim):
                    stack.callback((link := ValveLink(settings)).close)
                    link.start()
            while not self._stopping.wait(0.05) and seen == self._inputs():
                waited_s = time.monotonic() - began_s
                if waited_s > _RETRY_S:
                    return
                faults = {fault.label: (detail, before_s + waited_s)}
                self._status = Status("fault", self._box.armed.exists(), "valves closed", faults)
                with suppress(UserError, OSError):
                    if link:
                        led = stick_led(self._box) or fault.led or Led.SOFTWARE
                        # The permit makes a press of the button count, and the hold keeps all shut.
                        command = Command(permit=int(self._status.armed), hold=True, led=led)
                        link.send(Motion(0, 0.0, 0.0, measured=False), [], command)
                        if any(each.events or not each.interlock_closed for each in link.reports()):
                            self._box.forget_arming()

    def _inputs(self) -> object:
        """Changes when something that a start depends on does."""
        paths = (self._config, Shelf(self._box).index_path, self._box.restoring)
        return [path.stat().st_ctime_ns if path.exists() else None for path in paths]

    def _publish(self) -> None:
        status = self._status
        # A full disk must not starve the watchdog.
        with suppress(OSError):
            status.publish(self._box)
        self._supervisor.tell(status)

    @contextmanager
    def _repeating(self, chore: Callable[[], None], period_s: float) -> Iterator[None]:
        done = threading.Event()

        def repeat() -> None:
            while not done.wait(period_s):
                try:
                    chore()
                except Exception:
                    _log.exception("A chore failed, and will be tried again.")

        thread = threading.Thread(target=repeat, name=chore.__name__, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join(_JOIN_S)


def _fault_of(error: Exception) -> Fault:
    if isinstance(error, OSError):
        if error.errno == errno.ENOSPC:
            return Fault.DISK_FULL
        is_of_the_disk = error.errno in (errno.EIO, errno.EROFS)
        return Fault.DISK_SLOW if is_of_the_disk else Fault.BAD_SITE
    if isinstance(error, BundleError):
        return Fault.BAD_BUNDLE
    return Fault.VALVES_LOST if isinstance(error, ValveError) else Fault.BAD_SITE
