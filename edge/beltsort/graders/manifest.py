"""The manifest of a bundle."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from beltsort.arrays import Array
from beltsort.graders.subject import Input

BUNDLE_FORMAT = 1
MAX_GRADES = 200

_LookSize = Annotated[int, Field(ge=64, le=448, multiple_of=32)]


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Fusion(_Record):
    """Weights on the logits. Entry n of `network` and `fused` serves an item that had n + 1 looks."""

    cases: float
    network: list[list[float]]
    """One weight per look."""
    fused: list[list[float]]
    """The cases' weight, then one per look."""


class Familiarity(_Record):
    """What one head's signs are like for unseen items of the taught grades."""

    means: list[float]
    spreads: list[Annotated[float, Field(gt=0)]]

    def of(self, signs: Array) -> Array:
        """In spreads from the usual. One very good sign cannot hide a bad one."""
        return np.asarray(np.minimum((signs - self.means) / self.spreads, 1).mean(axis=-1))


class MassInputs(_Record):
    features: list[str]
    """The BPNN reads these, then the predicted probability of each grade."""


class Manifest(_Record):
    format: Literal[1] = 1
    grades: list[str] = Field(min_length=1, max_length=MAX_GRADES)
    backbones: dict[Input, str] = Field(min_length=1)
    """The SHA-256 of the backbone for each kind of input."""
    looks_px: list[_LookSize] = Field(min_length=1, max_length=4)
    fusion: Fusion
    look_again_below: list[float]
    """For each look but the last: the confidence below which the next is taken."""
    min_confidence: float
    familiarity: list[Familiarity]
    min_familiarity: float
    mass: MassInputs | None = None

    @property
    def needs_depth(self) -> bool:
        return "depth" in self.backbones

    @model_validator(mode="after")
    def _weights_fit_the_looks(self) -> Self:
        counts = list(range(1, len(self.looks_px) + 1))
        if [*map(len, self.fusion.network)] != counts or [
            len(row) - 1 for row in self.fusion.fused
        ] != counts:
            raise ValueError("the fusion weights do not fit the looks")
        if not len(self.familiarity) == len(self.look_again_below) + 1 == len(counts):
            raise ValueError("the thresholds do not fit the looks")
        return self
