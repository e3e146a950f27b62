"""Multinomial regression for labels that may allow several grades, which scikit-learn's cannot take."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize

from beltsort.arrays import Array
from beltsort.graders.verdict import softmax
from beltsort_tools.training.lessons import balancing_weights


def fit_softmax(features: Any, allowed: Array, penalty: float, start: Array | None = None) -> Array:
    """Weights of features x grades, pulled towards `start` or zero. The features may be sparse."""
    shape = (features.shape[1], allowed.shape[1])
    prior = np.zeros(shape) if start is None else start
    row_weights = balancing_weights(allowed, 0.75)

    def objective(flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(shape)
        loss, slopes = _loss(features @ weights.astype(np.float32), allowed, row_weights)
        gradient = features.T @ slopes.astype(np.float32) + penalty * (weights - prior)
        return loss + penalty / 2 * float(np.square(weights - prior).sum()), gradient.ravel()

    result = minimize(
        objective, prior.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 80, "ftol": 1e-5}
    )
    return np.asarray(result.x.reshape(shape), np.float32)


def fit_blend(logits: Sequence[Array], allowed: Array) -> list[float]:
    """A weight for each grader's logits that makes the softmax of their sum a calibrated probability."""
    stack = np.array(logits, np.float64)
    even = np.full(len(stack), 1 / len(stack))

    def objective(weights: Array) -> tuple[float, Array]:
        loss, slopes = _loss(np.tensordot(weights, stack, 1), allowed, np.ones(len(allowed)))
        # The pull keeps a few items that are all graded right from proving certainty.
        return loss + float(np.square(weights - even).sum()), (stack * slopes).sum(axis=(1, 2)) + 2 * (
            weights - even
        )

    result = minimize(objective, even, jac=True, method="L-BFGS-B", bounds=[(0.01, None)] * len(even))
    return [round(float(weight), 4) for weight in result.x]


def _loss(logits: Array, allowed: Array, row_weights: Array) -> tuple[float, Array]:
    """The negative log of the probability that the labels allow, and its slopes."""
    probabilities = softmax(logits.astype(np.float64)) + 1e-300
    inside = probabilities * allowed
    total = inside.sum(axis=1, keepdims=True)
    return -float(row_weights @ np.log(total[:, 0])), (probabilities - inside / total) * row_weights[:, None]
