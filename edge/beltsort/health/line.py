"""The checks that rest on what the service last said."""

from collections.abc import Callable, Mapping

from beltsort.box.status import Status
from beltsort.health.check import Check, Level, rated, unmeasured

_WARNING, _CRITICAL = Level.WARNING, Level.CRITICAL
_ENOUGH_TO_JUDGE = 20
_UNCALIBRATED = "Run the belt, then beltsort calibrate."
_LANDMARKS = "Let the camera see the rails or a mark beside the belt, then calibrate."


def _interlock(status: Status, _: Mapping[str, float]) -> Check:
    remedy = "Wire one, and set interlock_pin under [safety]."
    return rated(
        "interlock",
        "closed" if status.has_interlock else "none",
        (not status.has_interlock, _WARNING, remedy),
    )


def _air(status: Status, _: Mapping[str, float]) -> Check:
    value = (
        "pressure is on" if status.has_air_switch else "ejection is unverified: there is no pressure switch"
    )
    return rated(
        "air",
        value,
        (not status.has_air_switch, _WARNING, "Fit one, and set air_pressure_pin under [safety]."),
    )


def _camera(status: Status, readings: Mapping[str, float]) -> Check:
    rate, wanted = readings["frames_per_s"], readings["wanted_frames_per_s"]
    is_blind_to_knocks = readings.get("has_landmarks") == 0
    is_video = "a video file" in status.stand_ins
    notes = [", from a video file"] * is_video + [", and a knock would go unnoticed"] * is_blind_to_knocks
    return rated(
        "camera",
        f"{rate:.0f} of {wanted:.0f} frames a second{''.join(notes)}",
        (is_video, _WARNING, 'Set the camera\'s kind to "pi" or "usb" before sorting.'),
        (rate < 0.85 * wanted, _WARNING, "See the load, and that the camera has a mode this fast."),
        (is_blind_to_knocks, _WARNING, _LANDMARKS),
        age_s=readings["frame_age_s"],
    )


def _focus(_: Status, readings: Mapping[str, float]) -> Check:
    if readings.get("has_landmarks") == 0:
        return unmeasured("focus", "nothing fixed is in view")
    share = readings["focus_share"]
    return rated(
        "focus",
        f"{share:.0%} of calibration",
        (share < 0.7, _WARNING, "Wipe the lens, then check its focus ring."),
    )


def _light(_: Status, readings: Mapping[str, float]) -> Check:
    level = readings["light_level"]
    if "calibrated_level" not in readings:
        return Check("light", _WARNING, f"belt at level {level:.0f}, not calibrated", _UNCALIBRATED)
    share = level / readings["calibrated_level"]
    return rated(
        "light",
        f"{share:.0%} of calibration",
        (share < 0.75, _WARNING, "Clean or replace the lamp, and wipe the lens."),
        (share > 1.35, _WARNING, "Shade the belt, or clean it. After a new lamp, calibrate."),
    )


def _belt(_: Status, readings: Mapping[str, float]) -> Check:
    if (speed := readings.get("belt_m_per_s")) is None:
        return unmeasured("belt", "no motion can be seen")
    return rated(
        "belt",
        f"{speed:.2f} m/s, {readings['items_per_min']:.0f} items a minute",
        (speed < -0.02, _WARNING, "If it runs forwards, correct camera.direction or swap pin_a and pin_b."),
        (
            speed > 1.05 * readings["max_belt_m_per_s"],
            _WARNING,
            "Slow the belt, or plan for this speed with beltsort setup layout.",
        ),
    )


def _load(_: Status, readings: Mapping[str, float]) -> Check:
    load, unlooked = readings["loop_load"], readings["cases_only_share"]
    is_behind = unlooked > 0.05 and readings["recent_items"] >= _ENOUGH_TO_JUDGE
    return rated(
        "load",
        f"loop {load:.0%} busy, {unlooked:.0%} of items missed the network",
        (load > 0.8 or is_behind, _WARNING, "Feed fewer items or slow the belt, and see the temperature."),
    )


def _late(_: Status, readings: Mapping[str, float]) -> Check:
    share, shots = readings["late_share"], readings["recent_shots"]
    remedy = "Slow the belt or move the bank downstream, and see the load."
    is_sure = shots >= _ENOUGH_TO_JUDGE
    value = f"{share:.1%} of {shots:.0f} in 5 minutes"
    return rated(
        "late shots", value, (share > 0.05 and is_sure, _CRITICAL, remedy), (share > 0.005, _WARNING, remedy)
    )


def _unknown(_: Status, readings: Mapping[str, float]) -> Check:
    share, items = readings["unknown_share"], readings["recent_items"]
    remedy = "Run beltsort review, and label what is new. See focus and light."
    return rated(
        "unknown share",
        f"{share:.1%} of {items:.0f} in 5 minutes",
        (share > 0.2 and items >= _ENOUGH_TO_JUDGE, _WARNING, remedy),
    )


def _valves(status: Status, _: Mapping[str, float]) -> Check:
    is_mock = "mock pins" in status.stand_ins
    return rated(
        "valves",
        "mock pins" if is_mock else "under control",
        (is_mock, _WARNING, "This is a trial or a simulation: no air moves."),
    )


def _wear(status: Status, readings: Mapping[str, float]) -> Check:
    share = readings["valve_wear_share"]
    value = f"{status.most_worn}: {readings['valve_pulses']:,.0f} pulses, {share:.1%} of its life"
    remedy = "Replace it, then run beltsort new-valve."
    return rated(
        "valve wear", value if status.most_worn else "no pulses yet", (share >= 0.8, _WARNING, remedy)
    )


def _bundle(status: Status, _: Mapping[str, float]) -> Check:
    if not status.bundle:
        return unmeasured("bundle", "not loaded")
    verdict = f"not checked: {status.unchecked[0]}" if status.unchecked else "checked on this belt"
    return rated(
        "bundle",
        f"{status.bundle}, {verdict}",
        (status.unchecked, _WARNING, "Run beltsort teach GRADE."),
    )


_CHECKS: dict[str, Callable[[Status, Mapping[str, float]], Check]] = {
    "interlock": _interlock,
    "air": _air,
    "valves": _valves,
    "camera": _camera,
    "focus": _focus,
    "light": _light,
    "belt": _belt,
    "load": _load,
    "late shots": _late,
    "unknown share": _unknown,
    "valve wear": _wear,
    "bundle": _bundle,
}


def line_checks(status: Status | None) -> list[Check]:
    checks, age_s = [], status.age_s if status else 0.0
    for name, judge in _CHECKS.items():
        try:
            check = judge(status, status.readings) if status and status.readings else None
        except KeyError:
            check = None
        if check and check.age_s is not None:
            check = check._replace(age_s=check.age_s + age_s)
        checks.append(check or unmeasured(name, "no reading"))
    return checks
