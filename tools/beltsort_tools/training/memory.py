"""What a bundle remembers of its lessons, so that it can learn more without them. It holds no picture."""

import io
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from beltsort.cells.features import Cells
from beltsort.errors import UserError
from beltsort.graders.bundle import Bundle
from beltsort_tools.training.heads import HeadPrior
from beltsort_tools.training.study import Notes

MEMORY = "memory.npz"
_MOST_NOTES = 400
_MIN_NOTES_PER_GRADE = 10
_KEPT_CELLS = 400


@dataclass(frozen=True)
class Memory:
    notes: Sequence[Notes]
    heads: Sequence[HeadPrior]

    def to_bytes(self) -> bytes:
        kept = _fair_sample(self.notes)
        roots = np.sqrt(np.array([each.embeddings[:, 0] for each in kept], np.float32))
        steps = roots.max(axis=0) / 255 + 1e-9
        cells = [
            (each.cells.modes[:, :, :_KEPT_CELLS], each.cells.energies[:, :, :_KEPT_CELLS]) for each in kept
        ]
        # Items are renumbered, because their names are often paths on the trainer's machine.
        numbers = {item: number for number, item in enumerate(dict.fromkeys(each.item for each in kept))}
        facts = [(each.grade, numbers[each.item], each.mass_g, each.features) for each in kept]
        output = io.BytesIO()
        np.savez(
            output,
            facts=np.frombuffer(json.dumps(facts).encode(), np.uint8),
            roots=np.rint(roots / steps).astype(np.uint8),
            steps=steps,
            cell_counts=[modes.shape[2] for modes, _ in cells],
            modes=np.concatenate([modes for modes, _ in cells], axis=2),
            energies=np.concatenate([energies for _, energies in cells], axis=2),
            means=[head.mean for head in self.heads],
            scales=[head.scale for head in self.heads],
            weights=[head.weights for head in self.heads],
        )
        return output.getvalue()

    @classmethod
    def of(cls, bundle: Bundle, views: int) -> "Memory":
        if MEMORY not in bundle.parts:
            raise UserError(f"{bundle.source}: has no {MEMORY} to add to. Train on all the pictures instead.")
        stored = dict(np.load(io.BytesIO(bundle.parts[MEMORY])))
        embeddings = (
            np.square(stored["roots"] * stored["steps"]).astype(np.float16)[:, :, None].repeat(views, axis=2)
        )
        ends = np.cumsum(stored["cell_counts"])[:-1]
        cells = map(
            Cells, np.split(stored["modes"], ends, axis=2), np.split(stored["energies"], ends, axis=2)
        )
        notes = [
            Notes(grade, f"\0{number}", mass_g, embedding, own_cells, features)
            for (grade, number, mass_g, features), embedding, own_cells in zip(
                json.loads(stored["facts"].tobytes()), embeddings, cells, strict=True
            )
        ]
        return cls(notes, list(map(HeadPrior, stored["means"], stored["scales"], stored["weights"])))


def _fair_sample(notes: Sequence[Notes]) -> list[Notes]:
    """The grades take turns, so a rare one keeps all that it has."""
    by_grade = defaultdict(list)
    for index in np.random.default_rng(0).permutation(len(notes)):
        by_grade[notes[index].grade].append(notes[index])
    turns = [each for turn in zip_longest(*by_grade.values()) for each in turn if each]
    return turns[: max(_MOST_NOTES, _MIN_NOTES_PER_GRADE * len(by_grade))]
