"""One turn of the box's loop. The service and the simulator step it, each with its own clock and parts."""

import logging
from collections import Counter
from dataclasses import dataclass, replace

from beltsort.appliance.arming import Arming, missing_calibration, missing_safeguards
from beltsort.appliance.board import Board
from beltsort.appliance.bookkeeper import EventBook, ItemBook
from beltsort.appliance.bundles import Bundles
from beltsort.appliance.calibration import Calibration, load_calibration
from beltsort.appliance.clock_watch import ClockWatch
from beltsort.appliance.eyes import Eyes, Opener
from beltsort.appliance.grader_watch import GraderWatch
from beltsort.appliance.keeper import Keeper
from beltsort.appliance.live import Live
from beltsort.appliance.motion_watch import MotionWatch
from beltsort.appliance.picture_watch import BLINDING, PictureWatch
from beltsort.appliance.valve_watch import ValveWatch
from beltsort.box.faults import Fault
from beltsort.box.folder import Box
from beltsort.clock import Clock
from beltsort.errors import UserError
from beltsort.led import Led
from beltsort.ledger.writer import LedgerWriter
from beltsort.loop.lookout import Lookout
from beltsort.loop.sorter import Banks, Decision, Sorter
from beltsort.motion import STANDSTILL_MM_PER_S, Motion
from beltsort.odometer.base import Odometer
from beltsort.recording.recorder import Recorder
from beltsort.sensors.frames import CameraError, Frame
from beltsort.shots.ejector import Action
from beltsort.site.load import SiteFile
from beltsort.valves.link import Link
from beltsort.valves.messages import Command, PanelEvent, Puff

SLOW_DISK_S = 5.0
DAMAGE_SHOWN_S = 30
_LAMP_DROP_NS = 1_000_000_000
_REFUSAL_SHOWN_NS = 6_000_000_000
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Parts:
    cameras: Opener
    odometer: Odometer
    link: Link
    clock: Clock
    on_mock_pins: bool


