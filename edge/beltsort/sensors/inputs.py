"""GPIO inputs. All are pulled up and active low, so a broken wire reads as a belt that stands."""

from collections.abc import Callable
from typing import Any

# The channels' levels (A, B) in forward order.
_PHASES = {(0, 0): 0, (1, 0): 1, (1, 1): 2, (0, 1): 3}


def _claim(factory: Any, number: int) -> Any:
    pin = factory.pin(number)
    pin.function = "input"
    pin.pull = "up"
    return pin


class Contact:
    def __init__(self, factory: Any, pin: int) -> None:
        self._pin = _claim(factory, pin)

    def is_closed(self) -> bool:
        return not self._pin.state


class Encoder:
    """Reports each edge with the kernel's time stamp. gpiozero's RotaryEncoder gives none."""

    def __init__(
        self, factory: Any, pin_a: int, pin_b: int | None, on_edge: Callable[[int, int], None]
    ) -> None:
        self._on_edge = on_edge
        self._pins = [_claim(factory, number) for number in (pin_a, pin_b) if number is not None]
        self._levels = [int(pin.state) for pin in self._pins]
        for pin, callback in zip(self._pins, (self._a_changed, self._b_changed), strict=False):
            pin.edges = "both"
            pin.when_changed = callback

    def close(self) -> None:
        for pin in self._pins:
            pin.when_changed = None

    def _a_changed(self, time_s: float, level: int) -> None:
        self._changed(0, time_s, level)

    def _b_changed(self, time_s: float, level: int) -> None:
        self._changed(1, time_s, level)

    def _changed(self, channel: int, time_s: float, level: int) -> None:
        before = self._levels.copy()
        self._levels[channel] = int(level)
        if self._levels == before:
            return
        forward = len(before) == 1 or (_phase(self._levels) - _phase(before)) % 4 == 1
        self._on_edge(round(time_s * 1e9), 1 if forward else -1)


def _phase(levels: list[int]) -> int:
    return _PHASES[levels[0], levels[1]]
