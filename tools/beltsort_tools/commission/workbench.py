"""What set-up works with: the site file that it edits, and the running sorter's camera."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import tomlkit

from beltsort.arrays import Array, Picture
from beltsort.box import control
from beltsort.box.folder import Box
from beltsort.errors import UserError
from beltsort.files.text import write_atomically
from beltsort.site.load import load_site, parse_site
from beltsort.site.schema import Site


@dataclass(frozen=True)
class Frames:
    pictures: Array
    positions_mm: Array
    speed_mm_per_s: float
    reply: dict[str, Any]


def as_jpeg(picture: Picture) -> bytes:
    return cv2.imencode(".jpg", picture)[1].tobytes()


class Workbench:
    def __init__(self, box: Box) -> None:
        self.box = box

    @property
    def site(self) -> Site:
        return load_site(self.box.site).site

    def edit(self, change: Callable[[Any], object]) -> None:
        """Change the site file's TOML document, with its comments kept."""
        change(document := tomlkit.parse(load_site(self.box.site).text))
        self.save(tomlkit.dumps(document))

    def save(self, text: str) -> None:
        """Raises UserError, and writes nothing, if the site would not work."""
        parse_site(text, self.box.site)
        write_atomically(self.box.site, text.encode())

    def ask(self, operation: str, **arguments: object) -> dict[str, Any]:
        """Of a sorter that uses the site file as it is now."""
        self.catch_up()
        return control.ask(self.box, operation, 150, **arguments)

    def catch_up(self, patience_s: float = 60) -> None:
        text, deadline_s = load_site(self.box.site).text, time.monotonic() + patience_s
        while True:
            try:
                if control.ask(self.box, "use-site", text=text)["is_ready"]:
                    return
                problem = UserError("The camera or the valves did not start. See what beltsort health says.")
            except UserError as error:
                problem = error
                if not control.is_running(self.box):
                    raise
            if time.monotonic() > deadline_s:
                raise problem
            time.sleep(0.05)

    def still(self) -> Frames:
        return self._burst(waits_for_sheet=False)

    def ride(self, bank: str | None = None) -> Frames:
        """The frames in which a sheet passes. With a bank, that bank fires at it."""
        return self._burst(waits_for_sheet=True, bank=bank)

    def _burst(self, **arguments: object) -> Frames:
        reply = self.ask("burst", **arguments)
        with np.load(self.box.burst) as saved:
            frames = Frames(
                saved["pictures"], saved["positions_mm"], float(saved["speeds_mm_per_s"].mean()), reply
            )
        self.box.burst.unlink()
        return frames
