"""Describes the running box for `health`."""

from beltsort.appliance.appliance import Appliance
from beltsort.appliance.rates import Rates
from beltsort.box.status import Status
from beltsort.ledger.rows import RESULTS
from beltsort.motion import STANDSTILL_MM_PER_S
from beltsort.valves.messages import Phase


class Reporter:
    """Called on the loop's thread, so a status is never newer than the loop's last turn."""

    def __init__(self, appliance: Appliance) -> None:
        self._appliance = appliance
        self._rates = Rates(appliance.clock.now_ns())
        self._site_modified_ns = appliance.site_file.path.stat().st_mtime_ns

    def status(self) -> Status:
        box = self._appliance
        site, loaded, worn = box.site, box.graders.loaded, box.ledger.most_worn
        armed = bool(box.arming.permit)
        return Status(
            "fault" if box.board.closing else "armed" if armed else "watching",
            armed,
            self._activity(),
            box.board.listing(),
            box.missing,
            box.arming.disarmed_because,
            loaded.edition.label,
            loaded.edition.version,
            [*filter(None, [box.bundles.problem]), *loaded.unchecked],
            has_interlock=site.safety.interlock_pin is not None,
            has_air_switch=site.safety.air_pressure_pin is not None,
            stand_ins=["a video file"] * (site.camera.kind == "video")
            + ["mock pins"] * box.parts.on_mock_pins,
            site_modified_ns=self._site_modified_ns,
            readings=self._readings(),
            totals={result: box.items.counts[result] for result in RESULTS if box.items.counts[result]},
            most_worn=f"{worn[0]} nozzle {worn[1]}" if worn else "",
        )

    def _activity(self) -> str:
        box = self._appliance
        if box.valves.report and box.valves.report.phase is Phase.WARNING:
            return "sounding the warning"
        if box.keeper.gathering and box.keeper.gathering.covers(box.clock.now_ns()) and not box.board.closing:
            return f"being taught {box.keeper.gathering.grade}"
        if box.board.closing:
            return "valves closed"
        if box.motion.measured and box.motion.speed_mm_per_s < -STANDSTILL_MM_PER_S:
            return "the belt runs backwards"
        if not box.motion.runs_forward:
            return "waiting for the belt to move"
        return (
            "learning the belt" if box.lookout.is_learning else "sorting" if box.arming.permit else "grading"
        )

    def _readings(self) -> dict[str, float]:
        box = self._appliance
        now_ns, site, watch = box.clock.now_ns(), box.site, box.picture_watch
        calibration = watch.calibration
        pulses = box.ledger.most_worn[2] if box.ledger.most_worn else 0
        readings = {
            **self._rates.readings(now_ns, box.counts + box.items.counts),
            "wanted_frames_per_s": site.camera.fps,
            "frame_age_s": (now_ns - box.frame.time_ns) / 1e9 if box.frame else None,
            "belt_m_per_s": box.motion.speed_mm_per_s / 1000 if box.motion.measured else None,
            "max_belt_m_per_s": site.belt.max_speed_m_per_s,
            "light_level": watch.level,
            "calibrated_level": calibration.level if calibration else None,
            "has_landmarks": float(calibration.has_landmarks) if calibration else None,
            "focus_share": box.keeper.focus,
            "valve_pulses": pulses,
            "valve_wear_share": pulses / site.air.rated_million_cycles / 1e6,
        }
        return {name: value for name, value in readings.items() if value is not None}
