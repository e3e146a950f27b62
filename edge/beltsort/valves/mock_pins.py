"""Pins that write their edges to a file instead of moving air. Used only when asked for."""

import time
from pathlib import Path
from typing import Any

from gpiozero.pins.mock import MockFactory, MockPin


class RecordingFactory(MockFactory):  # type: ignore[misc]
    """Appends `NANOSECONDS GPIO17 1` for an edge, and `NANOSECONDS SPI 00ff` for a transfer."""

    def __init__(self, log: Path) -> None:
        super().__init__(pin_class=_RecordingPin)
        self._log = log.open("a", buffering=1)

    def record(self, name: str, value: object) -> None:
        self._log.write(f"{time.monotonic_ns()} {name} {value}\n")

    def spi(self, **_: int) -> "RecordingFactory":
        return self

    def transfer(self, data: list[int]) -> None:
        self.record("SPI", bytes(data).hex())


class _RecordingPin(MockPin):  # type: ignore[misc]
    def _set_state(self, value: Any) -> None:
        super()._set_state(value)
        self.clear_states()
        self.factory.record(self.info.name, int(value))
