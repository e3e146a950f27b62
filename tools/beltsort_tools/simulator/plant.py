"""A simulated line to set a box up on. The box gets frames, edges and switches, and none of the truth."""

import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from typing import Any

import cv2
import numpy as np

from beltsort.appliance.appliance import Parts
from beltsort.appliance.burst import SHEET_MM
from beltsort.arrays import Picture
from beltsort.box.folder import Box
from beltsort.files.records import read_record, write_record
from beltsort.loop.lookout import site_view
from beltsort.odometer.base import Odometer
from beltsort.odometer.encoder import EncoderOdometer
from beltsort.odometer.fixed import FixedSpeedOdometer
from beltsort.odometer.picture import PictureOdometer
from beltsort.sensors.frames import Frame
from beltsort.site.load import SiteFile
from beltsort.site.schema import Site
from beltsort.valves.mock_pins import TappedFactory
from beltsort.valves.settings import valve_settings
from beltsort_tools.commission.chart import draw_chart
from beltsort_tools.simulator.attendant import ORDER, VIEW
from beltsort_tools.simulator.camera import SimulatedCamera
from beltsort_tools.simulator.drawing import draw_item
from beltsort_tools.simulator.drive import Drive, Knot
from beltsort_tools.simulator.jets import JET_DEPTH_MM, Jets, Mounting, Puff
from beltsort_tools.simulator.mounted_camera import Mount, MountedCamera
from beltsort_tools.simulator.sprites import Sprite
from beltsort_tools.simulator.stage import Stage
from beltsort_tools.simulator.stream import Placed

GRADES = ("cardboard", "metal", "paper/white")
_PLACES = {"left": 0.0, "middle": 0.5, "right": 1.0}
_STILL = ("stopped", "white still", "chart still")
SCENES = (
    "mixed", "mixed, with plastic", *(f"pile of {grade}" for grade in (*GRADES, "plastic")), "empty", *_STILL,
    *(f"{sheet} riding {place}" for sheet in ("chart", "white") for place in _PLACES), "chart dusted",
)  # fmt: skip
_RAIL_MM, _SCENE_MM, _PITCH_MM = 70, 660, 25
_ITEM_GAP_MM, _SHEET_GAP_MM = 45, 1100
_SETTLING_S = 0.4
_LATENCY_S = 0.012
_READING_ERROR_MM = 0.7


@dataclass(frozen=True)
class Truth:
    width_mm: int = 400
    speed_mm_per_s: float = 1460
    mm_per_pulse: float = 8.31
    distances_mm: tuple[float, ...] = (712, 1093)
    lags_ms: tuple[tuple[float, float], ...] = ((11.5, 7.0), (16.0, 10.5))
    mount: Mount = field(default_factory=Mount)
    crossed: tuple[int, int] | None = None
    """Two valves whose hoses are swapped."""

    @property
    def plan(self) -> dict[str, object]:
        """What the drawings and the name plates say."""
        banks = ", ".join(f"{round(each, -2):.0f}" for each in self.distances_mm)
        return {
            "width": self.width_mm,
            "speed": round(self.speed_mm_per_s / 1000, 1),
            "banks": banks,
            "pulse": round(self.mm_per_pulse),
        }

    def site(self, exposure_us: int = 500) -> Site:
        """The line as it is, under an ideal camera."""
        camera = {
            "kind": "pi",
            "width_px": self.width_mm + 2 * _RAIL_MM,
            "height_px": _SCENE_MM,
            "direction": "up",
        }
        nozzles = {
            "first_nozzle_mm": _PITCH_MM / 2,
            "nozzle_pitch_mm": _PITCH_MM,
            "nozzle_count": self.width_mm // _PITCH_MM,
        }
        return Site.model_validate(
            {
                "camera": camera
                | {"exposure_us": exposure_us, "belt_box_px": [_RAIL_MM, 0, self.width_mm, _SCENE_MM]},
                "belt": {"width_mm": self.width_mm, "max_speed_m_per_s": 5},
                "odometer": {"kind": "picture"},
                "bank": [
                    {
                        "name": "bank",
                        "distance_mm": mm,
                        **nozzles,
                        "open_lag_ms": lags[0],
                        "close_lag_ms": lags[1],
                    }
                    for mm, lags in zip(self.distances_mm, self.lags_ms, strict=True)
                ],
            }
        )


