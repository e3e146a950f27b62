"""Health in Prometheus's text format."""

from collections.abc import Iterator, Mapping

from beltsort.box.faults import Fault
from beltsort.clock import Clock
from beltsort.health.examine import Health
from beltsort.ledger.rows import QUEUED, RESULTS

_READINGS = {
    "frames_per_s": ("camera_frames_per_second", "Frames that reach the loop."),
    "belt_m_per_s": ("belt_speed_meters_per_second", "The belt's speed."),
    "loop_load": ("loop_load_ratio", "The share of time in which the loop is busy."),
    "focus_share": ("focus_ratio", "Sharpness over that at calibration."),
    "light_level": ("light_level", "The belt's brightness, 0 to 255."),
    "late_share": ("late_shot_ratio", "Late shots in the last 5 minutes."),
    "unknown_share": ("unknown_item_ratio", "Unknown items in the last 5 minutes."),
    "valve_wear_share": ("valve_wear_ratio", "The most used valve's pulses over its rated life."),
}


def metrics(health: Health) -> str:
    return "".join(_lines(health))


def _lines(health: Health) -> Iterator[str]:
    status, host = health.status, health.host
    yield from _one("up", "Whether the sorter's loop is turning.", status is not None)
    yield from _one("status", "The exit code of beltsort health.", health.level)
    yield from _one("examined_timestamp_seconds", "When these were written.", Clock().utc_ms() / 1000)
    states = {state: state == health.state for state in ("watching", "armed", "fault", "stopped")}
    yield from _family("state", "1 for the state that the box is in.", "state", states)
    checks = {check.name: check.level for check in health.checks}
    yield from _family("check_status", "0 good, 1 warning, 2 critical, 3 not measured.", "check", checks)
    yield from _one("disk_free_bytes", "Room on the state folder's disk.", host.free_bytes)
    yield from _one("temperature_celsius", "The processor's temperature.", host.temperature_c)
    yield from _one("under_voltage", "Whether the supply is too low now.", host.under_voltage)
    if status:
        faults = {fault.label: fault.label in status.faults for fault in Fault}
        yield from _family("fault", "1 for each fault that is in force.", "fault", faults)
        yield from _one("bundle_version", "The number of the update in use.", status.version)
        totals = {result: status.totals.get(result, 0) for result in RESULTS if result != QUEUED}
        yield from _family("items_total", "Items since the sorter started.", "result", totals)
        for key, (name, meaning) in _READINGS.items():
            yield from _one(name, meaning, status.readings.get(key))


def _one(name: str, meaning: str, value: float | None) -> Iterator[str]:
    if value is not None:
        yield from _family(name, meaning, "", {"": value})


def _family(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Iterator[str]:
    """Labels are only ever our own words, so none needs escaping."""
    kind = "counter" if name.endswith("_total") else "gauge"
    yield f"# HELP beltsort_{name} {meaning}\n# TYPE beltsort_{name} {kind}\n"
    for key, value in values.items():
        labels = f'{{{label}="{key}"}}' if label else ""
        yield f"beltsort_{name}{labels} {float(value)!r}\n"
