"""The belt in a video file, cut out and held still."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from beltsort.errors import UserError
from beltsort.scan.heights import HeightScanner
from beltsort.scan.steady import Steadier
from beltsort.scan.view import BeltView
from beltsort.sensors.depth import DepthRecording
from beltsort.sensors.frames import Frame
from beltsort.sensors.video import read_video
from beltsort.site.geometry import MIN_VIEW_PX, Box, fits_in


@dataclass(frozen=True)
class Clip:
    path: Path
    box: Box | None = None
    """None if the whole picture is belt."""
    depth: Path | None = None
    """A depth recording that shows the same view, at any resolution."""

    def heights(self, view: BeltView, history_mm: float) -> HeightScanner | None:
        if self.depth is None:
            return None
        recording = DepthRecording(self.depth)
        height, width = next(read_video(self.path)).picture.shape[:2]
        scale = recording.width_px / width
        if abs(recording.height_px - height * scale) > 2:
            raise UserError(
                f"{self.depth}: has other proportions than the video. Record depth aligned to colour."
            )
        x, y, columns, rows = (int(side * scale) for side in self._checked_box(width, height))
        own_view = replace(view, box=(x, y, columns, rows), camera_mm_per_px=view.camera_mm_per_px / scale)
        return HeightScanner(recording, own_view, view.width_px, 0, history_mm)

    def frames(self, min_gap_ns: int = 0) -> Iterator[Frame]:
        steadier = None
        for frame in read_video(self.path, min_gap_ns):
            steadier = steadier or Steadier(self._checked_box(*frame.picture.shape[1::-1]))
            yield Frame(steadier.belt(frame.picture), frame.time_ns)

    def _checked_box(self, width: int, height: int) -> Box:
        if not fits_in(box := self.box or (0, 0, width, height), width, height):
            raise UserError(
                f"{self.path}: the belt box {','.join(map(str, box))} must lie inside the {width}x{height} "
                f"picture and be at least {MIN_VIEW_PX} px each way. Correct --belt X,Y,W,H."
            )
        return box
