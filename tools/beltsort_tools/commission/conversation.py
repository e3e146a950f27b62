"""A set-up step is a generator of prompts. The command line and the console only present them."""

import re
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from typing import Any

from beltsort.errors import UserError

_NUMBER = re.compile(r"([+-]?\d+(?:[.,]\d+)?|[.,]\d+)\s*([a-z/]*)", re.ASCII)
_UNITS: dict[str, dict[str, float]] = {
    "mm": {"mm": 1, "cm": 10, "m": 1000},
    "kg": {"kg": 1, "g": 0.001, "t": 1000},
    "m/s": {"m/s": 1, "m/min": 1 / 60},
}


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    default: str = ""
    choices: tuple[str, ...] = ()
    parse: Callable[[str], Any] = str
    """Raises ValueError with the remedy."""

    def read(self, text: str) -> Any:
        text = " ".join(text.split()) or self.default
        try:
            if not self.choices:
                return self.parse(text)
            if (
                len(
                    matches := [each for each in self.choices if each.lower() == text.lower()]
                    or [each for each in self.choices if text and each.lower().startswith(text.lower())]
                )
                != 1
            ):
                raise ValueError(f"choose one of {', '.join(self.choices)}")
        except ValueError as error:
            raise UserError(f"{self.label}: {text!r} will not do: {error}.") from None
        return matches[0]


def measure(lowest: float, highest: float, unit: str = "mm") -> Callable[[str], float]:
    """A number as people type it: with a decimal comma, or in a neighbouring unit."""

    def parse(text: str) -> float:
        scales = _UNITS.get(unit, {}) | {"": 1}
        if not (match := _NUMBER.fullmatch(text.lower().strip())) or match[2] not in scales:
            raise ValueError(f"give a number{f' in {unit}' * bool(unit)}")
        if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", match[1]) and match[2] not in ("m", "t"):
            raise ValueError("that reads two ways. Write it without a thousands separator")
        if not lowest <= (value := float(match[1].replace(",", ".")) * scales[match[2]]) <= highest:
            raise ValueError(f"it must be from {lowest:g} to {highest:g} {unit}".strip())
        return value

    return parse


def optional(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    return lambda text: None if text.lower() in ("", "-", "no", "none") else parse(text)


@dataclass(frozen=True)
class Prompt:
    key: str
    """What is asked for, such as `chart riding left` or `hose cardboard 3`."""
    text: str
    fields: tuple[Field, ...] = ()
    picture: bytes | None = None
    button: str = "Next"
    fires_air: bool = False


@dataclass(frozen=True)
class Result:
    passed: bool
    lines: list[str]


Talk = Generator[Prompt, dict[str, Any], Result]


class Conversation:
    def __init__(self, talk: Talk, on_result: Callable[[Result], None]) -> None:
        self._talk, self._on_result = talk, on_result
        self.prompt: Prompt | None = None
        self.result: Result | None = None
        self._go_on(None)

    def answer(self, texts: Mapping[str, str]) -> None:
        """A value that will not do raises UserError, and the prompt stays."""
        if self.prompt is None:
            raise UserError("This step is over. Begin it again.")
        self._go_on({field.name: field.read(texts.get(field.name, "")) for field in self.prompt.fields})

    def _go_on(self, answers: dict[str, Any] | None) -> None:
        try:
            self.prompt = next(self._talk) if answers is None else self._talk.send(answers)
            return
        except StopIteration as end:
            result: Result = end.value
        except UserError as error:
            result = Result(False, str(error).splitlines())
        self.prompt, self.result = None, result
        self._on_result(result)