@cache
def _sheet(kind: str) -> Sprite:
    printed = (
        cv2.resize(draw_chart(4), SHEET_MM, interpolation=cv2.INTER_AREA)
        if kind == "chart"
        else np.full(SHEET_MM[::-1], 255, np.uint8)
    )
    return Sprite(
        "sheet",
        cv2.cvtColor((25 + 0.82 * printed).astype(np.uint8), cv2.COLOR_GRAY2BGR),
        np.ones_like(printed),
        1e6,
    )


class Plant:
    def __init__(self, box: Box, truth: Truth, seed: int, scene: str = "empty") -> None:
        self._box, self._truth = box, truth
        self._random = np.random.default_rng(seed)
        self._scene, self._since_s = scene, 0.0
        self._drive = Drive(self._knots())
        self._jets = Jets(truth.site(), self._drive, Mounting(), self._random)
        self._stage = Stage(TappedFactory(self._on_write, self._is_closed), self._drive.travel_mm)
        self._on_belt: deque[Placed] = deque()
        self._free_from_mm = 0
        self._seen: dict[str, Any] = {"puff": None, "mark": {}}
        self._picture: Picture | None = None
        self._last_puff: Puff | None = None
        self._real_origin_s: float | None = None
        self.in_real_time = False
        self.landed: Counter[tuple[str, int]] = Counter()
        """By true grade and outlet."""
        (box.run / ORDER).unlink(missing_ok=True)
        self._tell()

    def parts(self, site_file: SiteFile, _: ExitStack) -> Parts:
        site, truth = site_file.site, self._truth
        self._site, self._stage.settings, self._stage.wheel = site, valve_settings(site), None
        self._picture = None
        self._painter = SimulatedCamera(truth.site(site.camera.exposure_us), np.random.default_rng(0))
        self._camera = MountedCamera(truth.mount, site.camera, (truth.width_mm + 2 * _RAIL_MM, _SCENE_MM))
        return Parts(
            lambda _: (self, None), self._odometer(site), self._stage, self._stage, on_mock_pins=True
        )

    def read(self) -> Frame:
        stage, camera = self._stage, self._site.camera
        stage.sleep(1 / camera.fps - _LATENCY_S)
        exposed_ns, now_s = stage.time_ns, stage.time_ns / 1e9
        if (order := read_record(self._box.run / ORDER)) and order["scene"] != self._scene:
            self._scene, self._since_s, self._seen = order["scene"], now_s, {"puff": None, "mark": {}}
            self._on_belt = deque(
                each for each in self._on_belt if each.sprite.grade != "sheet" and self._scene not in _STILL
            )
        self._feed(travel_mm := self._drive.travel_mm(now_s), now_s)
        # Nobody looks at a bare belt that stands, and drawing it would be most of the hose step's time.
        is_idle = self._scene == "stopped" and now_s - self._since_s > _SETTLING_S and stage.wheel
        if self._picture is None or not is_idle:
            scene = self._painter.expose(now_s, travel_mm, self._drive.speed_mm_per_s(now_s), self._on_belt)
            self._picture = self._camera.expose(scene)
        stage.sleep(_LATENCY_S)
        self._watch_the_air(now_s)
        self._tell()
        self._keep_pace(now_s)
        return Frame(self._picture, exposed_ns)

    def close(self) -> None:
        """The belt runs on while the sorter restarts."""

    def _knots(self) -> Iterator[Knot]:
        for step in count():
            yield step / 10, 0 if self._scene in _STILL else self._truth.speed_mm_per_s

    def _odometer(self, site: Site) -> Odometer:
        if site.odometer.mm_per_pulse:
            edges = site.odometer.edges_per_pulse
            self._stage.wheel = (
                EncoderOdometer(site.odometer.mm_per_pulse / edges),
                self._truth.mm_per_pulse / edges,
            )
            return self._stage.wheel[0]
        if site.odometer.speed_m_per_s:
            return FixedSpeedOdometer(1000 * site.odometer.speed_m_per_s, lambda: self._scene not in _STILL)
        return PictureOdometer(site_view(site))

    def _feed(self, travel_mm: float, now_s: float) -> None:
        scene, width_mm = self._scene, self._truth.width_mm
        while self._on_belt and travel_mm - self._on_belt[0].lead_mm > max(self._truth.distances_mm) + 500:
            item = self._on_belt.popleft()
            if item.sprite.grade != "sheet":
                self.landed[item.sprite.grade, self._jets.outlet_of(item, now_s)] += 1
            self._jets.forget_before(self._drive.time_at(item.lead_mm, now_s))
        lead_mm, (kind, *rest) = round(travel_mm) + _SCENE_MM // 2 + 20, scene.split()
        if scene in _STILL[1:]:
            self._on_belt = deque(
                [Placed(_sheet(kind), round(travel_mm) - 110, (width_mm - SHEET_MM[0]) // 2)]
            )
        elif kind in ("chart", "white") and lead_mm >= self._free_from_mm:
            # A sheet comes by again and again, as if it were taped to the belt.
            self._on_belt.append(
                Placed(_sheet(kind), lead_mm, round((width_mm - SHEET_MM[0]) * _PLACES.get(rest[-1], 0.5)))
            )
            self._free_from_mm = lead_mm + _SHEET_GAP_MM
        elif scene.startswith(("mixed", "pile")) and lead_mm >= self._free_from_mm:
            grades = rest[-1:] if kind == "pile" else [*GRADES, *rest[-1:]]
            sprite = draw_item(self._random, grades[self._random.integers(len(grades))]).turned(
                self._random.uniform(0, 360)
            )
            self._on_belt.append(
                Placed(sprite, lead_mm, int(self._random.integers(8, width_mm - 8 - sprite.mask.shape[1])))
            )
            self._free_from_mm = lead_mm + len(sprite.mask) + _ITEM_GAP_MM

    def _on_write(self, name: str, value: str) -> None:
        if name == "SPI":
            first, second = self._truth.crossed or (0, 0)
            hoses, nozzles = (
                {first: second, second: first},
                len(self._truth.distances_mm) * (self._truth.width_mm // _PITCH_MM),
            )
            blowing = frozenset(
                hoses.get(valve, valve) for valve in range(nozzles) if int(value, 16) >> valve & 1
            )
            self._jets.switch(self._stage.time_ns / 1e9, blowing)

    def _is_closed(self, name: str) -> bool:
        return name != f"GPIO{self._site.safety.arm_button_pin}"

    def _watch_the_air(self, now_s: float) -> None:
        if (
            not self._jets.puffs
            or (puff := self._jets.puffs[-1]) is self._last_puff
            or self._scene.startswith(("mixed", "pile"))
        ):
            return
        self._seen["puff"] = puff.bank + 1, int(puff.across_mm // _PITCH_MM) + 1
        if puff.end_s > now_s:
            return
        self._last_puff, distance_mm = puff, self._truth.distances_mm[puff.bank]
        for sheet in self._on_belt:
            start_mm, end_mm = (
                sheet.corner_mm(self._drive.travel_mm(s))[0] - distance_mm for s in (puff.start_s, puff.end_s)
            )
            if self._scene == "chart dusted" and 0 < start_mm < SHEET_MM[1]:
                exact = {
                    "from": start_mm - JET_DEPTH_MM / 2,
                    "to": end_mm + JET_DEPTH_MM / 2,
                    "wide": JET_DEPTH_MM,
                }
                self._seen["mark"] = {
                    name: round(mm + self._random.normal(0, _READING_ERROR_MM)) for name, mm in exact.items()
                }

    def _tell(self) -> None:
        now_s = self._stage.time_ns / 1e9
        edges_mm = [
            each.corner_mm(self._drive.travel_mm(now_s))[0]
            for each in self._on_belt
            if self._scene == "chart still"
        ]
        view = {
            "scenes": SCENES,
            "scene": self._scene,
            "settled": self._scene if now_s - self._since_s >= _SETTLING_S else "",
            "plan": self._truth.plan,
            "tape_mm": [round(mm - edge_mm) for edge_mm in edges_mm for mm in self._truth.distances_mm],
        }
        write_record(self._box.run / VIEW, view | self._seen, durable=False)

    def _keep_pace(self, now_s: float) -> None:
        """On a busy computer the whole plant slows down, so that no shot comes late on its account."""
        if self.in_real_time:
            ahead_s = (self._real_origin_s or 0) + now_s - time.monotonic()
            time.sleep(max(ahead_s, 0.002))
            self._real_origin_s = time.monotonic() - now_s if ahead_s < 0 else self._real_origin_s
