"""Carries out commands on the loop's thread, between two frames."""

import base64
import queue
from collections.abc import Callable
from concurrent.futures import Future
from itertools import count
from typing import Any

import cv2

from beltsort.appliance.appliance import Appliance
from beltsort.appliance.arming import missing_safeguards
from beltsort.appliance.calibrating import Calibrating
from beltsort.appliance.calibration import Calibration
from beltsort.box.faults import Fault
from beltsort.errors import UserError
from beltsort.recording.recorder import Recorder
from beltsort.sensors.frames import Frame
from beltsort.valves.messages import PanelEvent, Puff

Finish = Callable[[], dict[str, object]]
"""The part of a command that may be slow. It runs on the caller's thread, and gives the reply."""
Reply = Future[Finish]


class Desk:
    def __init__(self, appliance: Appliance) -> None:
        self._appliance = appliance
        self._requests: queue.SimpleQueue[tuple[str, dict[str, Any], Reply]] = queue.SimpleQueue()
        self._puff_numbers = count(1)
        self._calibrating: tuple[Calibrating, Reply] | None = None
        self._operations: dict[str, Callable[..., None]] = {
            "arm": self._arm,
            "disarm": self._disarm,
            "calibrate": self._calibrate,
            "test-shot": self._test_shot,
            "record": self._record,
            "snapshot": self._snapshot,
        }

    def submit(self, operation: str, arguments: dict[str, Any]) -> Reply:
        """Any thread may call this."""
        reply: Reply = Future()
        self._requests.put((operation, arguments, reply))
        return reply

    def attend(self) -> None:
        while not self._requests.empty():
            operation, arguments, reply = self._requests.get()
            try:
                # A caller that has given up cancels, so that a loop which hung never arms afterwards.
                if reply.set_running_or_notify_cancel() or operation == "disarm":
                    self._operations[operation](reply, **arguments)
            except UserError as error:
                reply.set_exception(error)
            except (KeyError, TypeError):
                reply.set_exception(
                    UserError("The sorter does not know that request. Restart it after an upgrade.")
                )
        if self._calibrating:
            self._go_on_calibrating(None)

    def _arm(self, reply: Reply) -> None:
        box = self._appliance
        if self._calibrating or box.puff:
            raise UserError("Not armed: a calibration or a test shot is under way. Try again after it.")
        was_armed = bool(box.arming.permit)
        box.arm("by command")
        reply.set_result(
            lambda: self._saved({"was_armed": was_armed, "warning_s": box.site.safety.warning_s})
        )

    def _disarm(self, reply: Reply) -> None:
        box = self._appliance
        box.disarm("by command")
        if box.on_puff:
            box.on_puff(PanelEvent.PUFF_STOPPED)
        if not reply.cancelled():
            reply.set_result(lambda: self._saved({}))

    def _saved(self, answer: dict[str, object]) -> dict[str, object]:
        try:
            self._appliance.arming.save()
        except OSError as error:
            return answer | {"unsaved": error.strerror}
        return answer

    def _calibrate(self, reply: Reply) -> None:
        box = self._appliance
        if self._calibrating:
            raise UserError("A calibration is already under way. Wait for it.")
        for fault in (Fault.CAMERA_LOST, Fault.CAMERA_FROZEN, Fault.ODOMETER_SILENT):
            if fault in box.board:
                raise UserError(f"Not calibrated: {fault.cause}. {fault.remedy}")
        box.disarm("it was calibrated")
        self._calibrating = Calibrating(box.site, box.clock.now_ns()), reply
        box.on_frame = self._go_on_calibrating

    def _go_on_calibrating(self, frame: Frame | None) -> None:
        assert self._calibrating
        box, (calibrating, reply) = self._appliance, self._calibrating

        def finish(calibration: Calibration) -> dict[str, object]:
            calibration.save(box.box.calibration)
            facts = {"level": calibration.level, "has_landmarks": calibration.has_landmarks}
            return self._saved({**facts, "odometer_ratio": calibrating.odometer_ratio})

        try:
            calibrating.check_time(box.clock.now_ns())
            if not frame or not (calibration := calibrating.add(frame, box.motion, box.clock.utc_ms())):
                return
            box.disarm("it was calibrated")
            box.recalibrate(calibration)
            reply.set_result(lambda: finish(calibration))
        except UserError as error:
            reply.set_exception(error)
        self._calibrating = box.on_frame = None

    def _test_shot(self, reply: Reply, bank: str, nozzle: int, on_ms: float) -> None:
        box, air = self._appliance, self._appliance.site.air
        if (bank, nozzle) not in (nozzles := box.site.nozzles):
            banks = ", ".join(f"{name} (1 to {last})" for name, last in dict(nozzles).items())
            raise UserError(f"There is no nozzle {nozzle} in a bank {bank!r}. The banks are: {banks}.")
        if not air.min_pulse_ms <= on_ms <= air.max_on_ms:
            raise UserError(
                f"--ms must be from {air.min_pulse_ms:g} to {air.max_on_ms:g}, the limits under [air]."
            )
        if missing := missing_safeguards(box.site, box.parts.on_mock_pins):
            raise UserError("Not fired. It needs:" + "".join(f"\n- {each}" for each in missing))
        for fault in (Fault.INTERLOCK_OPEN, Fault.VALVES_LOST, Fault.NO_AIR):
            if fault in box.board:
                raise UserError(f"Not fired: {fault.cause}. {fault.remedy}")
        if box.arming.permit or box.puff:
            raise UserError(
                "Not fired: the box is armed, or another test shot is under way. Disarm it first."
            )

        def end(event: PanelEvent) -> None:
            box.puff = box.on_puff = None
            box.events.note("test-shot", f"{bank} nozzle {nozzle} {event}")
            if event is PanelEvent.PUFF_FIRED:
                reply.set_result(dict)
            else:
                reply.set_exception(
                    UserError("The test shot was stopped: by the interlock, disarming or a fault.")
                )

        box.puff, box.on_puff = (
            Puff(next(self._puff_numbers), nozzles.index((bank, nozzle)), round(on_ms * 1e6)),
            end,
        )

    def _record(self, reply: Reply, seconds: float) -> None:
        box = self._appliance
        if box.recorder and not box.recorder.has_ended:
            raise UserError("A recording is already under way. Wait for it.")
        if box.lookout.is_learning:
            raise UserError(
                "Nothing to record yet: the belt must run until it is learned. See beltsort health."
            )
        box.recorder = recorder = Recorder(box.site_file, box.clock.now_ns(), seconds, box.ledger.item_id(0))
        reply.set_result(lambda: recorder.write(box.box))

    def _snapshot(self, reply: Reply) -> None:
        if (frame := self._appliance.frame) is None:
            raise UserError("The camera has given no picture yet.")
        reply.set_result(
            lambda: {"jpeg": base64.b64encode(cv2.imencode(".jpg", frame.picture)[1].tobytes()).decode()}
        )
