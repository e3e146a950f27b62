"""A USB camera through OpenCV and Video4Linux."""

import logging
import queue
import threading
import time

import cv2

from beltsort.sensors.frames import FIRST_FRAME_TIMEOUT_S, FRAME_TIMEOUT_S, CameraError, Frame
from beltsort.site import schema

_MANUAL_EXPOSURE = 1
_log = logging.getLogger(__name__)


class UsbCamera:
    """Reads in a thread, because OpenCV waits ten seconds for a camera that has hung."""

    def __init__(self, settings: schema.Camera) -> None:
        self._name = f"/dev/video{settings.number}"
        self._latency_ns = round(settings.latency_ms * 1e6)
        self._capture = cv2.VideoCapture(settings.number, cv2.CAP_V4L2)
        if not self._capture.isOpened():
            raise CameraError(f"camera: {self._name} does not open. Check the plug and camera.number.")
        self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, settings.width_px)
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.height_px)
        self._capture.set(cv2.CAP_PROP_FPS, settings.fps)
        self._capture.set(cv2.CAP_PROP_AUTOFOCUS, 0)
        locks = [
            self._capture.set(cv2.CAP_PROP_AUTO_EXPOSURE, _MANUAL_EXPOSURE),
            self._capture.set(cv2.CAP_PROP_EXPOSURE, max(round(settings.exposure_us / 100), 1)),
            self._capture.set(cv2.CAP_PROP_AUTO_WB, 0),
        ]
        if not all(locks):
            _log.warning("%s cannot lock its exposure or white balance, so colours may drift.", self._name)
        self._frames: queue.Queue[Frame | None] = queue.Queue(maxsize=2)
        self._closing = threading.Event()
        self._timeout_s = FIRST_FRAME_TIMEOUT_S
        threading.Thread(target=self._capture_frames, daemon=True).start()

    def read(self) -> Frame:
        try:
            frame = self._frames.get(timeout=self._timeout_s)
        except queue.Empty:
            frame = None
        if frame is None:
            raise CameraError(f"camera: {self._name} stopped delivering frames. Check its cable and power.")
        self._timeout_s = FRAME_TIMEOUT_S
        return frame

    def close(self) -> None:
        self._closing.set()

    def _capture_frames(self) -> None:
        while not self._closing.is_set() and (result := self._capture.read())[0]:
            now_ns, stamp_ns = time.monotonic_ns(), round(self._capture.get(cv2.CAP_PROP_POS_MSEC) * 1e6)
            # Most drivers stamp a frame on the monotonic clock. For the others, use the stated latency.
            time_ns = stamp_ns if 0 <= now_ns - stamp_ns < 1e9 else now_ns - self._latency_ns
            if not self._frames.full():
                self._frames.put(Frame(result[1], time_ns))
        self._capture.release()
        if not self._frames.full():
            self._frames.put(None)
