"""A sorted pile that is run over the belt to teach its grade."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from beltsort.box import control
from beltsort.box.folder import Box
from beltsort.errors import UserError
from beltsort.files.datasets import read_samples
from beltsort.files.records import read_record, write_record
from beltsort_tools.teaching.likeness import signatures
from beltsort_tools.teaching.proposal import Proposal, propose
from beltsort_tools.teaching.site import grade_named
from beltsort_tools.updates.fitting import Progress

MOST_SECONDS = 3600
PLAUSIBLE_G_PER_M2 = (5, 200_000)
"""From thin film to solid steel."""
_ODD_SPREADS = 3.0
_MIN_TO_COMPARE = 8


@dataclass(frozen=True)
class PileState:
    grade: str
    items: int
    is_running: bool
    seconds_left: float


@dataclass(frozen=True)
class PilePicture:
    name: str
    path: Path
    is_odd: bool


class Pile:
    """It lies in the box's folder until it is taught or discarded, so a lost connection loses nothing."""

    def __init__(self, box: Box) -> None:
        self._box = box
        self._record = box.pile / "pile.json"

    def start(self, grade: str, fire: bool = False, seconds: float = 600) -> None:
        grade = grade_named(grade)
        if not 1 <= seconds <= MOST_SECONDS:
            raise UserError(f"Teaching lasts 1 to {MOST_SECONDS} s. Give a time in that range.")
        if (state := self.state()) and (state.items or state.is_running):
            raise UserError(
                f"A pile of {state.items} items of {state.grade} is waiting. Teach that grade, "
                "or discard it (teach --discard)."
            )
        self._box.prepare()
        write_record(self._record, {"grade": grade, "area_mm2": 0})
        try:
            control.ask(self._box, "gather", grade=grade, fires=fire, seconds=seconds)
        except UserError:
            shutil.rmtree(self._box.pile)
            raise

    def state(self) -> PileState | None:
        if (record := read_record(self._record)) is None:
            return None
        seconds_left = self._ask(stop=False)
        return PileState(record["grade"], len(self._paths()), seconds_left > 0, seconds_left)

    def stop(self) -> None:
        self._ask(stop=True)

    def pictures(self) -> list[PilePicture]:
        """The least like the rest come first."""
        if len(paths := self._paths()) < _MIN_TO_COMPARE:
            return [PilePicture(_name_of(path), path, False) for path in paths]
        points = signatures(paths)
        squares = np.square(points).sum(axis=1)
        distances = np.sqrt(np.maximum(squares[:, None] + squares - 2 * points @ points.T, 0))
        # A few strays of one kind are near each other, so the distance is to a fifth of the pile.
        loneliness = np.sort(distances, axis=1)[:, 1 : max(len(paths) // 5, 3) + 1].mean(axis=1)
        usual = np.median(loneliness)
        spread = max(1.48 * float(np.median(np.abs(loneliness - usual))), 0.05 * float(usual))
        is_odd = loneliness > usual + _ODD_SPREADS * spread
        return [PilePicture(_name_of(paths[n]), paths[n], bool(is_odd[n])) for n in np.argsort(-loneliness)]

    def remove(self, names: Iterable[str]) -> None:
        paths, names = {_name_of(path): path for path in self._paths()}, set(names)
        if strangers := sorted(names - paths.keys()):
            raise UserError(f"The pile has no item {strangers[0]}. Use the numbers on its pictures.")
        for name in names:
            paths[name].unlink()

    def discard(self) -> None:
        self.stop()
        shutil.rmtree(self._box.pile, ignore_errors=True)

    def propose(self, weight_kg: float | None, progress: Progress) -> Proposal:
        """The weight is that of all that ran, with whatever was removed from the pictures."""
        self.stop()
        if not (record := read_record(self._record)) or not self._paths():
            raise UserError(
                "No item was seen. Run the pile over the belt while teaching, one item beside the next."
            )
        grade, piles = record["grade"], {}
        if weight_kg is not None:
            area_m2 = max(record["area_mm2"], 1) / 1e6
            piles[grade] = 1000 * weight_kg / area_m2
            if not PLAUSIBLE_G_PER_M2[0] <= piles[grade] <= PLAUSIBLE_G_PER_M2[1]:
                raise UserError(
                    f"{weight_kg:g} kg is not plausible for the {area_m2:.2f} square metres of items that "
                    "passed. "
                    "Give kilograms, without the container."
                )
        samples = [replace(each, grade=grade) for each in read_samples(self._box.pile)]
        return propose(self._box, progress, samples, piles_g_per_m2=piles, when_live=self.discard)

    def _paths(self) -> list[Path]:
        return sorted(self._box.pile.glob("*.png"))

    def _ask(self, stop: bool) -> float:
        """A sorter that has stopped or restarted gathers nothing more."""
        with suppress(UserError):
            return float(control.ask(self._box, "gathered", stop=stop)["seconds_left"])
        return 0.0


def _name_of(path: Path) -> str:
    return path.stem.lstrip("0")
