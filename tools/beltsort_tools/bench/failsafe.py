"""How long a valve stays open when `beltsort run` is ended, killed or frozen in mid-pulse."""

import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from beltsort_tools.bench.timing import Photos, Result

LIMIT_MS = 100.0
_ROUNDS = 3
_PATIENCE_S = 90
_SITE = """
[camera]
kind = "video"
file = "belt.avi"
width_px = 240
height_px = 240
direction = "up"
[belt]
width_mm = 240
max_speed_m_per_s = 1.5
[odometer]
kind = "fixed"
speed_m_per_s = 1.5
running_pin = 5
[sorting]
unknown_to = "out"
[air]
ms_per_g = 1000
max_on_ms = 900
max_duty = 0.9
late_mm = 50
[[bank]]
name = "out"
distance_mm = 700
nozzles_mm = [95, 120, 145]
pins = [17, 22, 27]
open_lag_ms = 5
close_lag_ms = 3
eject_all_but = []
"""


@dataclass(frozen=True)
class Rig:
    """Real main and valve processes on a video of long boards, with pins that log their edges."""

    process: subprocess.Popen[str]
    log: Path

    def edges(self) -> list[tuple[int, str, bool]]:
        lines = self.log.read_text().split("\n")[:-1]
        return [(int(time_ns), pin, level == "1") for time_ns, pin, level in map(str.split, lines)]

    def high_pins(self) -> set[str]:
        return {pin for pin, high in {pin: high for _, pin, high in self.edges()}.items() if high}

    def wait_until(self, condition: Callable[[], object]) -> None:
        deadline_s = time.monotonic() + _PATIENCE_S
        while not condition():
            if time.monotonic() > deadline_s:
                raise TimeoutError(f"the pins stayed at {self.high_pins()}")
            time.sleep(0.002)

    def closing_ms(self, number: signal.Signals) -> float:
        """Send the main process a signal in mid-pulse, and time the last valve's closing."""
        self.wait_until(self.high_pins)
        sent_ns = time.monotonic_ns()
        self.process.send_signal(number)
        self.wait_until(lambda: not self.high_pins())
        opened_ns = max(time_ns for time_ns, _, high in self.edges() if high)
        last_lows = {
            pin: time_ns for time_ns, pin, high in reversed(self.edges()) if not high and time_ns > opened_ns
        }
        return (max(last_lows.values()) - sent_ns) / 1e6


def write_site(folder: Path) -> Path:
    belt = np.full((12_000, 240, 3), 50, np.uint8)
    for lead in range(2400, 11_000, 3000):
        belt[lead : lead + 1200, 70:170] = (90, 140, 180)
    writer = cv2.VideoWriter(str(folder / "belt.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 60, (240, 240))
    for top in range(0, len(belt) - 240, 25):
        writer.write(belt[top : top + 240])
    writer.release()
    (site := folder / "site.toml").write_text(_SITE)
    return site


@contextmanager
def running(site: Path) -> Iterator[Rig]:
    (log := site.with_name("pins.log")).write_text("")
    command = [
        sys.executable,
        "-m",
        "beltsort",
        "run",
        "--json",
        "--config",
        str(site),
        "--mock-pins",
        str(log),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Rig(process, log)
        finally:
            process.kill()


def run(_: Photos) -> list[Result]:
    results = []
    with tempfile.TemporaryDirectory() as folder:
        site = write_site(Path(folder))
        for number in (signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP):
            times_ms = []
            for _round in range(_ROUNDS):
                with running(site) as rig:
                    times_ms.append(rig.closing_ms(number))
            note = f"worst of {_ROUNDS}, on mock pins, against the limit"
            results.append(Result(f"failsafe-{number.name.lower()}", max(times_ms), LIMIT_MS, "ms", note))
    return results
