"""The cameras, the odometer and the valve process that a site file names."""

from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from beltsort.appliance.appliance import Parts
from beltsort.box.folder import Box
from beltsort.clock import Clock
from beltsort.errors import UserError
from beltsort.gpio import open_header
from beltsort.loop.lookout import site_view
from beltsort.odometer.base import Odometer
from beltsort.odometer.encoder import EncoderOdometer
from beltsort.odometer.fixed import FixedSpeedOdometer
from beltsort.odometer.picture import PictureOdometer
from beltsort.sensors.depth import DepthCamera, DepthRecording, OakCamera
from beltsort.sensors.frames import Camera
from beltsort.sensors.inputs import Contact, Encoder
from beltsort.sensors.pi_camera import PiCamera
from beltsort.sensors.usb_camera import UsbCamera
from beltsort.sensors.video import VideoCamera
from beltsort.site.load import SiteFile
from beltsort.site.schema import Site
from beltsort.valves.claims import save_claim
from beltsort.valves.link import ValveError, ValveLink
from beltsort.valves.settings import valve_settings


def real_parts(box: Box, mock_log: Path | None, site_file: SiteFile, stack: ExitStack) -> Parts:
    mock, settings = mock_log is not None, valve_settings(site_file.site, mock_log)
    odometer = _open_odometer(site_file.site, mock, stack)
    save_claim(box.claim, settings)
    return Parts(partial(_open_cameras, site_file), odometer, ValveLink(settings), Clock(), mock)


def _open_cameras(site_file: SiteFile, stack: ExitStack) -> tuple[Camera, DepthCamera | None]:
    settings, depth = site_file.site.camera, site_file.site.depth
    camera: Camera
    if video := site_file.resolve(settings.file, "camera", "file"):
        camera = VideoCamera(video, settings.repeat)
    else:
        camera = PiCamera(settings) if settings.kind == "pi" else UsbCamera(settings)
    stack.callback(camera.close)
    if depth is None:
        return camera, None
    folder = site_file.resolve(depth.folder, "depth", "folder")
    return camera, DepthRecording(folder) if folder else stack.enter_context(closing(OakCamera(depth)))


def _open_odometer(site: Site, mock: bool, stack: ExitStack) -> Odometer:
    settings = site.odometer
    if settings.kind == "picture":
        return PictureOdometer(site_view(site))
    if mock:
        if settings.speed_m_per_s is None:
            raise UserError('--mock-pins has no encoder. Use an odometer of kind "picture" or "fixed".')
        return FixedSpeedOdometer(settings.speed_m_per_s * 1000, lambda: True)
    try:
        factory = stack.enter_context(closing(open_header()))
        if settings.speed_m_per_s and settings.running_pin is not None:
            return FixedSpeedOdometer(
                settings.speed_m_per_s * 1000, Contact(factory, settings.running_pin).is_closed
            )
        assert settings.mm_per_pulse
        assert settings.pin_a is not None
        odometer = EncoderOdometer(settings.mm_per_pulse / settings.edges_per_pulse)
        stack.callback(Encoder(factory, settings.pin_a, settings.pin_b, odometer.count_edge).close)
    except Exception as error:  # gpiozero and lgpio share no narrower base
        raise ValveError(
            error if isinstance(error, UserError) else f"GPIO: cannot claim the odometer's pins ({error})."
        ) from None
    return odometer
