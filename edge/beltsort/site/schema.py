"""Every key of the site file, with its unit, bounds and default."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from beltsort.files.text import folded
from beltsort.grades import normalise_grade
from beltsort.site.geometry import Box, Direction, along_and_across
from beltsort.timing import QUIET_S

SITE_FORMAT = 1
NETWORK_ALLOWANCE_S = 0.03


def _fold(value: Any) -> Any:
    return folded(value) if isinstance(value, str) else value


Folded = BeforeValidator(_fold)
Grade = Annotated[str, AfterValidator(normalise_grade)]
Name = Annotated[str, Field(min_length=1, max_length=60), Folded]
Pin = Annotated[int, Field(ge=0, le=27)]
Positive = Annotated[float, Field(gt=0)]
File = Annotated[Path, Field(strict=False)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Sensor(Section):
    """Something that looks down on the belt."""

    width_px: int = Field(ge=64, le=4608)
    height_px: int = Field(ge=64, le=4608)
    direction: Annotated[Direction, Folded]
    belt_box_px: Annotated[list[int], Field(min_length=4, max_length=4)] | None = None

    @property
    def box(self) -> Box:
        x, y, width, height = self.belt_box_px or (0, 0, self.width_px, self.height_px)
        return x, y, width, height


class Camera(Sensor):
    kind: Annotated[Literal["pi", "usb", "video"], Folded]
    number: int = Field(0, ge=0, le=63)
    file: File | None = None
    repeat: bool = False
    fps: float = Field(60, ge=25, le=240)
    exposure_us: int = Field(500, ge=20, le=20_000)
    gain: float = Field(2, ge=1, le=32)
    red_gain: float = Field(2, gt=0, le=8)
    blue_gain: float = Field(2, gt=0, le=8)
    white_box_px: Annotated[list[int], Field(min_length=4, max_length=4)] | None = None
    latency_ms: float = Field(30, ge=0, le=120)


class Depth(Sensor):
    kind: Annotated[Literal["oak", "recording"], Folded]
    folder: File | None = None
    fps: float = Field(30, ge=5, le=120)
    upstream_mm: float = Field(0, ge=0, le=5000)


class Optics(Section):
    """Measured by `setup`."""

    view_length_mm: float = Field(ge=60, le=5000)
    homography: list[float] = Field(min_length=8, max_length=8)
    distortion: float = Field(ge=-1, le=1)
    flat_field: (
        Annotated[
            list[Annotated[list[float], Field(min_length=8, max_length=8)]], Field(min_length=3, max_length=3)
        ]
        | None
    ) = None


class Belt(Section):
    width_mm: float = Field(ge=100, le=2000)
    max_speed_m_per_s: float = Field(ge=0.05, le=5)
    scan_mm_per_px: float = Field(1, ge=0.25, le=4)
    end_mm: Positive | None = None


class Odometer(Section):
    kind: Annotated[Literal["encoder", "picture", "fixed"], Folded]
    pin_a: Pin | None = None
    pin_b: Pin | None = None
    mm_per_pulse: Annotated[float, Field(gt=0, le=20)] | None = None
    speed_m_per_s: Annotated[float, Field(ge=0.05, le=5)] | None = None
    running_pin: Pin | None = None

    @property
    def edges_per_pulse(self) -> int:
        return 2 if self.pin_b is None else 4


class Sorting(Section):
    rest_outlet: Name = "rest"
    unknown_to: Name | None = None
    tangled_to: Name | None = None
    prefer: Annotated[Literal["purity", "recovery"], Folded] = "purity"
    min_confidence: Annotated[float, Field(ge=0, le=1)] | None = None
    min_item_mm: float = Field(20, ge=5, le=300)
    max_item_mm: float = Field(1500, ge=300, le=5000)


class Air(Section):
    jet_width_mm: float = Field(25, ge=2, le=200)
    ms_per_g: float = Field(10, gt=0, le=1000)
    min_pulse_ms: float = Field(6, ge=0.5, le=200)
    max_on_ms: float = Field(250, ge=1, le=1000)
    rated_million_cycles: float = Field(100, gt=0, le=100_000)
    rest_ms: float = Field(50, ge=5, le=5000)
    max_duty: float = Field(0.5, gt=0, le=0.9)
    max_open: int = Field(24, ge=1, le=512)
    late_mm: float = Field(8, ge=1, le=50)
    long_stop_s: float = Field(2, ge=0.1, le=60)


class ShiftRegisters(Section):
    count: int = Field(ge=1, le=64)
    enable_pin: Pin
    chip_select: int = Field(0, ge=0, le=1)


class Safety(Section):
    interlock_pin: Pin | None = None
    air_pressure_pin: Pin | None = None
    arm_button_pin: Pin | None = None
    warning_pin: Pin | None = None
    heartbeat_pin: Pin | None = None
    sorting_pin: Pin | None = None
    led_pin: Pin | None = None
    warning_s: float = Field(3, ge=1, le=60)


class Storage(Section):
    ledger_mb: float = Field(1000, ge=1, le=1_000_000)
    recordings_mb: float = Field(2000, ge=1, le=1_000_000)


class Bank(Section):
    name: Name
    distance_mm: float = Field(gt=0, le=20_000)
    nozzles_mm: Annotated[list[float], Field(min_length=1, max_length=512)] | None = None
    first_nozzle_mm: float | None = None
    nozzle_pitch_mm: Positive | None = None
    nozzle_count: Annotated[int, Field(ge=1, le=512)] | None = None
    pins: list[Pin] | None = None
    first_register_output: Annotated[int, Field(ge=0)] | None = None
    open_lag_ms: float = Field(ge=0, le=100)
    close_lag_ms: float = Field(ge=0, le=100)
    eject: list[Grade] | None = None
    eject_all_but: list[Grade] | None = None

    @property
    def positions_mm(self) -> list[float]:
        first_mm, pitch_mm = self.first_nozzle_mm or 0, self.nozzle_pitch_mm or 0
        return self.nozzles_mm or [first_mm + pitch_mm * index for index in range(self.nozzle_count or 0)]


class Site(Section):
    format: int = Field(SITE_FORMAT, ge=1)
    bundle: File | None = None
    camera: Camera
    optics: Optics | None = None
    depth: Depth | None = None
    belt: Belt
    odometer: Odometer
    sorting: Sorting = Sorting.model_validate({})
    air: Air = Air.model_validate({})
    shift_registers: ShiftRegisters | None = None
    safety: Safety = Safety.model_validate({})
    storage: Storage = Storage.model_validate({})
    banks: list[Bank] = Field(alias="bank", min_length=1, max_length=64)

    @property
    def outlets(self) -> list[str]:
        """One for each bank, then the one at the belt's end."""
        return [*(bank.name for bank in self.banks), self.sorting.rest_outlet]

    @property
    def routed_grades(self) -> list[str]:
        """The grades that the banks name."""
        return sorted({name for bank in self.banks for name in bank.eject or bank.eject_all_but or []})

    @property
    def nozzles(self) -> list[tuple[str, int]]:
        """The bank of each nozzle, and its number there from 1."""
        return [(bank.name, index + 1) for bank in self.banks for index in range(len(bank.positions_mm))]

    def mm_per_px_of(self, sensor: Sensor) -> float:
        return self.belt.width_mm / along_and_across(sensor.box, sensor.direction)[1]

    def view_length_mm(self, sensor: Sensor) -> float:
        if self.optics and sensor is self.camera:
            return self.optics.view_length_mm
        return along_and_across(sensor.box, sensor.direction)[0] * self.mm_per_px_of(sensor)

    def last_call_mm(self, bank: Bank, speed_mm_per_s: float) -> float:
        """How far past the scan line an item may be when its shot is queued, even if frames are then lost."""
        return bank.distance_mm - speed_mm_per_s * (bank.open_lag_ms / 1000 + QUIET_S)

    def decide_after_mm(self, bank: Bank) -> float:
        """How much of an item can be seen before it must be graded for this bank."""
        speed_mm_per_s = self.belt.max_speed_m_per_s * 1000
        delay_s = self.camera.latency_ms / 1000 + 1 / self.camera.fps + NETWORK_ALLOWANCE_S
        return self.last_call_mm(bank, speed_mm_per_s) - speed_mm_per_s * delay_s
