"""Frames in, items out: the odometer, the scan, the belt model and the item finder joined."""

import math
from dataclasses import dataclass

from beltsort.arrays import Array, Picture
from beltsort.cells.features import CELL_PX
from beltsort.graders.subject import Subject
from beltsort.items.belt_model import BeltModel, cell_levels
from beltsort.items.finder import ItemFinder
from beltsort.items.item import Footprint, Sighting, pixel_mask
from beltsort.motion import Motion
from beltsort.odometer.base import Odometer
from beltsort.scan.heights import HeightScanner
from beltsort.scan.optics import Optics
from beltsort.scan.scanner import Scanner, Strip
from beltsort.scan.view import BeltView
from beltsort.sensors.depth import DepthCamera
from beltsort.sensors.frames import Frame
from beltsort.site.schema import Sensor, Site

LEARNING_MM = 2000.0
"""The belt that passes unsorted at the start, while its look is learned."""
_LEARNED_VIEWS = 16


@dataclass(frozen=True)
class ItemSizes:
    min_mm: float
    max_mm: float
    """Anything longer is an endless item."""
    decide_after_mm: float

    @classmethod
    def of(cls, site: Site) -> "ItemSizes":
        decide_after_mm = min(site.sorting.max_item_mm / 2, *map(site.decide_after_mm, site.banks))
        return cls(site.sorting.min_item_mm, site.sorting.max_item_mm, decide_after_mm)


class Lookout:
    def __init__(
        self,
        view: BeltView,
        odometer: Odometer,
        sizes: ItemSizes,
        belt: BeltModel | None = None,
        heights: HeightScanner | None = None,
    ) -> None:
        self.view = view
        self.odometer = odometer
        self._sizes = sizes
        self._heights = heights
        self._scanner = Scanner(view, CELL_PX, math.ceil(sizes.max_mm / view.mm_per_px))
        self._last_id = 0
        self.finder = self._finder_for(belt) if belt else None
        self._views: list[Array] = []
        self._next_view_mm = -math.inf
        self._last: tuple[Frame, float] | None = None
        self.strip: Strip | None = None
        """What the last frame added to the raster."""
        self.strip_heights_mm: Array | None = None
        self.blind_mm = 0.0

    @classmethod
    def for_site(cls, site: Site, odometer: Odometer, depth: DepthCamera | None = None) -> "Lookout":
        sizes, view, heights = ItemSizes.of(site), site_view(site), None
        if site.depth and depth:
            heights = HeightScanner(
                depth, site_view(site, site.depth), view.width_px, site.depth.upstream_mm, sizes.max_mm
            )
        return cls(view, odometer, sizes, heights=heights)

    @property
    def is_learning(self) -> bool:
        return self.finder is None

    @property
    def sees_endless_item(self) -> bool:
        return self.finder is not None and self.finder.sees_endless_item

    @property
    def unfinished(self) -> list[Footprint]:
        return self.finder.unfinished if self.finder else []

    def motion(self, now_ns: int) -> Motion:
        return self.odometer.motion(now_ns)

    def recent(self, rows: int) -> tuple[int, Picture]:
        return self._scanner.recent(rows)

    def relearn(self) -> None:
        """Forget the belt's look, because the lamp, the lens or the camera's place may have changed."""
        self._last_id = self.finder.last_id if self.finder else self._last_id
        self.finder, self._views, self._next_view_mm, self.strip = None, [], -math.inf, None
        self._scanner.restart()

    def see(self, frame: Frame) -> list[Sighting]:
        position_mm = self.odometer.locate(frame)
        if self._heights:
            self._heights.advance(frame.time_ns, self.odometer.motion(frame.time_ns))
        if self.finder is None:
            self._learn(frame, position_mm)
            return []
        self._last = (frame, position_mm)
        return self._find(self.finder, self._scanner.advance(frame, position_mm))

    def finish(self) -> list[Sighting]:
        """The items that are still in view when a recording ends."""
        if self.finder is None or self._last is None:
            return []
        return (
            self._find(self.finder, self._scanner.advance(*self._last, to_the_edge=True))
            + self.finder.flush()
        )

    def subject(self, sighting: Sighting) -> Subject:
        footprint = sighting.footprint
        mask, mm_per_px = pixel_mask(footprint.cells), self.view.mm_per_px
        corner = round(footprint.lead_mm / mm_per_px), round(footprint.left_mm / mm_per_px)
        heights_mm = self._heights.raster.read(*corner, *mask.shape) if self._heights else None
        return Subject(self._scanner.picture(*corner, *mask.shape), mask, mm_per_px, heights_mm)

    def _find(self, finder: ItemFinder, strip: Strip | None) -> list[Sighting]:
        self.strip = strip
        if strip is None:
            return []
        self.blind_mm += strip.blind_rows * self.view.mm_per_px
        rows, columns = strip.picture.shape[:2]
        if self._heights:
            self.strip_heights_mm = self._heights.raster.read(strip.first_row, 0, rows, columns)
        return finder.add(strip, self._sizes.decide_after_mm, self.strip_heights_mm)

    def _learn(self, frame: Frame, position_mm: float) -> None:
        """Only a moving belt is learned, so that an item that lies in view is not taken for belt."""
        if position_mm >= self._next_view_mm:
            self._views.append(cell_levels(self.view.whole(frame.picture)))
            self._next_view_mm = position_mm + LEARNING_MM / (_LEARNED_VIEWS + 4)
        if len(self._views) == _LEARNED_VIEWS:
            self.finder, self._views = self._finder_for(BeltModel(self._views)), []

    def _finder_for(self, belt: BeltModel) -> ItemFinder:
        return ItemFinder(belt, self.view.mm_per_px, self._sizes.min_mm, self._sizes.max_mm, self._last_id)


def site_view(site: Site, sensor: Sensor | None = None) -> BeltView:
    if sensor is None and site.optics:
        optics, mm_per_px = Optics(site), site.mm_per_px_of(site.camera)
        width, length = (round(side / mm_per_px) for side in optics.size_mm)
        return BeltView((0, 0, width, length), "up", mm_per_px, site.belt.scan_mm_per_px, optics)
    sensor = sensor or site.camera
    return BeltView(sensor.box, sensor.direction, site.mm_per_px_of(sensor), site.belt.scan_mm_per_px)
