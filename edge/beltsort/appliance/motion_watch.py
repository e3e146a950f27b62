"""Holds the odometer against what the camera sees."""

from beltsort.appliance.board import Board
from beltsort.box.faults import Fault
from beltsort.loop.lookout import site_view
from beltsort.motion import STANDSTILL_MM_PER_S, Motion
from beltsort.odometer.picture import PictureOdometer
from beltsort.sensors.frames import Frame
from beltsort.site.schema import Site

_SILENT_AFTER_MM = 500.0
"""More than a hand or a sliding sheet travels through the view."""
_FORGOTTEN_NS = 10_000_000_000


class SeenTravel:
    """Adds up the belt's travel over the frames in which the picture itself shows it."""

    def __init__(self, site: Site) -> None:
        self._odometer = PictureOdometer(site_view(site))
        self._last: Motion | None = None

    def step_mm(self, frame: Frame) -> float | None:
        self._odometer.locate(frame)
        last, now = self._last, self._odometer.motion(frame.time_ns)
        self._last = now
        is_seen = now.measured and abs(now.speed_mm_per_s) >= STANDSTILL_MM_PER_S
        return now.position_mm - last.position_mm if last and last.measured and is_seen else None


class MotionWatch:
    """It only works while the odometer stands, when the loop has nothing else to do."""

    def __init__(self, site: Site, board: Board) -> None:
        self._site, self._board = site, board
        self._seen: SeenTravel | None = None
        self._travel_mm, self._moved_ns = 0.0, 0

    def inspect(self, frame: Frame, belt_stands: bool) -> None:
        if not belt_stands:
            self._seen, self._travel_mm = None, 0.0
            self._board.set(Fault.ODOMETER_SILENT, False)
        elif Fault.ODOMETER_SILENT not in self._board:
            self._seen = self._seen or SeenTravel(self._site)
            if (step_mm := self._seen.step_mm(frame)) is not None:
                self._travel_mm, self._moved_ns = self._travel_mm + step_mm, frame.time_ns
            elif frame.time_ns - self._moved_ns > _FORGOTTEN_NS:
                self._travel_mm = 0.0
            limit_mm = max(_SILENT_AFTER_MM, 2 * self._site.view_length_mm(self._site.camera))
            self._board.set(Fault.ODOMETER_SILENT, self._travel_mm > limit_mm)
