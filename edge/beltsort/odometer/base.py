"""What the loop asks of an odometer."""

from typing import Protocol

from beltsort.motion import Motion
from beltsort.sensors.frames import Frame


class Odometer(Protocol):
    def locate(self, frame: Frame) -> float:
        """The belt's position in mm during this frame's exposure. Frames come in order."""

    def motion(self, now_ns: int) -> Motion:
        """The newest reading, for the valves."""
