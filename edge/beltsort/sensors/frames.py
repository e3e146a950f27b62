"""What every camera delivers."""

from dataclasses import dataclass
from typing import Protocol

from beltsort.arrays import Picture
from beltsort.errors import UserError

FRAME_TIMEOUT_S = 0.5
FIRST_FRAME_TIMEOUT_S = 5.0


@dataclass(frozen=True)
class Frame:
    picture: Picture
    time_ns: int
    """The middle of the exposure, on the monotonic clock."""


class CameraError(UserError):
    """The camera is missing, or stopped delivering frames."""


class Camera(Protocol):
    def read(self) -> Frame | None:
        """The next frame, which the caller may keep. None after the last frame of a file."""

    def close(self) -> None: ...
