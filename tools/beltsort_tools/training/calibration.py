"""Weighs the graders against each other, from what they said about items that they had not seen."""

import numpy as np

from beltsort.arrays import Array
from beltsort.graders.manifest import Familiarity, Fusion
from beltsort.graders.verdict import softmax
from beltsort_tools.training.softmax import fit_blend

LOOK_AGAIN_BELOW = (0.85, 0.7, 0.7)


def fit_fusion(logits: Array, allowed: Array) -> Fusion:
    cases, *looks = logits.transpose(1, 0, 2)
    counts = range(1, len(looks) + 1)
    return Fusion(
        cases=fit_blend([cases], allowed)[0],
        network=[fit_blend(looks[:count], allowed) for count in counts],
        fused=[fit_blend([cases, *looks[:count]], allowed) for count in counts],
    )


def fuse(fusion: Fusion, logits: Array) -> Array:
    """The fused probabilities of many items, each after as many looks as its confidence calls for."""
    probabilities = np.zeros((len(logits), logits.shape[2]))
    for weights, limit in zip(fusion.fused, (1, *LOOK_AGAIN_BELOW), strict=False):
        doubtful = probabilities.max(axis=1) < limit
        probabilities[doubtful] = softmax(np.array(weights) @ logits[doubtful, : len(weights)])
    return probabilities


def usual_signs(signs: Array, earlier: Familiarity | None = None) -> Familiarity:
    """With `earlier`, each sign keeps the more forgiving figures, so no taught grade turns unknown."""
    means, spreads = signs.mean(axis=0), signs.std(axis=0) + 1e-3
    if earlier:
        keep = np.subtract(earlier.means, np.multiply(2, earlier.spreads)) < means - 2 * spreads
        means, spreads = np.where(keep, earlier.means, means), np.where(keep, earlier.spreads, spreads)
    return Familiarity(means=means.tolist(), spreads=spreads.tolist())
