"""The camera adapters, against stand-ins that have the libraries' known traps."""

import sys
import threading
import time
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from beltsort.sensors.frames import CameraError
from beltsort.sensors.pi_camera import PiCamera
from beltsort.sensors.usb_camera import UsbCamera
from sites import PICTURE_ODOMETER, site_text


class FakePicamera2:
    delivers = None
    frames = 1
    global_camera_info = staticmethod(lambda: [{}])

    def __init__(self, number):
        self.camera_controls = {"AfMode": (0, 2, 0)}
        self.calls = []
        FakePicamera2.last = self

    def create_video_configuration(self, main, sensor, controls):
        return {"main": main, "controls": controls}

    def configure(self, config):
        self.camera_config = {**config, "main": self.delivers or config["main"]}

    def capture_request(self, wait):
        assert wait > 0, "with no wait, a dead camera blocks for ever"
        self.frames -= 1
        if self.frames < 0:
            raise TimeoutError
        return SimpleNamespace(
            get_metadata=lambda: {"SensorTimestamp": 1_000_000_000, "ExposureTime": 400},
            make_array=lambda stream: np.zeros((480, 640, 3), np.uint8),
            release=lambda: self.calls.append("release"),
        )

    def __getattr__(self, name):
        return lambda: self.calls.append(name)


@pytest.fixture
def picamera2(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=FakePicamera2))


def test_pi_camera_locks_stamps_times_out_and_closes_in_order(picamera2, site):
    camera = PiCamera(site.camera)
    config = FakePicamera2.last.camera_config
    assert config["main"]["format"] == "RGB888"
    assert config["controls"] == {
        "ExposureTime": 400,
        "AnalogueGain": 2.0,
        "ColourGains": (2.0, 2.0),
        "FrameDurationLimits": (16667, 16667),
        "AfMode": 0,
    }
    assert camera.read().time_ns == 1_000_000_000 - 200_000
    with pytest.raises(CameraError, match="no frame"):
        camera.read()
    camera.close()
    assert FakePicamera2.last.calls == ["start", "release", "cancel_all_and_flush", "stop", "close"]


def test_pi_camera_refuses_a_silently_changed_format(picamera2, site, monkeypatch):
    monkeypatch.setattr(FakePicamera2, "delivers", {"size": (640, 480), "format": "NV12"})
    with pytest.raises(CameraError, match="NV12"):
        PiCamera(site.camera)
    assert "start" not in FakePicamera2.last.calls


def test_usb_camera_uses_the_drivers_stamp_and_times_out(site, monkeypatch):
    stamp_ms, unplugged, settings = time.monotonic_ns() // 1_000_000 - 10, threading.Event(), {}
    frames = [np.zeros((480, 640, 3), np.uint8)]
    capture = SimpleNamespace(
        isOpened=lambda: True,
        set=lambda key, value: settings.update({key: value}) or True,
        get=lambda key: stamp_ms,
        read=lambda: (True, frames.pop()) if frames else (not unplugged.wait(), None),
        release=lambda: None,
    )
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: capture)
    camera = UsbCamera(site.camera)
    assert camera.read().time_ns == stamp_ms * 1_000_000
    assert (settings[cv2.CAP_PROP_AUTO_EXPOSURE], settings[cv2.CAP_PROP_AUTO_WB]) == (1, 0)
    with pytest.raises(CameraError, match="stopped delivering"):
        camera.read()
    unplugged.set()


def test_run_names_a_missing_camera(beltsort, tmp_path):
    (tmp_path / "s.toml").write_text(
        site_text({'kind = "pi"': 'kind = "usb"\nnumber = 63', **PICTURE_ODOMETER})
    )
    assert "/dev/video63 does not open" in beltsort("run", "--config", "s.toml", fails=True).err
