"""Opens the Pi's GPIO header through gpiozero, with no guess and no fall-back."""

import contextlib
import tempfile
from pathlib import Path
from typing import Any

from beltsort.errors import UserError

_HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")


def open_header() -> Any:
    """A gpiozero pin factory. The header's chip number changes between kernels, so it is found by label."""
    # Importing lgpio makes a FIFO in the working directory, which must be writable and this process's own.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        try:
            import lgpio
            from gpiozero.pins.lgpio import LGPIOFactory
        except ImportError:
            raise UserError(
                "GPIO: lgpio is not installed. On a Pi, install python3-lgpio with apt and make the "
                "environment with --system-site-packages. To try a site without pins, pass --mock-pins."
            ) from None
    for device in sorted(Path("/dev").glob("gpiochip*")):
        chip = int(device.name.removeprefix("gpiochip"))
        with contextlib.suppress(lgpio.error):
            handle = lgpio.gpiochip_open(chip)
            label = lgpio.gpio_get_chip_info(handle)[3]
            lgpio.gpiochip_close(handle)
            if label in _HEADER_LABELS:
                return LGPIOFactory(chip=chip)
    raise UserError(
        "GPIO: no Raspberry Pi header could be opened. Run on a Pi, as a member of the gpio group."
    )
