"""Lessons from a simulated belt, cut out by the sorter's own item finder."""

from collections.abc import Iterator
from functools import partial

from beltsort.graders.subject import Subject
from beltsort.loop.lookout import Lookout
from beltsort_tools.simulator.line import Line
from beltsort_tools.training.lessons import Lesson

_MIN_SHARE_SEEN = 0.8


def lessons_from(line: Line) -> Iterator[Lesson]:
    """Grade and mass come from the truth, as they would from a person with a sorted pile and a scale."""
    lookout = Lookout.for_site(line.site, line.odometer, line.depth)
    for frame in line.frames():
        for sighting in lookout.see(frame):
            if sighting.first and len(items := line.items_under(sighting.footprint)) == 1:
                seen, sprite = lookout.subject(sighting), items[0].sprite
                # A part of an item would be taught with the mass of the whole.
                is_part = seen.area_mm2 < _MIN_SHARE_SEEN * items[0].footprint.area_mm2
                if is_part or (line.depth and seen.relief is None):
                    continue
                load = partial(Subject, seen.picture, seen.mask, seen.mm_per_px, seen.heights_mm)
                yield Lesson(
                    load, sprite.grade, str(sighting.item_id), sprite.mass_g, has_depth=bool(line.depth)
                )
        list(line.departures())
