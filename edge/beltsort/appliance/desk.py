"""Carries out commands on the loop's thread, between two frames."""

import queue
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from beltsort.appliance.appliance import Appliance
from beltsort.appliance.gathering import Gathering
from beltsort.appliance.live import jpeg_of
from beltsort.appliance.trials import BurstTrial, CalibrationTrial, Finish, PuffTrial, Reply, Trial
from beltsort.errors import UserError
from beltsort.recording.recorder import Recorder

_TRIALS: dict[str, Callable[..., Trial]] = {
    "calibrate": CalibrationTrial,
    "test-shot": PuffTrial,
    "burst": BurstTrial,
}


class Desk:
    def __init__(self, appliance: Appliance) -> None:
        self._appliance = appliance
        self._requests: queue.SimpleQueue[tuple[str, dict[str, Any], Reply]] = queue.SimpleQueue()
        self._trial: tuple[Trial, Reply] | None = None
        self._operations: dict[str, Callable[..., Finish]] = {
            "arm": self._arm,
            "disarm": self._disarm,
            "record": self._record,
            "snapshot": self._snapshot,
            "live": partial(appliance.live.capture, appliance.lookout),
            "gather": self._gather,
            "gathered": self._gathered,
            "use-site": self._use_site,
        }

    def submit(self, operation: str, arguments: dict[str, Any]) -> Reply:
        """Any thread may call this."""
        reply: Reply = Future()
        self._requests.put((operation, arguments, reply))
        return reply

    def attend(self) -> None:
        if self._trial:
            self._advance(*self._trial)
        while not self._requests.empty():
            operation, arguments, reply = self._requests.get()
            # A caller that has given up cancels, so that a loop which hung never arms afterwards.
            if not reply.set_running_or_notify_cancel():
                if operation == "disarm":
                    self._disarm()
                continue
            try:
                if operation in _TRIALS:
                    self._require_no_trial()
                    self._trial = _TRIALS[operation](self._appliance, **arguments), reply
                    self._appliance.is_on_trial = True
                else:
                    reply.set_result(self._operations[operation](**arguments))
            except UserError as error:
                reply.set_exception(error)
            except (KeyError, TypeError):
                reply.set_exception(
                    UserError("The sorter does not know that request. Restart it after an upgrade.")
                )

    def _advance(self, trial: Trial, reply: Reply) -> None:
        box = self._appliance
        try:
            if not (finish := trial.advance(box.fresh_frame, box.panel_events)):
                return
            reply.set_result(finish)
        except UserError as error:
            reply.set_exception(error)
        self._trial, box.puff, box.is_on_trial = None, None, False

    def _require_no_trial(self) -> None:
        if self._trial:
            raise UserError("A calibration, a test shot or a set-up step is under way. Try again after it.")

    def _arm(self) -> Finish:
        box = self._appliance
        was_armed = bool(box.arming.permit)
        box.arm("by command")
        return partial(self._saved, {"was_armed": was_armed, "warning_s": box.site.safety.warning_s})

    def _disarm(self) -> Finish:
        self._appliance.disarm("by command")
        self._appliance.puff = None
        return partial(self._saved, {})

    def _saved(self, answer: dict[str, object]) -> dict[str, object]:
        try:
            self._appliance.arming.save()
        except OSError as error:
            return answer | {"unsaved": error.strerror}
        return answer

    def _record(self, seconds: float) -> Finish:
        box = self._appliance
        if box.recorder and not box.recorder.has_ended:
            raise UserError("A recording is already under way. Wait for it.")
        if box.lookout.is_learning:
            raise UserError(
                "Nothing to record yet: the belt must run until it is learned. See beltsort health."
            )
        box.recorder = recorder = Recorder(box.site_file, box.clock.now_ns(), seconds, box.ledger.item_id(0))
        return partial(recorder.write, box.box)

    def _snapshot(self) -> Finish:
        if (frame := self._appliance.frame) is None:
            raise UserError("The camera has given no picture yet.")
        return lambda: {"jpeg": jpeg_of(frame.picture)}

    def _gather(self, grade: str, fires: bool, seconds: float) -> Finish:
        box = self._appliance
        if fires and not box.arming.permit:
            raise UserError(
                "It cannot fire while it learns, because it is not armed. Arm it, or teach without firing."
            )
        box.keeper.gathering = Gathering(box.box, grade, fires, box.clock.now_ns(), seconds)
        box.events.note("teaching", grade)
        return self._gathered()

    def _gathered(self, stop: bool = False) -> Finish:
        if (gathering := self._appliance.keeper.gathering) is None:
            return lambda: {"seconds_left": 0}
        now_ns = self._appliance.clock.now_ns()
        if stop:
            gathering.end_ns, gathering.is_closed = min(gathering.end_ns, now_ns), True

        def finish() -> dict[str, object]:
            gathering.save()
            return {"seconds_left": max(gathering.end_ns - now_ns, 0) / 1e9}

        return finish

    def _use_site(self, text: str) -> Finish:
        """Starts over unless this is the site file in use."""
        box = self._appliance
        box.must_restart = text != box.site_file.text
        return lambda: {
            "is_ready": not box.must_restart and box.frame is not None and box.valves.report is not None
        }
