"""The belt in a video file, cut out and held still."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from beltsort.errors import UserError
from beltsort.scan.steady import Steadier
from beltsort.sensors.frames import Frame
from beltsort.sensors.video import read_video
from beltsort.site.geometry import MIN_VIEW_PX, Box, fits_in


@dataclass(frozen=True)
class Clip:
    path: Path
    box: Box | None = None
    """None if the whole picture is belt."""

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
