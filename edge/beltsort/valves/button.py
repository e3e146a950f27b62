"""The button on the box: a press disarms, and holding it arms."""

from beltsort.valves.messages import PanelEvent

HOLD_NS = 2_000_000_000
_SETTLE_NS = 100_000_000


class Button:
    def __init__(self) -> None:
        self._released_ns: int | None = None
        self._pressed_ns: int | None = None
        self._was_pressed = True
        """So that a button that is stuck from the start never arms."""

    def read(self, now_ns: int, is_pressed: bool, is_busy: bool) -> PanelEvent | None:
        """`is_busy` says that there is something to stop. That press never arms, however long it lasts."""
        was_pressed, self._was_pressed = self._was_pressed, is_pressed
        if not is_pressed:
            self._pressed_ns = None
            self._released_ns = now_ns if was_pressed else self._released_ns
        elif not was_pressed:
            if is_busy:
                return PanelEvent.BUTTON_PRESSED
            # A contact that bounces in the middle of a press does not begin another.
            if self._released_ns is not None and now_ns - self._released_ns >= _SETTLE_NS:
                self._pressed_ns = now_ns
        elif self._pressed_ns is not None and now_ns - self._pressed_ns >= HOLD_NS:
            self._pressed_ns = None
            return PanelEvent.BUTTON_HELD
        return None
