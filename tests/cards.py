"""A narrow belt with plain cards, which a small bundle tells apart in little time."""

import numpy as np

from beltsort.graders.subject import Subject
from beltsort_tools.simulator.sprites import Sprite

COLOURS = {"red": (50, 60, 200), "green": (70, 190, 80), "blue": (210, 130, 50)}
VALVES = {"reds": (9, 10, 11, 17), "others": (18, 19, 21, 22)}
INTERLOCK, WARNING, HEARTBEAT, AIR, BUTTON, SORTING, LED = 23, 24, 26, 16, 20, 12, 13
SITE = f"""
bundle = "cards.bundle"
[camera]
kind = "pi"
width_px = 160
height_px = 120
fps = 30
direction = "up"
belt_box_px = [20, 0, 120, 120]
[belt]
width_mm = 120
max_speed_m_per_s = 1.0
[odometer]
kind = "encoder"
pin_a = 5
mm_per_pulse = 8.0
[safety]
interlock_pin = {INTERLOCK}
warning_pin = {WARNING}
heartbeat_pin = {HEARTBEAT}
air_pressure_pin = {AIR}
arm_button_pin = {BUTTON}
sorting_pin = {SORTING}
led_pin = {LED}
warning_s = 1
[[bank]]
name = "reds"
distance_mm = 400
nozzles_mm = [22, 47, 72, 97]
pins = {list(VALVES["reds"])}
open_lag_ms = 5
close_lag_ms = 3
eject = ["red"]
[[bank]]
name = "others"
distance_mm = 600
nozzles_mm = [22, 47, 72, 97]
pins = {list(VALVES["others"])}
open_lag_ms = 5
close_lag_ms = 3
eject_all_but = ["green"]
"""


def card(grade, random):
    size = tuple(random.integers(45, 65, 2))
    picture = (COLOURS[grade] + random.normal(0, 1.5, (*size, 3))).astype(np.uint8)
    if grade not in ("red", "green"):
        # A bundle that has seen only two plain colours would take a third for one of them.
        picture[-14:] = np.where(np.indices((14, size[1])).sum(axis=0) % 8 < 4, 240, 110)[..., None]
    return Sprite(grade, picture, np.ones(size, np.uint8), 2.0)


def write_cards(folder, grades, count, seed):
    random = np.random.default_rng(seed)
    for grade in grades:
        for index in range(count):
            Subject(card(grade, random).picture, mm_per_px=1.0).write(folder / grade / f"{index}.png")
    return folder
