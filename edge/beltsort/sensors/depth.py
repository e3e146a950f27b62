"""Depth cameras. Their frames hold the distance in millimetres, and 0 where it is missing."""

import time
from collections import deque
from pathlib import Path
from typing import Protocol

from beltsort.errors import UserError
from beltsort.files.pictures import list_pictures, read_levels
from beltsort.sensors.frames import FIRST_FRAME_TIMEOUT_S, FRAME_TIMEOUT_S, CameraError, Frame
from beltsort.site import schema


class DepthCamera(Protocol):
    def poll(self, time_ns: int) -> list[Frame]:
        """The frames that have come by the time of this colour frame. Never waits."""


class DepthRecording:
    """A folder of 16-bit PNGs, each named for its milliseconds since the video's first frame."""

    def __init__(self, folder: Path) -> None:
        paths = list_pictures(folder)
        if not paths or not all(path.stem.isdecimal() for path in paths):
            raise UserError(
                f"{folder}: a depth recording needs 16-bit pictures named for their time in ms: 40.png"
            )
        self._frames = deque(sorted((int(path.stem) * 1_000_000, path) for path in paths))
        self.height_px, self.width_px = read_levels(self._frames[0][1]).shape
        self._start_ns: int | None = None

    def poll(self, time_ns: int) -> list[Frame]:
        self._start_ns = time_ns if self._start_ns is None else self._start_ns
        frames = []
        while self._frames and self._start_ns + self._frames[0][0] <= time_ns:
            offset_ns, path = self._frames.popleft()
            frames.append(Frame(read_levels(path), self._start_ns + offset_ns))
        return frames


class OakCamera:
    """A Luxonis OAK-D through depthai 3, which stamps frames on the host's monotonic clock."""

    def __init__(self, settings: schema.Depth) -> None:
        try:
            import depthai
        except ImportError:
            raise CameraError(
                "depth: depthai is not installed. Install beltsort with its oak extra."
            ) from None
        try:
            self._pipeline = depthai.Pipeline()
            stereo = self._pipeline.create(depthai.node.StereoDepth)
            sockets = depthai.CameraBoardSocket
            for socket, side in ((sockets.CAM_B, stereo.left), (sockets.CAM_C, stereo.right)):
                camera = self._pipeline.create(depthai.node.Camera).build(socket)
                camera.requestOutput((settings.width_px, settings.height_px), fps=settings.fps).link(side)
            stereo.setLeftRightCheck(True)
            stereo.setSubpixel(True)
            self._queue = stereo.depth.createOutputQueue(maxSize=4, blocking=False)
            self._pipeline.start()
        except RuntimeError as error:
            raise CameraError(
                f"depth: the OAK camera does not start ({error}). Check its USB 3 cable."
            ) from None
        self._due_s = time.monotonic() + FIRST_FRAME_TIMEOUT_S

    def poll(self, time_ns: int) -> list[Frame]:
        try:
            messages = self._queue.tryGetAll()
        except Exception:  # an unplugged camera closes the queue, with an error class of its own
            messages = []
        if messages:
            self._due_s = time.monotonic() + FRAME_TIMEOUT_S
        elif time.monotonic() > self._due_s:
            raise CameraError("depth: the OAK camera stopped delivering frames. Check its cable and power.")
        return [Frame(each.getFrame(), round(each.getTimestamp().total_seconds() * 1e9)) for each in messages]

    def close(self) -> None:
        self._pipeline.stop()
