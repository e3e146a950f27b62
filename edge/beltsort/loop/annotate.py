"""A picture of the start of the raster, with each item outlined and named."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from beltsort.arrays import Picture
from beltsort.files.pictures import write_picture
from beltsort.items.item import pixel_mask
from beltsort.loop.lookout import Lookout
from beltsort.loop.sorter import Decision
from beltsort.scan.scanner import Strip

_MARGIN_PX = 60
_LEGEND_PX = 36
_COLOURS = ((255, 190, 80), (60, 170, 255), (130, 225, 110), (220, 130, 230), (90, 230, 235))
_GREY, _AIR, _INK = (205, 205, 205), (60, 40, 255), (24, 24, 24)


@dataclass(frozen=True)
class AirMark:
    start_mm: float
    end_mm: float
    across_mm: float


class Annotation:
    """Shows `length_px` of belt from the first item on, running to the left."""

    def __init__(self, lookout: Lookout, length_px: int = 1700) -> None:
        self._lookout = lookout
        self._mm_per_px = lookout.view.mm_per_px
        self._length_px = length_px
        self._strips: list[Strip] = []
        self._decisions: list[Decision] = []
        self.air: set[AirMark] = set()
        self.end_mm = math.inf

    def add(self, decisions: Sequence[Decision]) -> None:
        """Call after every frame."""
        if decisions and not self._decisions:
            self.end_mm = decisions[0].footprint.lead_mm + (self._length_px - _MARGIN_PX) * self._mm_per_px
        self._decisions += [each for each in decisions if each.footprint.lead_mm < self.end_mm]
        if (strip := self._lookout.strip) and strip.first_row * self._mm_per_px < self.end_mm:
            self._strips.append(strip)
            while not self._decisions and strip.first_row - self._strips[0].first_row > self._length_px:
                del self._strips[0]

    def save(self, path: Path, outlets: Sequence[str] = ()) -> None:
        """Outlines take their colour from the item's outlet, if there are outlets."""
        raster, first_row = self._raster()
        colours = {name: _COLOURS[index % len(_COLOURS)] for index, name in enumerate(outlets[:-1])}
        colours |= dict.fromkeys(outlets[-1:], _GREY)
        labels = []
        for decision in self._decisions:
            footprint, colour = decision.footprint, colours.get(decision.outlet or "", _COLOURS[2])
            left, top = (
                round(footprint.left_mm / self._mm_per_px),
                round(footprint.lead_mm / self._mm_per_px) - first_row,
            )
            mask = pixel_mask(footprint.cells)
            outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            cv2.drawContours(raster, outlines, -1, colour, 2, cv2.LINE_AA, offset=(left, top))
            text = (
                f"{decision.verdict.grade} {decision.verdict.mass_g:.1f} g" + " (tangled)" * decision.tangled
            )
            labels.append(
                ((top + len(mask) // 2, max(raster.shape[1] - left - mask.shape[1] - 11, 10)), text, colour)
            )
        for mark in self.air:
            across = round(mark.across_mm / self._mm_per_px)
            start, end = (round(mm / self._mm_per_px) - first_row for mm in (mark.start_mm, mark.end_mm))
            cv2.line(raster, (across, start), (across, end), _AIR, 4, cv2.LINE_AA)
        turned = cv2.rotate(raster, cv2.ROTATE_90_COUNTERCLOCKWISE)
        image = Image.fromarray(
            cv2.copyMakeBorder(turned, 0, _LEGEND_PX * bool(outlets), 0, 0, cv2.BORDER_CONSTANT, value=_INK)
        )
        draw, font = ImageDraw.Draw(image), ImageFont.load_default(16)
        for place, text, colour in labels:
            place = (max(place[0], round(font.getlength(text) / 2) + 3), place[1])
            draw.text(place, text, colour, font, "mm", stroke_width=3, stroke_fill=_INK)
        x = 12.0
        for text, colour in (
            [("Outlets:", _GREY), *colours.items(), ("Red bars: air", _AIR)] if outlets else []
        ):
            draw.text((x, len(turned) + _LEGEND_PX / 2), text, colour, font, "lm")
            x += font.getlength(text) + 28
        write_picture(path, np.asarray(image))

    def _raster(self) -> tuple[Picture, int]:
        rows = [
            row for strip in self._strips for row in (strip.first_row, strip.first_row + len(strip.picture))
        ] or [0, 1]
        raster = np.zeros((rows[-1] - rows[0], self._lookout.view.width_px, 3), np.uint8)
        for strip in self._strips:
            raster[strip.first_row - rows[0] :][: len(strip.picture)] = strip.picture
        skipped = (
            max(round(self.end_mm / self._mm_per_px) - self._length_px - rows[0], 0) if self._decisions else 0
        )
        return raster[min(skipped, len(raster) - 1) :][: self._length_px], rows[0] + skipped
