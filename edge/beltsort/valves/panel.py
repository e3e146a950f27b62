"""The pins that are not valves: interlock, air switch, button, warning, heartbeat and lamps."""

from typing import Any

from gpiozero import OutputDevice

from beltsort.sensors.inputs import Contact
from beltsort.valves.messages import PanelSettings


class Panel:
    def __init__(self, settings: PanelSettings, factory: Any) -> None:
        outputs = (settings.heartbeat_pin, settings.warning_pin, settings.sorting_pin, settings.led_pin)
        self._outputs = [None if pin is None else OutputDevice(pin, pin_factory=factory) for pin in outputs]
        self._levels = (False,) * len(outputs)
        inputs = (settings.interlock_pin, settings.air_pressure_pin, settings.arm_button_pin)
        self._interlock, self._air, self._button = (
            None if pin is None else Contact(factory, pin) for pin in inputs
        )
        self._can_guard = None not in (settings.warning_pin, settings.heartbeat_pin)

    def interlock_is_closed(self) -> bool:
        """A missing safeguard counts as an open interlock."""
        return self._can_guard and self._interlock is not None and self._interlock.is_closed()

    def has_air(self) -> bool:
        return self._air is None or self._air.is_closed()

    def button_is_pressed(self) -> bool:
        return self._button is not None and self._button.is_closed()

    def show(self, heartbeat: bool, warning: bool, sorting: bool, led: bool) -> None:
        levels = (heartbeat, warning, sorting, led)
        for output, level, before in zip(self._outputs, levels, self._levels, strict=True):
            if output is not None and level != before:
                output.value = level
        self._levels = levels
