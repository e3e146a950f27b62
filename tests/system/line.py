"""A small, slow line that an emulated machine keeps up with: brown, white and blue sheets, for ever."""

import shutil
from pathlib import Path

import cv2
import numpy as np

from beltsort.files.datasets import read_samples
from beltsort.sensors.video import read_video
from beltsort_tools.training.lessons import lesson_of
from beltsort_tools.training.train import Recipe, train_bundle
from system.builds import laptop

CARDBOARD_PIN, OTHERS_PIN, WARNING_PIN, HEARTBEAT_PIN = 17, 22, 23, 24
RUNNING_PIN, INTERLOCK_PIN = 5, 6
VALVE_PINS = (CARDBOARD_PIN, OTHERS_PIN)
COLOURS = {"brown": (70, 120, 170), "white": (215, 215, 215), "blue": (200, 110, 40)}
TAUGHT_AS = {"brown": "cardboard", "white": "paper"}
_VIEW_PX, _STEP_PX, _SPACING_PX, _FPS = 102, 20, 480, 20

SITE = f"""
bundle = "site.bundle"
[camera]
kind = "video"
file = "belt.avi"
repeat = true
width_px = {_VIEW_PX}
height_px = {_VIEW_PX}
direction = "up"
[belt]
width_mm = {_VIEW_PX}
max_speed_m_per_s = 0.5
[odometer]
kind = "fixed"
speed_m_per_s = {_STEP_PX * _FPS / 1000}
running_pin = {RUNNING_PIN}
[sorting]
rest_outlet = "rest"
unknown_to = "rest"
[safety]
interlock_pin = {INTERLOCK_PIN}
warning_pin = {WARNING_PIN}
heartbeat_pin = {HEARTBEAT_PIN}
warning_s = 1
[[bank]]
name = "cardboard"
distance_mm = 500
nozzles_mm = [51]
pins = [{CARDBOARD_PIN}]
open_lag_ms = 5
close_lag_ms = 3
eject = ["cardboard"]
[[bank]]
name = "others"
distance_mm = 620
nozzles_mm = [51]
pins = [{OTHERS_PIN}]
open_lag_ms = 5
close_lag_ms = 3
eject_all_but = ["cardboard", "paper"]
"""


def write_video(path: Path, rounds: int) -> Path:
    rng = np.random.default_rng(rounds)
    belt = np.full((_SPACING_PX * len(COLOURS) * rounds, _VIEW_PX, 3), 50, np.uint8)
    for index, colour in enumerate([*COLOURS.values()] * rounds):
        grain = cv2.resize(rng.normal(0, 3, (6, 6)), (48, int(rng.integers(52, 64))))
        belt[index * _SPACING_PX + _VIEW_PX :][: len(grain), 27:75] = np.array(colour) + grain[..., None]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), _FPS, (_VIEW_PX, _VIEW_PX))
    for top in range(0, len(belt), _STEP_PX):
        writer.write(belt.take(range(top, top + _VIEW_PX), axis=0, mode="wrap"))
    writer.release()
    return path


def cut_out_sheets(folder: Path) -> dict[str, list[Path]]:
    video = write_video(folder / "lessons.avi", rounds=20)
    laptop("replay", video, "--belt-width-mm", _VIEW_PX, "--direction", "up", "--save", folder / "sheets")
    sheets = {colour: [] for colour in COLOURS}
    for path in sorted((folder / "sheets").rglob("*.png")):
        seen = np.median(cv2.imread(str(path)), axis=(0, 1))
        sheets[min(COLOURS, key=lambda colour: np.abs(seen - COLOURS[colour]).sum())].append(path)
    return sheets


def data_set(folder: Path, sheets: dict[str, list[Path]], part: slice) -> Path:
    for colour, grade in TAUGHT_AS.items():
        (folder / grade).mkdir(parents=True)
        for path in sheets[colour][part]:
            shutil.copy(path, folder / grade)
    return folder


def prepare(folder: Path, public_key: Path) -> Path:
    """What an engineer brings to a new box: a backup of a taught site, and the video for its camera."""
    state, files = folder / "state", folder / "files"
    for each in (state, files):
        each.mkdir()
    (state / "site.toml").write_text(SITE)
    (state / "name").write_text("line-1\n")
    shutil.copy(write_video(state / "belt.avi", rounds=1), files)
    sheets = cut_out_sheets(folder)
    lessons = map(lesson_of, read_samples(data_set(folder / "lessons", sheets, slice(6, None))))
    # One small look, because the network is most of what the machine has to emulate.
    train_bundle(list(lessons), lambda *_: None, Recipe(looks_px=[64])).bundle.save(state / "site.bundle")
    laptop("keys", "--add", public_key, "--state", state)
    laptop("teach", "--pictures", data_set(folder / "pictures", sheets, slice(6)), "--state", state)
    laptop("backup", files / "backup.zip", "--state", state)
    laptop("unpack", folder / "unpacked", "--bundle", state / "site.bundle")
    blue_frame = list(read_video(state / "belt.avi"))[(2 * _SPACING_PX + _VIEW_PX) // _STEP_PX - 1]
    cv2.imwrite(str(folder / "blue.png"), blue_frame.picture[28:70, 31:71])
    return files


def pack_cases(folder: Path, key: Path, grade_of_blue: str, version: int) -> Path:
    """An update that holds only a case base, to which the blue sheet was added under a new grade."""
    cases, update = folder / f"cases-{version}.csv", folder / f"V{version}.BSU"
    shutil.copy(folder / "unpacked/cases.csv", cases)
    laptop(
        "enrol", folder / "blue.png", "--region", "15,15,24,24", "--grade", grade_of_blue, "--cases", cases
    )
    laptop("pack", cases, "--key", key, "--version", version, "--box", "line-1", "--out", update)
    return update
