"""The DenseNet backbone and its heads."""

from dataclasses import dataclass

import numpy as np

from beltsort.arrays import Array, Picture
from beltsort.graders.bundle import BACKBONE, Bundle, head_name
from beltsort.graders.onnx_session import open_session
from beltsort.graders.subject import Subject


class Backbone:
    def __init__(self, model: bytes) -> None:
        self._session = open_session(model)

    def embed(self, look: Picture) -> Array:
        return np.asarray(self._session.run(None, {"pictures": look[None]})[0][0])


@dataclass(frozen=True)
class Opinion:
    """The result of one look."""

    logits: Array
    familiarity: float
    """About 0 for an item like those taught, and further below 0 the stranger it is."""


class Network:
    def __init__(self, bundle: Bundle) -> None:
        self._backbone = Backbone(bundle.parts[BACKBONE])
        self._looks_px = bundle.manifest.looks_px
        self._familiarity = bundle.manifest.familiarity
        self._heads = [open_session(bundle.parts[head_name(look)]) for look in range(len(self._looks_px))]

    def look_at(self, subject: Subject, look: int) -> Opinion:
        embedding = self._backbone.embed(subject.look(self._looks_px[look]))
        logits, signs = self._heads[look].run(None, {"embedding": embedding[None]})
        return Opinion(logits[0], float(self._familiarity[look].of(signs[0])))
