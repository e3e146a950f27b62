"""An installed machine, as an engineer and a meter on its header see it."""

import json
import re

from system.machine import Machine, wait_for

STATE = "/var/lib/beltsort"
_SHOW_STATUS = "systemctl show --property ActiveState,StatusText beltsort"
_NEWEST_ITEMS = f"""
import json, sqlite3
ledger = sqlite3.connect("file:{STATE}/ledger.sqlite?mode=ro", uri=True)
ledger.row_factory = sqlite3.Row
print(json.dumps([dict(row) for row in ledger.execute("SELECT * FROM items ORDER BY id DESC LIMIT 20")]))
"""


class Box:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.run = machine.run

    def beltsort(self, arguments: str) -> str:
        return self.run(f"sudo -u engineer beltsort {arguments}")

    def health(self) -> dict:
        done = self.machine.attempt("sudo -u engineer beltsort health --json")
        assert done.code in range(4), done.err
        assert done.out, done.err
        return json.loads(done.out)

    def items(self) -> list[dict]:
        """Straight from the ledger, because each command takes the emulated machine many seconds."""
        return json.loads(self.run("sudo -u engineer python3 -I -S -", _NEWEST_ITEMS.encode()))

    def stick_mounts(self) -> str:
        """The options of each."""
        return self.run("awk '$2 ~ /beltsort-sticks/ { print $4 }' /proc/1/mounts")

    def unit(self, key: str, name: str = "beltsort") -> str:
        return self.run(f"systemctl show --value --property {key} {name}")

    def wait_for_status(self, pattern: str) -> None:
        """Until what the service tells systemd matches."""

        def matches() -> bool:
            shown = dict(row.split("=", 1) for row in self.run(_SHOW_STATUS).splitlines())
            return shown["ActiveState"] == "active" and bool(re.search(pattern, shown["StatusText"]))

        try:
            wait_for(matches, f"the status {pattern!r}", pause_s=3)
        except TimeoutError as error:
            error.add_note(self.run("journalctl --lines 60 --no-pager"))
            raise

    def journal(self, matches: str) -> list[dict]:
        return [json.loads(line) for line in self.run(f"journalctl -b --output json {matches}").splitlines()]

    def write(self, path: str, data: bytes) -> None:
        self.run(f"sudo -u engineer sh -c 'umask 002; cat >{path}.new; mv {path}.new {path}'", data)

    def set_contact(self, pin: int, closed: bool) -> None:
        self.run(f"echo pull-{'down' if closed else 'up'} >/run/header/sim_gpio{pin}/pull")

    def high_pins(self, pins: tuple[int, ...]) -> set[int]:
        levels = self.run("cat " + " ".join(f"/run/header/sim_gpio{pin}/value" for pin in pins)).split()
        return {pin for pin, level in zip(pins, levels, strict=True) if level == "1"}

    def forget_writes(self) -> None:
        self.run(": >/sys/kernel/tracing/trace")

    def writes(self) -> list[tuple[int, bool]]:
        """Every pin and level that a process has written since `forget_writes`, from the kernel's trace."""
        base = int(self.run("grep -om1 'gpiochip0: GPIOs [0-9]*' /sys/kernel/debug/gpio").split()[-1])
        found = re.findall(r"gpio_value: (\d+) set (\d)", self.run("cat /sys/kernel/tracing/trace"))
        return [(int(number) - base, level == "1") for number, level in found]

    def raised_pins(self) -> set[int]:
        return {pin for pin, high in self.writes() if high}
