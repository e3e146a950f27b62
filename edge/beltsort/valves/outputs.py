"""Nozzles to pins and shift registers, through gpiozero."""

import contextlib
import warnings
from typing import Any

from gpiozero import Device, OutputDevice, SPIFixedRate, SPISoftwareFallback

from beltsort.valves.messages import ValveSettings

_SPI_HZ = 2_000_000


class Outputs:
    """Claims every output low. Drivers must be active high."""

    def __init__(self, settings: ValveSettings, factory: Any) -> None:
        self._nozzles = settings.nozzles
        self._chain = settings.chain
        self._open: frozenset[int] = frozenset()
        self._pins = {
            index: OutputDevice(nozzle.pin, pin_factory=factory)
            for index, nozzle in enumerate(settings.nozzles)
            if nozzle.pin is not None
        }
        self._devices = list(self._pins.values())
        if self._chain:
            enable = OutputDevice(self._chain.enable_pin, pin_factory=factory)
            self._devices.insert(0, enable)
            # gpiozero's SPI classes ignore the factory that made them, and would guess another.
            Device.pin_factory = factory
            # Its fall-back, bit-banged SPI, would delay every edge by milliseconds.
            with warnings.catch_warnings(action="error", category=SPISoftwareFallback):
                self._spi = factory.spi(port=0, device=self._chain.chip_select)
            with contextlib.suppress(SPIFixedRate):
                self._spi.rate = _SPI_HZ
            # Registers wake with random contents, so they are cleared before they are enabled.
            self._shift(frozenset())
            enable.on()

    def write(self, open_nozzles: frozenset[int]) -> None:
        changed = open_nozzles ^ self._open
        self._open = open_nozzles
        for nozzle in sorted(changed & self._pins.keys(), key=open_nozzles.__contains__):
            self._pins[nozzle].value = nozzle in open_nozzles
        if changed - self._pins.keys():
            self._shift(open_nozzles)

    def close_all(self) -> None:
        """Drives everything low, even if some writes fail. Safe to call twice."""
        with contextlib.ExitStack() as steps:
            steps.callback(self._shift, frozenset())
            for device in reversed(self._devices):
                steps.callback(device.off)
        self._open = frozenset()

    def _shift(self, open_nozzles: frozenset[int]) -> None:
        """Output 0 is the first pin of the register nearest the Pi, so it is shifted out last."""
        if self._chain:
            outputs = (self._nozzles[nozzle].register_output for nozzle in open_nozzles)
            bits = sum(1 << output for output in outputs if output is not None)
            self._spi.transfer(list(bits.to_bytes(self._chain.count, "big")))
