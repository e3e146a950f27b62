"""Pins that move no air. Used only when asked for."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gpiozero.pins.mock import MockFactory, MockPin

from beltsort.valves.messages import PanelSettings


class TappedFactory(MockFactory):  # type: ignore[misc]
    """Tells of each write as `GPIO17, "1"` or `SPI, "00ff"`, and asks whether each input is closed."""

    def __init__(self, on_write: Callable[[str, str], object], is_closed: Callable[[str], bool]) -> None:
        super().__init__(pin_class=_TappedPin)
        self.reset()
        self.on_write, self.is_closed = on_write, is_closed

    def spi(self, **_: int) -> "TappedFactory":
        return self

    def transfer(self, data: list[int]) -> None:
        self.on_write("SPI", bytes(data).hex())


class _TappedPin(MockPin):  # type: ignore[misc]
    def _get_state(self) -> Any:
        return not self.factory.is_closed(self.info.name) if self.function == "input" else self._state

    def _set_state(self, value: Any) -> None:
        self._state = bool(value)
        self.factory.on_write(self.info.name, str(int(value)))


def logging_pins(log: Path, panel: PanelSettings) -> TappedFactory:
    """The interlock and the air switch are closed and the button is not, unless a file LOG.GPIO23 exists."""
    file, button = log.open("a", buffering=1), f"GPIO{panel.arm_button_pin}"
    return TappedFactory(
        lambda name, value: file.write(f"{time.monotonic_ns()} {name} {value}\n"),
        lambda name: Path(f"{log}.{name}").exists() == (name == button),
    )
