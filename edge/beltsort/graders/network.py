"""The DenseNet backbones and their heads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from beltsort.arrays import Array, Picture
from beltsort.graders.bundle import Bundle, backbone_name, head_name
from beltsort.graders.onnx_session import open_session
from beltsort.graders.subject import Input, Subject


class Backbones:
    """One for each kind of input. Their embeddings are joined, which is the paper's late fusion."""

    def __init__(self, models: Mapping[Input, bytes]) -> None:
        self.inputs = list(models)
        self._sessions = [open_session(model) for model in models.values()]

    def embed(self, looks: Sequence[Picture]) -> Array:
        runs = zip(self._sessions, looks, strict=True)
        return np.concatenate([session.run(None, {"pictures": look[None]})[0][0] for session, look in runs])


@dataclass(frozen=True)
class Opinion:
    """The result of one look."""

    logits: Array
    familiarity: float
    """About 0 for an item like those taught, and further below 0 the stranger it is."""


class Network:
    def __init__(self, bundle: Bundle) -> None:
        self._manifest = manifest = bundle.manifest
        self._backbones = Backbones({kind: bundle.parts[backbone_name(kind)] for kind in manifest.backbones})
        self._heads = [open_session(bundle.parts[head_name(look)]) for look in range(len(manifest.looks_px))]

    def can_see(self, subject: Subject) -> bool:
        return "depth" not in self._backbones.inputs or subject.relief is not None

    def look_at(self, subject: Subject, look: int) -> Opinion:
        # Each look is turned another way, so that it does not repeat the last one's mistake.
        embedding = self._backbones.embed(
            subject.looks(self._manifest.looks_px[look], self._backbones.inputs, look)
        )
        logits, signs = self._heads[look].run(None, {"embedding": embedding[None]})
        return Opinion(logits[0], float(self._manifest.familiarity[look].of(signs[0])))
