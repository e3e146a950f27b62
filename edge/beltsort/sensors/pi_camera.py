"""A Raspberry Pi camera through picamera2, with exposure, gain and white balance locked."""

import gc

from beltsort.sensors.frames import FIRST_FRAME_TIMEOUT_S, FRAME_TIMEOUT_S, CameraError, Frame
from beltsort.site import schema

_BLUE_GREEN_RED = "RGB888"
"""libcamera's format names read backwards."""


class PiCamera:
    def __init__(self, settings: schema.Camera) -> None:
        try:
            from picamera2 import Picamera2
        except (ImportError, ValueError) as error:
            raise CameraError(
                f"camera: picamera2 does not load ({error}). Install python3-picamera2 with apt, "
                "and make the environment with --system-site-packages."
            ) from None
        # The service may try every few seconds for days. picamera2 leaks a file each time that it finds
        # no camera, and a closed camera keeps three until the collector runs.
        gc.collect()
        try:
            if settings.number >= (count := len(Picamera2.global_camera_info())):
                raise IndexError(f"libcamera finds {count}")
            self._camera = Picamera2(settings.number)
        except (RuntimeError, IndexError, OSError) as error:
            raise CameraError(
                f"camera: Pi camera {settings.number} is missing or busy ({error}). "
                "Power off, check the ribbon cable, and try rpicam-hello --list-cameras."
            ) from None
        self._timeout_s = FIRST_FRAME_TIMEOUT_S
        try:
            self._start(settings)
        except (RuntimeError, OSError) as error:
            self.close()
            raise CameraError(
                f"camera: {error}. Choose a mode that rpicam-hello --list-cameras shows."
            ) from None

    def _start(self, settings: schema.Camera) -> None:
        size = (settings.width_px, settings.height_px)
        frame_us = round(1e6 / settings.fps)
        controls: dict[str, object] = {
            "ExposureTime": settings.exposure_us,
            "AnalogueGain": settings.gain,
            "ColourGains": (settings.red_gain, settings.blue_gain),
            "FrameDurationLimits": (frame_us, frame_us),
        }
        if "AfMode" in self._camera.camera_controls:
            controls["AfMode"] = 0  # manual, so that the lens does not hunt after passing items
        self._camera.configure(
            self._camera.create_video_configuration(
                main={"size": size, "format": _BLUE_GREEN_RED},
                sensor={"output_size": size},
                controls=controls,
            )
        )
        # configure() changes what it cannot deliver without saying so.
        stream = self._camera.camera_config["main"]
        if (tuple(stream["size"]), stream["format"]) != (size, _BLUE_GREEN_RED):
            raise RuntimeError(
                f"asked for {size} in {_BLUE_GREEN_RED}, and got {stream['size']} in {stream['format']}"
            )
        self._camera.start()

    def read(self) -> Frame:
        try:
            request = self._camera.capture_request(wait=self._timeout_s)
        except TimeoutError:
            raise CameraError(
                f"camera: no frame for {self._timeout_s:g} s. Power off and check the ribbon cable."
            ) from None
        self._timeout_s = FRAME_TIMEOUT_S
        try:
            metadata = request.get_metadata()
            # The stamp marks the end of the exposure.
            return Frame(
                request.make_array("main"), metadata["SensorTimestamp"] - 500 * metadata["ExposureTime"]
            )
        finally:
            request.release()

    def close(self) -> None:
        # A capture that timed out stays queued, and stop() would wait behind it for ever.
        self._camera.cancel_all_and_flush()
        self._camera.stop()
        self._camera.close()
