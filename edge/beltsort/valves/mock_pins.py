"""Pins that write their edges to a file instead of moving air. Used only when asked for."""

import time
from pathlib import Path
from typing import Any

from gpiozero.pins.mock import MockFactory, MockPin

from beltsort.valves.messages import PanelSettings


class RecordingFactory(MockFactory):  # type: ignore[misc]
    """Appends `NANOSECONDS GPIO17 1` for an edge, and `NANOSECONDS SPI 00ff` for a transfer.

    The interlock and the air switch are closed and the button is not, unless a file LOG.GPIO23 exists.
    """

    def __init__(self, log: Path, panel: PanelSettings) -> None:
        super().__init__(pin_class=_RecordingPin)
        self._path, self._log = log, log.open("a", buffering=1)
        self._button = f"GPIO{panel.arm_button_pin}"

    def record(self, name: str, value: object) -> None:
        self._log.write(f"{time.monotonic_ns()} {name} {value}\n")

    def level_of_input(self, name: str) -> bool:
        return Path(f"{self._path}.{name}").exists() != (name == self._button)

    def spi(self, **_: int) -> "RecordingFactory":
        return self

    def transfer(self, data: list[int]) -> None:
        self.record("SPI", bytes(data).hex())


class _RecordingPin(MockPin):  # type: ignore[misc]
    def _get_state(self) -> Any:
        return self.factory.level_of_input(self.info.name) if self.function == "input" else self._state

    def _set_state(self, value: Any) -> None:
        super()._set_state(value)
        self.clear_states()
        self.factory.record(self.info.name, int(value))
