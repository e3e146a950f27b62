"""Refuses an int8 backbone that does not behave like the float one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from beltsort.arrays import Array
from beltsort.errors import UserError

MAX_NOISE = 0.08
MIN_AGREEMENT = 0.985
_MIN_MARGIN = 1.0


@dataclass(frozen=True)
class ExportCheck:
    noise: float
    """The embedding's squared error, as a share of how much it varies between pictures."""
    agreement: float
    """The share of clear pictures that get the same grade. Any rounding can tip a near tie."""


def check_export(
    exact: Array, rounded: Array, logits_of: Callable[[Array], Array] | None = None
) -> ExportCheck:
    """Compare two backbones' embeddings of pictures that did not set the ranges."""
    noise, agreement = float(np.square(rounded - exact).mean() / (exact.var(axis=0).mean() + 1e-12)), 1.0
    if logits_of and (logits := logits_of(exact)).shape[1] > 1:
        second, first = np.sort(logits, axis=1)[:, -2:].T
        differs = (logits_of(rounded).argmax(axis=1) != logits.argmax(axis=1)) & (
            first - second > _MIN_MARGIN
        )
        agreement = 1 - float(differs.mean())
    if not (noise <= MAX_NOISE and agreement >= MIN_AGREEMENT):
        raise UserError(
            f"The int8 export is refused: it adds {noise:.1%} noise (limit {MAX_NOISE:.0%}) "
            f"and keeps {agreement:.1%} of the float model's grades (limit {MIN_AGREEMENT:.1%}). "
            "Train again with more pictures or epochs."
        )
    return ExportCheck(noise, agreement)
