"""Video files, read as fast as they decode or paced like a camera."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import cv2

from beltsort.errors import UserError
from beltsort.sensors.frames import Frame

_GIF_TRAILER = b";"
_LENGTH_TOLERANCE_S = 0.3


class CutOffVideoError(UserError):
    """Raised after the last whole frame, so that what came before it is not lost."""


def read_video(path: Path, min_gap_ns: int = 0) -> Iterator[Frame]:
    """The frames, upright, timed from the start of the file. Those closer than the gap are skipped."""
    with path.open("rb") as file:
        if not (start := file.read(3)):
            raise UserError(f"{path}: the file is empty. Copy it again.")
        file.seek(-1, os.SEEK_END)
        lacks_trailer = start == b"GIF" and file.read() not in (_GIF_TRAILER, b"\0")
    # An absolute path keeps FFmpeg from reading a name with a colon as a network address.
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    try:
        period_s = 1 / rate if (rate := capture.get(cv2.CAP_PROP_FPS)) > 0 else 1 / 30
        stated_frames = capture.get(cv2.CAP_PROP_FRAME_COUNT)
        count, time_s, wanted_ns = 0, -period_s, 0
        while capture.grab():
            stamp_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            time_s = stamp_s if stamp_s > time_s else time_s + period_s
            count += 1
            if (time_ns := round(time_s * 1e9)) >= wanted_ns and (result := capture.retrieve())[0]:
                wanted_ns = time_ns + min_gap_ns
                yield Frame(result[1], time_ns)
    finally:
        capture.release()
    if count == 0:
        raise UserError(
            f"{path}: is not a video, or is cut off before its first frame or its index. "
            "Copy it again, or convert it to MP4."
        )
    # Containers only estimate their frame count, so the time must fall short too.
    missing_s = stated_frames * period_s - max(time_s + period_s, count * period_s)
    if lacks_trailer or missing_s > _LENGTH_TOLERANCE_S:
        raise CutOffVideoError(
            f"{path}: the video is cut off or damaged after {time_s:.1f} s ({count} frames). Copy it again."
        )


def _repeated(path: Path) -> Iterator[Frame]:
    start_ns = 0
    while True:
        count, last_ns = 0, 0
        for frame in read_video(path):
            count, last_ns = count + 1, frame.time_ns
            yield Frame(frame.picture, start_ns + last_ns)
        start_ns += last_ns * count // (count - 1) if count > 1 else 40_000_000


class VideoCamera:
    """Plays a file in real time, to try a site file without a belt."""

    def __init__(self, path: Path, repeat: bool = False) -> None:
        self._frames = _repeated(path) if repeat else read_video(path)
        self._start_ns: int | None = None

    def read(self) -> Frame | None:
        if (frame := next(self._frames, None)) is None:
            return None
        if self._start_ns is None:
            self._start_ns = time.monotonic_ns() - frame.time_ns
        time_ns = self._start_ns + frame.time_ns
        time.sleep(max(time_ns - time.monotonic_ns(), 0) / 1e9)
        return Frame(frame.picture, time_ns)

    def close(self) -> None:
        self._frames = iter(())
