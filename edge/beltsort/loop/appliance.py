"""The loop on a camera and GPIO pins."""

import gc
import logging
import signal
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from beltsort.errors import UserError
from beltsort.gpio import open_header
from beltsort.graders.bundle import load_bundle
from beltsort.graders.look_queue import LookQueue
from beltsort.graders.verdict import Grader
from beltsort.loop.lookout import Lookout, site_view
from beltsort.loop.sorter import Banks, Decision, Sorter
from beltsort.loop.warm_up import warm_up
from beltsort.motion import STANDSTILL_MM_PER_S, Motion
from beltsort.odometer.base import Odometer
from beltsort.odometer.encoder import EncoderOdometer
from beltsort.odometer.fixed import FixedSpeedOdometer
from beltsort.odometer.picture import PictureOdometer
from beltsort.sensors.depth import DepthCamera, DepthRecording, OakCamera
from beltsort.sensors.frames import Camera, CameraError
from beltsort.sensors.inputs import Contact, Encoder
from beltsort.sensors.pi_camera import PiCamera
from beltsort.sensors.usb_camera import UsbCamera
from beltsort.sensors.video import VideoCamera
from beltsort.site.load import SiteFile
from beltsort.site.schema import Site
from beltsort.valves.link import ValveLink
from beltsort.valves.settings import valve_settings

_log = logging.getLogger(__name__)


def load_site_grader(site_file: SiteFile) -> Grader:
    """The site's grader, once it is known to have every routed grade."""
    site = site_file.site
    site_file.resolve(site.camera.file, "camera", "file")
    site_file.resolve(site.depth.folder if site.depth else None, "depth", "folder")
    grader = Grader(load_bundle(site_file.resolve(site.bundle, "bundle")), site.sorting.min_confidence)
    site_file.require_fit(grader.grades, grader.needs_depth)
    return grader


def run_appliance(site_file: SiteFile, mock_log: Path | None, report: Callable[[Decision], None]) -> None:
    """Sort until a signal comes or a video ends. However it ends, the valves close first."""
    site = site_file.site
    grader = load_site_grader(site_file)
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    warm_up()
    with ExitStack() as parts:
        camera = parts.enter_context(closing(_open_camera(site_file)))
        depth = _open_depth(site_file, parts)
        odometer = _open_odometer(site, mock_log is not None, parts)
        queue = LookQueue(grader)
        parts.enter_context(queue.in_background())
        valves = ValveLink(valve_settings(site, mock_log))
        parts.callback(lambda: _log.info("Stopped. Shots: %s.", valves.counts))
        parts.callback(valves.close)
        sorter = Sorter(Lookout.for_site(site, odometer, depth), queue, Banks(site, grader.grades, valves))
        gc.freeze()
        state = ""
        while not stopping.is_set() and (frame := camera.read()):
            height, width = frame.picture.shape[:2]
            if (width, height) != (site.camera.width_px, site.camera.height_px):
                raise CameraError(
                    f"camera: it delivers {width}x{height}. Set width_px and height_px to match."
                )
            sorter.see(frame)
            for decision in sorter.act(time.monotonic_ns()):
                report(decision)
            if state != (state := _describe(sorter, odometer.motion(frame.time_ns))):
                _log.log(logging.ERROR if sorter.fault else logging.INFO, "%s", state)


def _describe(sorter: Sorter, motion: Motion) -> str:
    if sorter.fault:
        return f"Fault, valves closed: {sorter.fault}"
    if motion.measured and motion.speed_mm_per_s < -STANDSTILL_MM_PER_S:
        return "The belt runs backwards. If it does not, correct camera.direction or swap pin_a and pin_b."
    return "Learning the belt, which must be running." if sorter.lookout.is_learning else "Sorting."


def _open_camera(site_file: SiteFile) -> Camera:
    settings = site_file.site.camera
    if video := site_file.resolve(settings.file, "camera", "file"):
        return VideoCamera(video)
    return PiCamera(settings) if settings.kind == "pi" else UsbCamera(settings)


def _open_depth(site_file: SiteFile, parts: ExitStack) -> DepthCamera | None:
    if (settings := site_file.site.depth) is None:
        return None
    folder = site_file.resolve(settings.folder, "depth", "folder")
    return DepthRecording(folder) if folder else parts.enter_context(closing(OakCamera(settings)))


def _open_odometer(site: Site, mock: bool, parts: ExitStack) -> Odometer:
    settings = site.odometer
    if settings.speed_m_per_s and settings.running_pin is not None:
        speed_mm_per_s = settings.speed_m_per_s * 1000
        if mock:
            return FixedSpeedOdometer(speed_mm_per_s, lambda: True)
        contact = Contact(parts.enter_context(closing(open_header())), settings.running_pin)
        return FixedSpeedOdometer(speed_mm_per_s, contact.is_closed)
    if settings.mm_per_pulse and settings.pin_a is not None:
        if mock:
            raise UserError('--mock-pins has no encoder. Use an odometer of kind "picture" or "fixed".')
        odometer = EncoderOdometer(settings.mm_per_pulse / settings.edges_per_pulse)
        factory = parts.enter_context(closing(open_header()))
        parts.callback(Encoder(factory, settings.pin_a, settings.pin_b, odometer.count_edge).close)
        return odometer
    return PictureOdometer(site_view(site))
