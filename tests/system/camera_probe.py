"""Runs in the guest: PiCamera over real picamera2 and libcamera's virtual camera. Prints what happened."""

import json
import os
import sys
import time
from types import SimpleNamespace
from unittest.mock import MagicMock

sys.modules["kms"] = MagicMock()  # only for previews on a screen

import picamera2  # noqa: E402
from picamera2.allocators import LibcameraAllocator  # noqa: E402

from beltsort.sensors import pi_camera  # noqa: E402
from beltsort.sensors.frames import CameraError  # noqa: E402
from beltsort.site.load import EXAMPLE_SITE, load_site  # noqa: E402

SETTINGS = load_site(EXAMPLE_SITE).site.camera


class Virtual(picamera2.Picamera2):
    """The virtual camera has no raw stream, and cannot fill buffers that it did not make."""

    def __init__(self, number):
        super().__init__(number)
        self.allocator = LibcameraAllocator(self.camera)

    def _get_raw_modes(self):
        return [{"format": "SRGGB10", "size": (640, 480)}]


class WithoutExposure(Virtual):
    """Nor has it any exposure or gain, to set or to report."""

    kept = None
    """If a list, requests go into it and not back to the camera."""

    def create_video_configuration(self, **options):
        config = super().create_video_configuration(**options)
        config["controls"] = {
            key: value for key, value in config["controls"].items() if key in self.camera_controls
        }
        return config

    def capture_request(self, **options):
        request = super().capture_request(**options)
        metadata = request.get_metadata() | {"ExposureTime": SETTINGS.exposure_us}
        release = request.release if self.kept is None else lambda: self.kept.append(request)
        return SimpleNamespace(get_metadata=lambda: metadata, make_array=request.make_array, release=release)


def error_of(action, *arguments):
    try:
        action(*arguments)
    except CameraError as error:
        return str(error)
    return None


def starve(camera):
    """With its buffers never given back, the camera goes as silent as an unplugged one."""
    kept = camera._camera.kept = []
    error = error_of(lambda: [camera.read() for _ in range(50)])
    for request in kept:
        request.release()
    return error


def stream(frame_count):
    started_ns = time.monotonic_ns()
    camera = pi_camera.PiCamera(SETTINGS)
    frames = [camera.read() for _ in range(frame_count)]
    seen = {
        "times_ns": [started_ns, *(frame.time_ns for frame in frames), time.monotonic_ns()],
        "shapes": sorted({frame.picture.shape for frame in frames}),
        "levels": len(set(frames[-1].picture.flat)),
        "starved": starve(camera),
    }
    camera.close()
    return seen


def main():
    seen = {}
    picamera2.Picamera2 = Virtual
    seen["no_controls"] = error_of(pi_camera.PiCamera, SETTINGS)
    picamera2.Picamera2 = WithoutExposure
    seen["other_format"] = error_of(pi_camera.PiCamera, SETTINGS)
    pi_camera._BLUE_GREEN_RED = "NV12"  # the only format that it has
    pi_camera.FRAME_TIMEOUT_S = 2
    seen["streams"] = []
    seen["open_files"] = []
    for _ in range(2):
        seen["missing"] = error_of(pi_camera.PiCamera, SETTINGS.model_copy(update={"number": 7}))
        seen["streams"].append(stream(20))
        seen["open_files"].append(len(os.listdir("/proc/self/fd")))  # noqa: PTH208
    print(json.dumps(seen))


if __name__ == "__main__":
    main()
