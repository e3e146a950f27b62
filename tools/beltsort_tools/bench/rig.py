"""A small armed box with real processes, a video for a camera, and mock pins."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from beltsort.box.control import ask
from beltsort.box.folder import Box
from beltsort.box.status import read_status
from beltsort.graders.subject import Subject
from beltsort_tools.simulator.drawing import draw_item
from beltsort_tools.teaching.site import propose_dataset
from beltsort_tools.training.lessons import Lesson, read_lessons
from beltsort_tools.training.train import Recipe, train_bundle

VALVE_PINS = {"GPIO17", "GPIO22", "GPIO27"}
_BOARD = (90, 140, 180)
_PATIENCE_S = 45
_SITE = """
bundle = "boards.bundle"
[camera]
kind = "video"
file = "belt.avi"
repeat = true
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
[safety]
interlock_pin = 23
warning_pin = 24
heartbeat_pin = 26
warning_s = 1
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
    box: Box

    @property
    def valve_pid(self) -> int:
        return int(Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text())

    def edges(self) -> list[tuple[int, str, bool]]:
        """Those of the valves."""
        lines = map(str.split, self.log.read_text().split("\n")[:-1])
        return [(int(time_ns), pin, level == "1") for time_ns, pin, level in lines if pin in VALVE_PINS]

    def high_pins(self) -> set[str]:
        return {pin for pin, high in {pin: high for _, pin, high in self.edges()}.items() if high}

    def wait_until(self, condition: Callable[[], object]) -> None:
        deadline_s = time.monotonic() + _PATIENCE_S
        while not condition():
            if time.monotonic() > deadline_s:
                raise TimeoutError(f"the pins stayed at {self.high_pins()}: {read_status(self.box)}")
            time.sleep(0.005)

    def wait_for(self, activity: str) -> None:
        self.wait_until(
            lambda: (
                (status := read_status(self.box))
                and status.pid == self.process.pid
                and status.activity == activity
            )
        )

    def closing_ms(self, number: signal.Signals, to_valve_process: bool = False) -> float:
        """Send a process a signal in mid-pulse, and time the last valve's closing."""
        self.wait_until(self.high_pins)
        sent_ns = time.monotonic_ns()
        os.kill(self.valve_pid if to_valve_process else self.process.pid, number)
        self.wait_until(lambda: not self.high_pins())
        opened_ns = max(time_ns for time_ns, _, high in self.edges() if high)
        last_lows = {
            pin: time_ns for time_ns, pin, high in reversed(self.edges()) if not high and time_ns > opened_ns
        }
        return (max(last_lows.values()) - sent_ns) / 1e6


def arm_box(folder: Path, is_busy: bool = False) -> Path:
    """Teach, calibrate and arm, as a user would. Gives the site file, whose folder is the box's.

    The belt has a long board every 2 s, or if it is busy, ten cards a second and a bundle of full size.
    """
    belt = np.full((12_000, 240, 3), 50, np.uint8)
    for lead in range(300, 11_700, 150) if is_busy else range(2400, 11_000, 3000):
        belt[lead : lead + (60 if is_busy else 1200), 70:170] = _BOARD
    writer = cv2.VideoWriter(str(folder / "belt.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 60, (240, 240))
    for top in range(0, len(belt) - 240, 25):
        writer.write(belt[top : top + 240])
    writer.release()
    (site := folder / "site.toml").write_text(_SITE.replace("late_mm = 50\n", "") if is_busy else _SITE)
    random = np.random.default_rng(0)
    for index in range(5):
        picture = (_BOARD + random.normal(0, 2, (150 + 20 * index, 100, 3))).astype(np.uint8)
        Subject(picture, mm_per_px=1.0).write(folder / "boards" / "board" / f"{index}.png")
    recipe = Recipe(looks_px=[64], views=1)
    sprites = [draw_item(random) for _ in range(90 if is_busy else 0)]
    drawn = [
        Lesson(partial(Subject, each.picture, each.mask), each.grade, str(n))
        for n, each in enumerate(sprites)
    ]
    train_bundle([*read_lessons(folder / "boards"), *drawn], recipe=recipe).bundle.save(
        folder / "boards.bundle"
    )
    propose_dataset(Box(folder), folder / "boards", [], None, lambda *_: None).confirm()
    with running(site) as rig:
        rig.wait_for("grading")
        ask(rig.box, "calibrate")
        ask(rig.box, "arm")
    return site


@contextmanager
def running(site: Path, *options: str) -> Iterator[Rig]:
    (log := site.with_name("pins.log")).write_text("")
    # Being killed here is no crash to hold against the bundle.
    Box(site.parent).on_trial.unlink(missing_ok=True)
    places = ["--config", str(site), "--state", str(site.parent), "--mock-pins", str(log)]
    command = [sys.executable, "-m", "beltsort", "run", "--json", *places, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Rig(process, log, Box(site.parent))
        finally:
            process.kill()