class Appliance:
    def __init__(self, box: Box, site_file: SiteFile, bundles: Bundles, parts: Parts) -> None:
        self.box, self.site_file, self.parts, self.bundles = box, site_file, parts, bundles
        self.site = site = site_file.site
        self.clock = clock = parts.clock
        self.board = board = Board(clock)
        self.ledger = LedgerWriter(box.ledger, site.storage.ledger_mb * 1e6, clock)
        self.items, self.events = ItemBook(site, self.ledger, clock), EventBook(self.ledger, clock)
        self.arming = Arming(box, site, parts.on_mock_pins)
        self.keeper = Keeper(box, self.arming, bundles, clock)
        self.eyes = Eyes(parts.cameras, site.camera, board, clock)
        self.valves = ValveWatch(site, parts.link, board, self.items, clock)
        self.graders = GraderWatch(bundles, board, self.events)
        self.lookout = Lookout.for_site(site, parts.odometer, self.eyes)
        self.sorter = Sorter(
            self.lookout, self.graders.queue, Banks(site, self.graders.loaded.grader.grades, self.valves)
        )
        calibration = self._stored_calibration()
        self.missing_safeguards = missing_safeguards(site, parts.on_mock_pins)
        self._missing_calibration = missing_calibration(site, calibration)
        self.picture_watch = PictureWatch(site, board, None if self._missing_calibration else calibration)
        self._motion_watch = MotionWatch(site, board)
        self._clock_watch = ClockWatch(clock, board, self.events, self.ledger.last_seen_ms)
        self._logged: set[Fault] = set()
        self._was_blind = False
        self._refused_ns = self._unseen_ns = -(2**62)
        self.counts: Counter[str] = Counter()
        self.frame: Frame | None = None
        self.motion = Motion(0, 0.0, 0.0, measured=False)
        self.puff: Puff | None = None
        self.recorder: Recorder | None = None
        self.live = Live(site)
        self.valves.on_shots = self.live.shots.extend
        self.fresh_frame: Frame | None = None
        self.panel_events: list[PanelEvent] = []
        """These two are what the last turn brought."""
        self.is_on_trial = self.must_restart = False
        self._note_start()

    @property
    def missing(self) -> list[str]:
        """What arming needs that lasts. Losing any of it disarms."""
        advice = "Teach it with beltsort teach GRADE."
        unchecked = [
            f"A bundle checked on this belt: {why}. {advice}" for why in self.graders.loaded.unchecked
        ]
        return [*self.missing_safeguards, *self._missing_calibration, *unchecked]

    def step(self) -> list[Decision]:
        """Wait for a frame, sort it, and tell the valves. Items get their ids in the ledger."""
        frame = self.fresh_frame = self.eyes.read()
        now_ns = self.clock.now_ns()
        self.graders.inspect(self.sorter, now_ns)
        if frame:
            self._see(frame)
        self.panel_events = self.valves.listen()
        self._heed(self.panel_events)
        self._inspect(now_ns)
        self.valves.command = self._command(now_ns)
        acted_ns = self.clock.now_ns()
        decisions = self.sorter.act(acted_ns)
        if self.recorder:
            self.recorder.acted(acted_ns, self.lookout, self.sorter, decisions)
        booked = self._book(decisions)
        self.counts["busy_ns"] += self.clock.now_ns() - now_ns
        return booked

    def arm(self, by: str) -> None:
        faults = [
            f"No fault. Now: {each.describe(self.board.faults[each][0])}. {each.remedy}"
            for each in self.board.closing
        ]
        if self.is_on_trial:
            faults.append("The end of the calibration, test shot or set-up step that is under way.")
        if self.valves.report is None and not faults:
            faults = ["A first word from the valves. Try again."]
        if missing := [*self.missing, *faults]:
            self._refused_ns = self.clock.now_ns()
            raise UserError("Not armed. It needs:" + "".join(f"\n- {each}" for each in missing))
        if not self.arming.permit:
            self.arming.arm()
            self.events.note("armed", by)

    def disarm(self, because: str) -> None:
        if self.arming.permit:
            self.arming.disarm(because)
            self.events.note("disarmed", because)

    def recalibrate(self, calibration: Calibration) -> None:
        self.picture_watch.recalibrate(calibration)
        self._missing_calibration = []
        self.events.note("calibrated", f"the belt's brightness is {calibration.level:.0f}")

    def close_valves(self) -> None:
        self.valves.command = Command(self.arming.permit)
        self.valves.send(self.motion, [])

    def wind_down(self) -> list[Decision]:
        """Decide the items that are still in hand, once the valves are closed and the network is idle."""
        return self._book(self.sorter.finish(self.clock.now_ns()))

    def close(self) -> None:
        """After the link is closed, and the other threads have ended."""
        for report in self.parts.link.reports():
            self.items.reported(report)
            self._heed(report.events)
        self.items.interrupt()
        self.events.follow({}, self.motion.position_mm)
        self.ledger.add_event("stop", "the sorter stopped")
        self.eyes.close()
        self.ledger.close()
        self.arming.save()

    def _see(self, frame: Frame) -> None:
        self.frame, self.motion = frame, self.lookout.motion(frame.time_ns)
        self.counts["frames"] += 1
        has_own_sensor = self.site.odometer.kind != "picture"
        belt_stands = has_own_sensor and abs(self.motion.speed_mm_per_s) < STANDSTILL_MM_PER_S
        is_fit = self.picture_watch.inspect(frame, belt_stands)
        if not is_fit:
            if self.is_on_trial:
                # A picture odometer must go on counting for the calibration that a knocked camera needs.
                self.parts.odometer.locate(frame)
            return
        if self._was_blind:
            self._was_blind = False
            self.lookout.relearn()
        if self.picture_watch.calibration:
            self.keeper.picture = frame.picture, self.picture_watch.calibration
        self.lookout.view.lamp_gains[:] = self.picture_watch.lamp_gains
        self._motion_watch.inspect(frame, belt_stands)
        blind_mm = self.lookout.blind_mm
        try:
            jobs = self.sorter.take(self.lookout.see(frame), frame.time_ns)
        except CameraError as error:
            self.eyes.lose(error)
            return
        if self.recorder:
            self.recorder.saw(frame.time_ns, self.lookout, jobs)
        if (unseen_mm := self.lookout.blind_mm - blind_mm) > 0:
            self._unseen_ns = frame.time_ns
            seconds = unseen_mm / max(self.motion.speed_mm_per_s, STANDSTILL_MM_PER_S)
            row = self.ledger.add_event("blind", "lost frames")
            self.ledger.put_event(replace(row, seconds=round(seconds, 3), belt_mm=round(unseen_mm)))

    def _heed(self, events: list[PanelEvent]) -> None:
        for event in events:
            if event in (PanelEvent.INTERLOCK_OPENED, PanelEvent.BUTTON_PRESSED):
                self.disarm(event)
            elif event is PanelEvent.BUTTON_HELD:
                try:
                    self.arm("by the button")
                except UserError as error:
                    _log.warning("%s", error)
        if Fault.INTERLOCK_OPEN in self.board:
            self.disarm("the interlock was found open")
        elif self.arming.permit and (missing := self.missing):
            self.disarm(f"it lacks this. {missing[0].rstrip('.')}")

    def _inspect(self, now_ns: int) -> None:
        board, ledger = self.board, self.ledger
        self._clock_watch.inspect()
        board.set(Fault.ENDLESS_ITEM, self.lookout.sees_endless_item)
        is_full = ledger.is_full or self.keeper.disk_is_full
        board.set(Fault.DISK_FULL, is_full)
        board.set(
            Fault.DISK_SLOW,
            ledger.stalled_s > SLOW_DISK_S or (ledger.failure and not is_full),
            ledger.failure,
        )
        aside, damaged_ns = ledger.damaged or ("", -(2**62))
        board.set(Fault.LEDGER_DAMAGED, now_ns - damaged_ns < DAMAGE_SHOWN_S * 1e9, f"kept as {aside}")
        blinding = [fault.label for fault in (*BLINDING, Fault.ODOMETER_SILENT) if fault in board]
        self._was_blind |= bool(blinding)
        self.motion = self.lookout.motion(now_ns)
        blind = blinding[:1] or ["learning the belt"] * (
            self.lookout.is_learning and self.motion.runs_forward
        )
        lasting = {("fault", fault.label): detail for fault, (detail, _) in board.faults.items()}
        self.events.follow(
            lasting | {("blind", cause): "" for cause in blind}, self.motion.position_at(now_ns)
        )
        for fault in self._logged ^ board.faults.keys():
            if fault in board:
                then = "The valves are closed." if fault.closes_valves else "Sorting goes on."
                text = f"Fault {fault.describe(board.faults[fault][0])}. {then} {fault.remedy}"
                _log.log(
                    logging.ERROR if fault.closes_valves else logging.WARNING,
                    "%s",
                    text,
                    extra={"FAULT": fault.label},
                )
            else:
                _log.info("Fault %s has cleared.", fault.label, extra={"FAULT": fault.label})
        self._logged = set(board.faults)

    def _command(self, now_ns: int) -> Command:
        closing = self.board.closing
        # The valve process minds the air itself, and must hear of the shots to mark them as failed.
        hold = any(fault is not Fault.NO_AIR for fault in closing)
        gathering = self.keeper.gathering
        self.valves.holds_fire = gathering is not None and gathering.covers(now_ns) and not gathering.fires
        hold |= self.valves.holds_fire
        missed_ns = max(self.items.missed_ns, self._unseen_ns)
        is_sorting = (
            not self.lookout.is_learning and self.motion.runs_forward and now_ns - missed_ns > _LAMP_DROP_NS
        )
        if now_ns - self._refused_ns < _REFUSAL_SHOWN_NS:
            led = Led.REFUSED
        elif self.arming.permit:
            led = Led.ATTENTION if self.board.faults else Led.ARMED
        else:
            led = Led.WATCHING
        if closing and led is not Led.REFUSED:
            led = closing[0].led or led
        return Command(self.arming.permit, hold, is_sorting, self.keeper.stick_led or led, self.puff)

    def _book(self, decisions: list[Decision]) -> list[Decision]:
        booked, gathering = [], self.keeper.gathering
        self.ledger.add_bundle(self.graders.loaded.edition.label, self.graders.loaded.edition.confusion)
        for decision in decisions:
            is_taught = gathering is not None and gathering.covers(decision.time_ns)
            row = self.items.decided(
                decision, Fault.CLOCK_JUMPED not in self.board, is_taught or self.is_on_trial
            )
            self.bundles.graded += 1
            action = Action(row.result) if row.result in (Action.WATCHED, Action.FAULT) else decision.action
            booked.append(
                entered := replace(decision, item_id=self.ledger.item_id(decision.item_id), action=action)
            )
            self.live.decisions.append((decision.item_id, entered))
            if gathering and is_taught:
                gathering.add(entered)
            elif not self.is_on_trial:
                self.keeper.sampler.offer(entered, row, not self.graders.loaded.unchecked)
        return booked

    def _stored_calibration(self) -> Calibration | None:
        try:
            return load_calibration(self.box.calibration)
        except UserError as error:
            self.events.note("calibration", "it cannot be read", str(error))
            return None

    def _note_start(self) -> None:
        if 0 < (seen_ms := self.ledger.last_seen_ms) < self.clock.utc_ms():
            row = self.ledger.add_event("down", "the sorter was not running")
            self.ledger.put_event(replace(row, utc_ms=seen_ms, seconds=(row.utc_ms - seen_ms) / 1000))
        state = "armed, as it was left" if self.arming.permit else "watching"
        self.events.note("start", state, f"The bundle is {self.graders.loaded.edition.label}.")
        if self.arming.disarmed_because:
            self.events.note("disarmed", self.arming.disarmed_because)
