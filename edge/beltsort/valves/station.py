"""All that the valve process does, on a clock and pins that are passed in."""

from typing import Any

from beltsort.motion import Motion
from beltsort.timing import QUIET_S
from beltsort.valves.button import Button
from beltsort.valves.controller import ValveController
from beltsort.valves.gate import Gate
from beltsort.valves.messages import Command, PanelEvent, Phase, Report, Shot, ValveSettings
from beltsort.valves.outputs import Outputs
from beltsort.valves.panel import Panel

BEAT_NS = 10_000_000
"""The heartbeat changes level, and the inputs are read, at least this often."""
_LED_DARK_AFTER_NS = 10_000_000_000
_MOST_IN_A_REPORT = 2000


class Station:
    def __init__(self, settings: ValveSettings, factory: Any) -> None:
        self._outputs = Outputs(settings, factory)
        self._panel = Panel(settings.panel, factory)
        self._controller = ValveController(settings)
        self._gate = Gate(settings.panel.warning_s)
        self._button = Button()
        self._heard_ns = -_LED_DARK_AFTER_NS
        self._belt_stands = True
        self._interlock_closed = False
        self._heartbeat, self._beat_ns = False, 0

    @property
    def has_news(self) -> bool:
        return bool(self._gate.events)

    def receive(self, motion: Motion, shots: list[Shot], sent_ns: int, command: Command) -> None:
        self._controller.receive(motion, shots, sent_ns)
        self._gate.command, self._heard_ns = command, sent_ns
        self._belt_stands = motion.measured and not motion.runs_forward
        if command.hold:
            self._controller.shut_down(sent_ns)

    def tick(self, now_ns: int) -> int:
        """Read the inputs, then write the outputs. Gives the time at which to be called again."""
        gate, controller = self._gate, self._controller
        self._read_inputs(now_ns)
        main_is_alive = now_ns - self._heard_ns < QUIET_S * 1e9
        is_paused = self._belt_stands or not controller.has_air
        changes_ns = gate.advance(now_ns, self._interlock_closed, main_is_alive, is_paused)
        is_live = gate.phase is Phase.LIVE
        if gate.puff and gate.puff.nozzle is not None and is_live:
            wake_ns = controller.puff(gate.puff.nozzle, now_ns)
        else:
            wake_ns = controller.advance(now_ns, is_live)
        self._outputs.write(controller.open_nozzles)
        if now_ns >= self._beat_ns:
            self._heartbeat, self._beat_ns = not self._heartbeat, now_ns + BEAT_NS
        self._panel.show(
            heartbeat=self._heartbeat and gate.phase is not Phase.SHUT,
            warning=gate.phase is Phase.WARNING,
            sorting=is_live
            and gate.is_armed
            and gate.command.sorting
            and main_is_alive
            and controller.has_air,
            led=now_ns - self._heard_ns < _LED_DARK_AFTER_NS and gate.command.led.is_lit(now_ns),
        )
        return min(wake_ns, self._beat_ns, changes_ns or wake_ns)

    def report(self) -> Report:
        """It repeats itself until `forget` is called, so a report that could not be sent loses nothing."""
        controller = self._controller
        return Report(
            self._gate.phase,
            self._interlock_closed,
            controller.has_air,
            self._gate.events[:_MOST_IN_A_REPORT],
            controller.ended[:_MOST_IN_A_REPORT],
            controller.pulses[:_MOST_IN_A_REPORT],
        )

    def forget(self, report: Report) -> None:
        del self._gate.events[: len(report.events)]
        del self._controller.ended[: len(report.ended)]
        del self._controller.pulses[: len(report.pulses)]

    def close(self, now_ns: int) -> None:
        try:
            self._outputs.close_all()
        finally:
            self._panel.show(heartbeat=False, warning=False, sorting=False, led=False)
        self._controller.shut_down(now_ns)

    def _read_inputs(self, now_ns: int) -> None:
        gate, panel = self._gate, self._panel
        was_closed, self._interlock_closed = self._interlock_closed, panel.interlock_is_closed()
        if was_closed and not self._interlock_closed:
            gate.events.append(PanelEvent.INTERLOCK_OPENED)
        self._controller.has_air = panel.has_air()
        if event := self._button.read(now_ns, panel.button_is_pressed(), gate.is_armed or bool(gate.puff)):
            gate.events.append(event)
        if event is PanelEvent.BUTTON_PRESSED:
            gate.disarm()
