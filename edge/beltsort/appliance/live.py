"""The last stretch of belt with its items and shots, for the console."""

import base64
from collections import deque
from collections.abc import Callable

import cv2

from beltsort.arrays import Picture
from beltsort.loop.lookout import Lookout
from beltsort.loop.sorter import Decision
from beltsort.site.schema import Site
from beltsort.valves.messages import Shot

LENGTH_MM = 1200
_MOST_PX = 640


def jpeg_of(picture: Picture) -> str:
    return base64.b64encode(
        cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
    ).decode()


class Live:
    def __init__(self, site: Site) -> None:
        self._nozzles = [(mm, bank.distance_mm) for bank in site.banks for mm in bank.positions_mm]
        self.decisions: deque[tuple[int, Decision]] = deque(maxlen=60)
        """Each with the number that its shots carry."""
        self.shots: deque[Shot] = deque(maxlen=600)

    def capture(self, lookout: Lookout) -> Callable[[], dict[str, object]]:
        """Only copies. The function that it gives does the rest, off the loop's thread."""
        mm_per_px = lookout.view.mm_per_px
        first_row, picture = lookout.recent(round(LENGTH_MM / mm_per_px))
        top_mm, decisions, shots = first_row * mm_per_px, list(self.decisions), list(self.shots)

        def describe(number: int, decision: Decision) -> dict[str, object]:
            footprint = decision.footprint
            own = [(shot, *self._nozzles[shot.nozzle]) for shot in shots if shot.item_id == number]
            return {
                "item": decision.item_id,
                "grade": decision.verdict.grade,
                "confidence": decision.verdict.confidence,
                "outlet": decision.outlet,
                "action": decision.action,
                "top_mm": footprint.lead_mm - top_mm,
                **{name: getattr(footprint, name) for name in ("left_mm", "length_mm", "width_mm")},
                "shots": [
                    {
                        "across_mm": across_mm,
                        "top_mm": shot.start_mm - distance_mm - top_mm,
                        "length_mm": shot.end_mm - shot.start_mm,
                    }
                    for shot, across_mm, distance_mm in own
                ],
            }

        def finish() -> dict[str, object]:
            rows, columns = picture.shape[:2]
            scale = min(_MOST_PX / columns, 1)
            return {
                "jpeg": jpeg_of(cv2.resize(picture, None, fx=scale, fy=scale)),
                "width_mm": columns * mm_per_px,
                "length_mm": rows * mm_per_px,
                "items": [describe(*each) for each in decisions if each[1].footprint.tail_mm > top_mm],
            }

        return finish
