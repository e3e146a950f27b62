"""The cameras, opened again for as long as they fail."""

from collections.abc import Callable
from contextlib import ExitStack, suppress

from beltsort.appliance.board import Board
from beltsort.box.faults import Fault
from beltsort.clock import Clock
from beltsort.sensors.depth import DepthCamera
from beltsort.sensors.frames import Camera, CameraError, Frame
from beltsort.site import schema

Opener = Callable[[ExitStack], tuple[Camera, DepthCamera | None]]
"""Opens the cameras, and leaves their closing on the stack."""

_RETRY_NS = 2_000_000_000
_IDLE_S = 0.02


class Eyes:
    def __init__(self, opener: Opener, settings: schema.Camera, board: Board, clock: Clock) -> None:
        self._opener, self._board, self._clock = opener, board, clock
        self._size = settings.width_px, settings.height_px
        self._parts = ExitStack()
        self._camera: Camera | None = None
        self._depth: DepthCamera | None = None
        self._tried_ns = -_RETRY_NS
        self.has_ended = False
        """A video file is over."""

    def look(self) -> Frame | None:
        """The next frame. Raises CameraError."""
        if self._camera is None:
            self._tried_ns = self._clock.now_ns()
            self._camera, self._depth = self._opener(self._parts)
        frame = self._camera.read()
        self.has_ended = frame is None
        if frame and (size := frame.picture.shape[1::-1]) != self._size:
            raise CameraError(
                f"camera: it delivers {size[0]}x{size[1]}. Set width_px and height_px to match."
            )
        return frame

    def read(self) -> Frame | None:
        """The next frame, or None after a short wait."""
        now_ns = self._clock.now_ns()
        frozen_ns = self._board.faults.get(Fault.CAMERA_FROZEN, ("", now_ns))[1]
        if now_ns - max(frozen_ns, self._tried_ns) >= _RETRY_NS:
            self.close()
        if self._camera is None and now_ns - self._tried_ns < _RETRY_NS:
            self._clock.sleep(_IDLE_S)
            return None
        try:
            frame = self.look()
        except CameraError as error:
            self.lose(error)
            return None
        self._board.set(Fault.CAMERA_LOST, False)
        return frame

    def lose(self, error: CameraError) -> None:
        self._board.set(Fault.CAMERA_LOST, True, str(error))
        self._board.set(Fault.CAMERA_FROZEN, False)
        self._tried_ns = self._clock.now_ns()
        self.close()

    def poll(self, time_ns: int) -> list[Frame]:
        return self._depth.poll(time_ns) if self._depth else []

    def close(self) -> None:
        self._camera = self._depth = None
        with suppress(OSError, RuntimeError):
            self._parts.close()
