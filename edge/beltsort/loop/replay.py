"""The loop on a video file."""

from collections.abc import Iterator

from beltsort.graders.look_queue import LookQueue
from beltsort.graders.verdict import Grader
from beltsort.loop.lookout import ItemSizes, Lookout
from beltsort.loop.sorter import Decision, Sorter
from beltsort.loop.survey import Survey
from beltsort.odometer.picture import PictureOdometer
from beltsort.sensors.video import CutOffVideoError

_LONGEST_ITEM_VIEWS = 8


class Replay:
    def __init__(self, survey: Survey, grader: Grader, min_item_mm: float) -> None:
        self._clip = clip = survey.clip
        view = survey.view
        longest_mm = _LONGEST_ITEM_VIEWS * max(view.length_px, view.width_px) * view.mm_per_px
        sizes = ItemSizes(min_item_mm, longest_mm, decide_after_mm=longest_mm + 10 * view.mm_per_px)
        self._queue = LookQueue(grader)
        odometer, heights = PictureOdometer(view, survey.static), clip.heights(view, longest_mm)
        self.lookout = Lookout(view, odometer, sizes, survey.belt, heights)
        self.sorter = Sorter(self.lookout, self._queue)
        self.time_ns = 0

    def run(self) -> Iterator[list[Decision]]:
        """One step for each frame. If the file is cut off, the error follows the items before the cut."""
        try:
            for frame in self._clip.frames():
                self.time_ns = frame.time_ns
                self.sorter.take(self.lookout.see(frame), self.time_ns)
                self._queue.drain()
                yield self.sorter.act(self.time_ns)
        except CutOffVideoError:
            yield self._finish()
            raise
        yield self._finish()

    def _finish(self) -> list[Decision]:
        self.sorter.take(self.lookout.finish(), self.time_ns)
        return self.sorter.finish(self.time_ns)
