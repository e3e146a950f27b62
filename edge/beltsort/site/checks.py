"""What must hold between the keys of a site file."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypeAlias

from beltsort.grades import is_kind_of
from beltsort.site.geometry import MIN_VIEW_PX, fits_in
from beltsort.site.schema import Bank, Sensor, Site

Key: TypeAlias = tuple[str | int, ...]

MAX_ENCODER_EDGES_PER_S = 2000
_MIN_SEEN_MM = 60
_MIN_VIEW_MM = 60
_LOW_AT_BOOT = (*range(9, 14), *range(16, 28))
_SPI_PINS = (7, 8, 9, 10, 11)
_ODOMETER_KEYS = {
    "encoder": ("pin_a", "mm_per_pulse"),
    "picture": (),
    "fixed": ("speed_m_per_s", "running_pin"),
}


@dataclass(frozen=True)
class Problem:
    key: Key
    text: str
    """The cause, then the remedy."""


def check_site(site: Site) -> list[Problem]:
    problems = [*_camera(site), *_odometer(site), *_outlets(site), *_pins(site), *_registers(site)]
    if site.air.min_pulse_ms > min(site.air.max_on_ms, site.air.max_duty * 1000):
        problems.append(
            Problem(("air", "min_pulse_ms"), "is more than max_on_ms or max_duty allows. Lower it.")
        )
    for index, bank in enumerate(site.banks):
        problems += [Problem(("bank", index, *key), text) for key, text in _bank(site, bank)]
    return problems


def check_bundle(site: Site, grades: Sequence[str], needs_depth: bool = False) -> Iterator[Problem]:
    if needs_depth and not site.depth:
        yield Problem(
            ("bundle",), "was taught with depth. Add a [depth] section, or train with --inputs colour."
        )
    for index, bank in enumerate(site.banks):
        for key, names in (("eject", bank.eject), ("eject_all_but", bank.eject_all_but)):
            for name in names or []:
                if not any(is_kind_of(grade, name) for grade in grades):
                    yield Problem(
                        ("bank", index, key),
                        f"the bundle has no grade {name!r}. Teach it, or use one of {', '.join(grades)}.",
                    )


def _camera(site: Site) -> Iterator[Problem]:
    camera = site.camera
    if (camera.kind == "video") != (camera.file is not None):
        yield Problem(("camera", "file"), 'goes with kind = "video". Give both or neither.')
    if camera.white_box_px:
        x, y, width, height = camera.white_box_px
        if (
            min(x, y) < 0
            or min(width, height) < 2
            or x + width > camera.width_px
            or y + height > camera.height_px
        ):
            yield Problem(
                ("camera", "white_box_px"), "must be x, y, width, height inside the picture. Correct it."
            )
    if camera.repeat and camera.kind != "video":
        yield Problem(("camera", "repeat"), 'goes with kind = "video". Remove it.')
    if camera.exposure_us > 1e6 / camera.fps:
        yield Problem(
            ("camera", "exposure_us"), f"is longer than a frame. Use {1e6 // camera.fps:.0f} or less."
        )
    yield from _view(site, "camera", camera, camera.fps)
    if depth := site.depth:
        if (depth.kind == "recording") != (depth.folder is not None):
            yield Problem(("depth", "folder"), 'goes with kind = "recording". Give both or neither.')
        yield from _view(site, "depth", depth, depth.fps)


def _view(site: Site, section: str, sensor: Sensor, fps: float) -> Iterator[Problem]:
    key, needed_mm = (section, "belt_box_px"), max(3000 * site.belt.max_speed_m_per_s / fps, _MIN_VIEW_MM)
    if not fits_in(sensor.box, sensor.width_px, sensor.height_px):
        yield Problem(
            key, f"must be x, y, width, height inside the picture, {MIN_VIEW_PX} px or more. Correct it."
        )
    elif site.view_length_mm(sensor) < needed_mm:
        yield Problem(
            key,
            f"shows {site.view_length_mm(sensor):.0f} mm of belt, and this speed needs {needed_mm:.0f} mm. "
            "Show more belt, raise fps or slow the belt.",
        )


def _odometer(site: Site) -> Iterator[Problem]:
    odometer = site.odometer
    needed = _ODOMETER_KEYS[odometer.kind]
    for key in needed:
        if key not in odometer.model_fields_set:
            yield Problem(("odometer", key), f'is missing, and kind = "{odometer.kind}" needs it. Add it.')
    allowed = {"kind", *needed, *["pin_b"] * (odometer.kind == "encoder")}
    for key in sorted(odometer.model_fields_set - allowed):
        yield Problem(("odometer", key), f'has no use with kind = "{odometer.kind}". Remove it.')
    if (odometer.speed_m_per_s or 0) > site.belt.max_speed_m_per_s:
        yield Problem(("odometer", "speed_m_per_s"), "is above belt.max_speed_m_per_s. Correct one of them.")
    finest_mm = odometer.edges_per_pulse * site.belt.max_speed_m_per_s * 1000 / MAX_ENCODER_EDGES_PER_S
    if (odometer.mm_per_pulse or finest_mm) < finest_mm:
        yield Problem(
            ("odometer", "mm_per_pulse"),
            f"gives over {MAX_ENCODER_EDGES_PER_S} edges a second, and some would be lost. "
            f"Use an encoder with at least {finest_mm:g} mm per pulse.",
        )


def _outlets(site: Site) -> Iterator[Problem]:
    for index, bank in enumerate(site.banks):
        if bank.name in (*site.outlets[:index], site.sorting.rest_outlet):
            yield Problem(("bank", index, "name"), f"another outlet is named {bank.name!r}. Rename one.")
    for key, name in (("unknown_to", site.sorting.unknown_to), ("tangled_to", site.sorting.tangled_to)):
        if name is not None and name not in site.outlets:
            yield Problem(
                ("sorting", key), f"no outlet is named {name!r}. Use one of {', '.join(site.outlets)}."
            )
    for (_, earlier), (index, later) in combinations(enumerate(site.banks), 2):
        for grade in sorted(set(earlier.eject or []) & set(later.eject or [])):
            yield Problem(("bank", index, "eject"), f"bank {earlier.name!r} ejects {grade!r} too. Keep one.")


def _pins(site: Site) -> Iterator[Problem]:
    outputs: list[tuple[Key, int]] = [
        (("bank", index, "pins"), pin) for index, bank in enumerate(site.banks) for pin in bank.pins or []
    ]
    users = {0: "the board's ID memory", 1: "the board's ID memory"}
    if site.shift_registers:
        outputs.append((("shift_registers", "enable_pin"), site.shift_registers.enable_pin))
        users |= dict.fromkeys(_SPI_PINS, "SPI, for the shift registers")
    outputs += _pins_of(site, "safety", "warning_pin", "heartbeat_pin", "sorting_pin")
    others = [
        *_pins_of(site, "odometer", "pin_a", "pin_b", "running_pin"),
        *_pins_of(site, "safety", "interlock_pin", "air_pressure_pin", "arm_button_pin", "led_pin"),
    ]
    taken = {*users, *(pin for _, pin in others + outputs)}
    free = ", ".join(str(pin) for pin in _LOW_AT_BOOT if pin not in taken)
    remedy = f"Use a free pin: {free}." if free else "No safe pin is free: use shift registers."
    for key, pin in others + outputs:
        if (key, pin) in outputs and pin not in _LOW_AT_BOOT:
            harm = "switch it on" if key[0] == "safety" else "open a valve"
            yield Problem(key, f"GPIO {pin} is high at boot, which would {harm}. {remedy}")
        elif pin in users:
            clash = "listed twice" if users[pin] == key_name(key) else f"already used by {users[pin]}"
            yield Problem(key, f"GPIO {pin} is {clash}. {remedy}")
        users.setdefault(pin, key_name(key))


def _pins_of(site: Site, section: str, *keys: str) -> list[tuple[Key, int]]:
    pins = getattr(site, section).model_dump()
    return [((section, key), pins[key]) for key in keys if pins[key] is not None]


def _registers(site: Site) -> Iterator[Problem]:
    taken: set[int] = set()
    for index, bank in enumerate(site.banks):
        if (first := bank.first_register_output) is None:
            continue
        key, outputs = ("bank", index, "first_register_output"), range(first, first + len(bank.positions_mm))
        if site.shift_registers is None:
            yield Problem(key, "needs shift registers. Add a [shift_registers] section.")
        elif outputs.stop > 8 * site.shift_registers.count:
            yield Problem(key, f"runs past the chain's end. Set its count to {math.ceil(outputs.stop / 8)}.")
        elif taken.intersection(outputs):
            yield Problem(key, f"shares register outputs with another bank. Start at {max(taken) + 1}.")
        taken.update(outputs)


def _bank(site: Site, bank: Bank) -> Iterator[tuple[Key, str]]:
    row = [value is not None for value in (bank.first_nozzle_mm, bank.nozzle_pitch_mm, bank.nozzle_count)]
    positions_mm = bank.positions_mm
    if any(row) if bank.nozzles_mm else not all(row):
        yield (
            (),
            "needs either nozzles_mm, or first_nozzle_mm, nozzle_pitch_mm and nozzle_count. Give one form.",
        )
    elif (
        min(positions_mm) < 0
        or max(positions_mm) > site.belt.width_mm
        or len(set(positions_mm)) < len(positions_mm)
    ):
        yield (
            ("nozzles_mm" if bank.nozzles_mm else "nozzle_count",),
            f"puts a nozzle off the belt or on another. Spread them from 0 to {site.belt.width_mm:g} mm.",
        )
    if (bank.pins is None) == (bank.first_register_output is None):
        yield (), "needs either pins or first_register_output. Give one."
    elif bank.pins is not None and len(bank.pins) != len(positions_mm):
        yield ("pins",), f"lists {len(bank.pins)} pins for {len(positions_mm)} nozzles. Give one for each."
    if (bank.eject is None) == (bank.eject_all_but is None):
        yield (), "needs either eject or eject_all_but. Give one."
    if (short_mm := _MIN_SEEN_MM - site.decide_after_mm(bank)) > 0:
        yield (
            ("distance_mm",),
            f"the valves are too close for {site.belt.max_speed_m_per_s:g} m/s. Move them to at least "
            f"{math.ceil(bank.distance_mm + short_mm)} mm from the middle of the view, or slow the belt.",
        )


def key_name(key: Key) -> str:
    """Such as bank[2].pins, counting from 1."""
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")
