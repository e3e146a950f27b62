"""All the checks, and the one verdict."""

from typing import NamedTuple

from beltsort.box.faults import Fault
from beltsort.box.folder import Box
from beltsort.box.status import HUNG_AFTER_S, Status, read_status
from beltsort.clock import Clock
from beltsort.files.records import read_record
from beltsort.health.check import Check, Level, rated
from beltsort.health.host import Host
from beltsort.health.line import line_checks


class Health(NamedTuple):
    name: str
    level: Level
    state: str
    checks: list[Check]
    host: Host
    status: Status | None
    """None unless the service runs and its loop turns."""

    def record(self) -> dict[str, object]:
        status = self.status
        checks = [
            {
                "name": each.name,
                "status": each.level.name.lower(),
                "value": each.value,
                "age_s": each.age_s and round(each.age_s, 1),
                "remedy": each.remedy,
            }
            for each in self.checks
        ]
        return {
            "status": self.level.name.lower(),
            "box": self.name,
            "state": self.state,
            "faults": list(status.faults) if status else [],
            "version": status.version if status else None,
            "checks": checks,
        }

    def lines(self) -> list[str]:
        """The first is the summary that Nagios shows."""
        troubled = [each.name for each in self.checks if each.level in (Level.WARNING, Level.CRITICAL)]
        lines = [
            f"{self.level.name}: {self.name} is {'in a fault' if self.state == 'fault' else self.state}."
            + f" See {', '.join(troubled)}." * bool(troubled)
        ]
        for check in self.checks:
            level = "-" if check.level is Level.UNKNOWN else check.level.name
            text = " ".join((check.value + f"  -> {check.remedy}" * bool(check.remedy)).split("\n"))
            lines.append(f"{level:<8} {check.name:<13} {_age(check.age_s):>6}  {text}")
        return lines


def examine(box: Box) -> Health:
    last, host = read_status(box), Host.read(box.root)
    status = last if last and last.is_running and last.age_s < HUNG_AFTER_S else None
    checks = [
        _service(box, last, status),
        _site(box, status),
        *line_checks(last),
        *host.checks(),
        _last_update(box),
    ]
    if status is None:
        # What a dead service last said is history, and must not read as good or bad news of now.
        stale = {each.name for each in line_checks(None)}
        checks = [
            each._replace(level=Level.UNKNOWN, remedy="") if each.name in stale else each for each in checks
        ]
    else:
        checks = [_with_faults(each, status) for each in checks]
    level: Level = max(each.level for each in checks if each.level is not Level.UNKNOWN)
    if last is None and not box.ledger.exists():
        level = Level.UNKNOWN
    return Health(box.name, level, status.state if status else "stopped", checks, host, status)


def _service(box: Box, last: Status | None, status: Status | None) -> Check:
    if status is None:
        age_s = last.age_s if last else None
        if last and last.is_running:
            return Check(
                "service",
                Level.CRITICAL,
                "its loop hangs",
                "The watchdog restarts it. See journalctl -u beltsort.",
                age_s,
            )
        remedy = "Run sudo systemctl start beltsort, and see journalctl -u beltsort."
        value = "not running" if last or box.ledger.exists() else f"nothing has run on {box.root}"
        return Check("service", Level.CRITICAL, value, remedy, age_s)
    value = f"{status.state}, {status.activity}"
    if status.state == "fault":
        value += ". It fires again after a warning once the fault clears" if status.armed else ", disarmed"
    elif status.disarmed_because:
        value += f". Disarmed: {status.disarmed_because}"
    remedy = (
        f"To arm it needs: {status.missing[0]}"
        if status.missing
        else "Run beltsort arm when the line is clear."
    )
    return rated(
        "service",
        value,
        (
            status.state == "fault",
            Level.CRITICAL,
            f"See {', '.join(dict.fromkeys(Fault.named(each).check for each in status.faults))}.",
        ),
        (not status.armed, Level.WARNING, remedy),
        age_s=status.age_s,
    )


def _site(box: Box, status: Status | None) -> Check:
    if not (path := box.site).is_file():
        return Check("site", Level.WARNING, f"{path} does not exist", "Start from beltsort example-config.")
    is_newer = status and status.site_modified_ns not in (0, path.stat().st_mtime_ns)
    value = f"{path}" + ", changed since the start" * bool(is_newer)
    return rated("site", value, (is_newer, Level.WARNING, "Run sudo systemctl restart beltsort to use it."))


def _last_update(box: Box) -> Check:
    if (update := read_record(box.last_update)) is None:
        return Check("last update", Level.OK, "none yet", age_s=None)
    age_s = max(Clock().utc_ms() - update["utc_ms"], 0) / 1000
    is_news = not update["succeeded"] and age_s < 86_400
    return rated(
        "last update", update["summary"], (is_news, Level.WARNING, f"Read {box.receipts}."), age_s=age_s
    )


def _with_faults(check: Check, status: Status) -> Check:
    if not (faults := [each for each in Fault if each.check == check.name and each.label in status.faults]):
        return check
    return Check(
        check.name,
        Level.CRITICAL if any(each.closes_valves for each in faults) else Level.WARNING,
        "; ".join(each.describe(status.faults[each.label][0]) for each in faults),
        faults[0].remedy,
        status.faults[faults[0].label][1] + status.age_s,
    )


def _age(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    units = ((86_400, "d"), (3600, "h"), (60, "min"))
    size, unit = next((each for each in units if seconds >= 2 * each[0]), (1, "s"))
    return f"{seconds / size:.0f} {unit}"
