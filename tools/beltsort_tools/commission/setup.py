"""The steps of set-up, their order, and which of them have passed."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass

from beltsort.box.folder import Box
from beltsort.errors import UserError
from beltsort.files.records import read_record, write_record
from beltsort_tools.commission import belt, layout, light, valves
from beltsort_tools.commission.conversation import Conversation, Result, Talk
from beltsort_tools.commission.workbench import Workbench


@dataclass(frozen=True)
class Step:
    title: str
    talk: Callable[[Workbench], Talk]
    needs: tuple[str, ...] = ()
    """These must have passed. Doing one of them again makes this step due again."""


STEPS = {
    "layout": Step("Layout", layout.layout),
    "exposure": Step("Exposure, flicker and white balance", light.exposure, ("layout",)),
    "focus": Step("Focus", light.focus, ("layout",)),
    "chart": Step("Scale, belt edges and lens", belt.chart, ("focus",)),
    "flat": Step("Even light", light.flat_field, ("exposure", "chart")),
    "odometer": Step("Odometer", belt.odometer, ("chart",)),
    "empty": Step("Empty belt", belt.empty_belt, ("flat", "odometer")),
    "distances": Step("Distances to the banks", valves.distances, ("chart",)),
    "hoses": Step("Hoses", valves.hoses, ("layout",)),
    "lag": Step("Valve lag", valves.lag, ("odometer", "distances", "hoses")),
    "routes": Step("Which grades go where", layout.routes, ("layout",)),
}


class Setup:
    def __init__(self, box: Box) -> None:
        self._box = box

    def steps(self) -> list[tuple[str, str, Result | None]]:
        results = self._results()
        return [(name, step.title, results.get(name)) for name, step in STEPS.items()]

    def begin(self, name: str) -> Conversation:
        if name not in STEPS:
            raise UserError(f"There is no step {name!r}. The steps are: {', '.join(STEPS)}.")
        if self._box.armed.exists():
            raise UserError("The box is armed. Disarm it before set-up.")
        results = self._results()
        if due := [each for each in STEPS[name].needs if each not in results or not results[each].passed]:
            raise UserError(f"Pass the step {due[0]} ({STEPS[due[0]].title.lower()}) first.")
        before = self._site_text()
        return Conversation(
            STEPS[name].talk(Workbench(self._box.prepare())), lambda result: self._note(name, result, before)
        )

    def _results(self) -> dict[str, Result]:
        return {name: Result(**each) for name, each in (read_record(self._box.setup) or {}).items()}

    def _site_text(self) -> bytes:
        return self._box.site.read_bytes() if self._box.site.is_file() else b""

    def _note(self, name: str, result: Result, site_before: bytes) -> None:
        stale = {name}
        # Turning the focus ring changes the picture's scale without changing the file.
        if name == "focus" or self._site_text() != site_before:
            for other, step in STEPS.items():
                stale |= {other} if stale.intersection(step.needs) else set()
        results = {other: each for other, each in self._results().items() if other not in stale} | {
            name: result
        }
        write_record(self._box.setup, {other: asdict(each) for other, each in results.items()})
        if self._site_text() != site_before:
            # Before anything is drilled, no sorter runs.
            with suppress(UserError):
                Workbench(self._box).catch_up(patience_s=10)
