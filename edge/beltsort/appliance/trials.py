"""The commands that take many frames: calibrating, test shots, and catching a sheet for set-up."""

from collections.abc import Callable
from concurrent.futures import Future
from itertools import count
from typing import Protocol

from beltsort.appliance.appliance import Appliance
from beltsort.appliance.burst import Burst
from beltsort.appliance.calibrating import Calibrating
from beltsort.box.faults import Fault
from beltsort.errors import UserError
from beltsort.sensors.frames import Frame
from beltsort.valves.messages import TEST_ITEM, Outcome, PanelEvent, Phase, Puff, Shot

Finish = Callable[[], dict[str, object]]
"""The part of a command that may be slow. It runs on the caller's thread, and gives the reply."""
Reply = Future[Finish]

SHEET_PATIENCE_S = 45
MARK_MM = (195.0, 225.0)
"""Where on the set-up sheet, from its leading edge, a timing shot is aimed."""
_STOPPED = "The test shot was stopped: by the interlock, disarming, a fault or the belt stopping."
_puff_numbers = count(1)


class Trial(Protocol):
    def advance(self, frame: Frame | None, events: list[PanelEvent]) -> Finish | None:
        """Called once in each turn of the loop, until it gives a result or raises UserError."""


def _refuse_during(appliance: Appliance, what: str, *faults: Fault) -> None:
    for fault in faults:
        if fault in appliance.board:
            raise UserError(f"{what}: {fault.cause}. {fault.remedy}")


def _require_fit_to_fire(appliance: Appliance) -> None:
    if appliance.missing_safeguards:
        raise UserError(
            "Not fired. It needs:" + "".join(f"\n- {each}" for each in appliance.missing_safeguards)
        )
    _refuse_during(appliance, "Not fired", Fault.INTERLOCK_OPEN, Fault.VALVES_LOST, Fault.NO_AIR)
    if appliance.arming.permit:
        raise UserError("Not fired: the box is armed. Disarm it first.")


def _nozzle_index(appliance: Appliance, bank: str, nozzle: int) -> int:
    if (bank, nozzle) not in (nozzles := appliance.site.nozzles):
        banks = ", ".join(f"{name} (1 to {last})" for name, last in dict(nozzles).items())
        wrong = f"nozzle {nozzle} in {bank}" if bank in dict(nozzles) else f"bank {bank!r}"
        raise UserError(f"There is no {wrong}. The banks are: {banks}.")
    return nozzles.index((bank, nozzle))


class CalibrationTrial:
    def __init__(self, appliance: Appliance) -> None:
        _refuse_during(
            appliance, "Not calibrated", Fault.CAMERA_LOST, Fault.CAMERA_FROZEN, Fault.ODOMETER_SILENT
        )
        appliance.disarm("it was calibrated")
        self._appliance = appliance
        self._calibrating = Calibrating(appliance.site, appliance.clock.now_ns())

    def advance(self, frame: Frame | None, events: list[PanelEvent]) -> Finish | None:
        box, calibrating = self._appliance, self._calibrating
        calibrating.check_time(box.clock.now_ns())
        if not frame or not (calibration := calibrating.add(frame, box.motion, box.clock.utc_ms())):
            return None
        box.recalibrate(calibration)

        def finish() -> dict[str, object]:
            box.arming.save()
            calibration.save(box.box.calibration)
            facts = {"level": calibration.level, "has_landmarks": calibration.has_landmarks}
            return {**facts, "odometer_ratio": calibrating.odometer_ratio}

        return finish


class PuffTrial:
    def __init__(self, appliance: Appliance, bank: str, nozzle: int, on_ms: float) -> None:
        index, air = _nozzle_index(appliance, bank, nozzle), appliance.site.air
        if not air.min_pulse_ms <= on_ms <= air.max_on_ms:
            raise UserError(
                f"--ms must be from {air.min_pulse_ms:g} to {air.max_on_ms:g}, the limits under [air]."
            )
        _require_fit_to_fire(appliance)
        self._appliance, self._name = appliance, f"{bank} nozzle {nozzle}"
        appliance.puff = Puff(next(_puff_numbers), index, round(on_ms * 1e6))

    def advance(self, frame: Frame | None, events: list[PanelEvent]) -> Finish | None:
        if self._appliance.puff is None or PanelEvent.PUFF_STOPPED in events:
            raise UserError(_STOPPED)
        if PanelEvent.PUFF_FIRED not in events:
            return None
        self._appliance.events.note("test-shot", self._name)
        return dict


class BurstTrial:
    """With a bank, it also fires one shot at the sheet, so that a person can read where the air met it."""

    def __init__(self, appliance: Appliance, waits_for_sheet: bool, bank: str | None = None) -> None:
        _refuse_during(appliance, "No picture", Fault.CAMERA_LOST, Fault.CAMERA_FROZEN)
        self._appliance, self._bank = appliance, bank
        self._burst = Burst(appliance.site, waits_for_sheet)
        self._deadline_ns = appliance.clock.now_ns() + SHEET_PATIENCE_S * 1_000_000_000
        self._aimed: dict[str, object] = {}
        if bank:
            self._first_nozzle = _nozzle_index(appliance, bank, 1)
            _require_fit_to_fire(appliance)
            self._deadline_ns += round(appliance.site.safety.warning_s * 1e9)
            appliance.puff = Puff(next(_puff_numbers), None, SHEET_PATIENCE_S * 1_000_000_000)
            appliance.valves.test_outcome = None

    def advance(self, frame: Frame | None, events: list[PanelEvent]) -> Finish | None:
        box, burst = self._appliance, self._burst
        if box.clock.now_ns() >= self._deadline_ns:
            raise UserError(
                f"No sheet passed the camera in {SHEET_PATIENCE_S} s. Run the belt empty, and lay the sheet "
                "before the camera. See that beltsort health shows the belt's speed."
            )
        if self._bank:
            stands = box.motion.measured and not box.motion.runs_forward
            if box.puff is None or PanelEvent.PUFF_STOPPED in events or stands:
                raise UserError(_STOPPED)
            if box.valves.report is None or box.valves.report.phase is not Phase.LIVE:
                return None
        if frame:
            burst.add(frame, box.motion)
        if self._bank and burst.has_sheet and not self._aimed:
            self._aim()
        if not burst.is_done or (self._bank and box.valves.test_outcome is None):
            return None
        if self._bank:
            box.events.note("test-shot", f"{self._bank}, at the set-up sheet")
            if box.valves.test_outcome is not Outcome.FIRED:
                raise UserError(
                    f"The test shot was {box.valves.test_outcome}. See beltsort health, and try again."
                )

        def finish() -> dict[str, object]:
            burst.save(box.box.burst)
            return self._aimed

        return finish

    def _aim(self) -> None:
        box = self._appliance
        bank = next(each for each in box.site.banks if each.name == self._bank)
        lead_mm, middle_mm = self._burst.front_of_sheet(box.lookout.view)
        across_mm = min(bank.positions_mm, key=lambda mm: abs(mm - middle_mm))
        start_mm, end_mm = (lead_mm + bank.distance_mm + mm for mm in MARK_MM)
        nozzle = self._first_nozzle + bank.positions_mm.index(across_mm)
        box.valves.test_shots.append(Shot(TEST_ITEM, nozzle, start_mm, end_mm))
        self._aimed = {"across_mm": across_mm, "start_mm": start_mm, "end_mm": end_mm}
