"""The mass network: one hidden layer of 2n + 1 rectified nodes, on top of a linear fit of log mass."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor

from beltsort.arrays import Array
from beltsort_tools.export.graph import Graph

_MEMBERS = 3
"""Small networks on few items vary with their seed, so several are averaged."""
_PENALTY = 0.5


@dataclass(frozen=True)
class Bpnn:
    """The linear part carries sizes beyond those taught, where a network alone would level off."""

    mean: Array
    spread: Array
    linear: Array
    hidden: Array
    hidden_bias: Array
    output: Array
    bias: float

    @classmethod
    def fit(cls, features: Array, probabilities: Array, masses_g: Array) -> "Bpnn":
        grade_count = probabilities.shape[1]
        mean = np.pad(features.mean(axis=0), (0, grade_count))
        spread = np.pad(features.std(axis=0) + 0.02, (0, grade_count), constant_values=0.5)
        inputs, targets = (np.hstack([features, probabilities]) - mean) / spread, np.log(masses_g)
        ridge = Ridge(1.0).fit(inputs, targets)
        residuals = targets - ridge.predict(inputs)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            members = [
                MLPRegressor(
                    hidden_layer_sizes=2 * inputs.shape[1] + 1,
                    solver="lbfgs",
                    alpha=_PENALTY,
                    random_state=seed,
                ).fit(inputs, residuals)
                for seed in range(_MEMBERS)
            ]
        fitted = ridge.predict(inputs) + np.mean([member.predict(inputs) for member in members], axis=0)
        # A fit of logarithms underestimates sums, and bales are sold by the sum.
        unbias = np.log(masses_g.sum() / np.exp(fitted).sum())
        return cls(
            mean,
            spread,
            ridge.coef_,
            np.hstack([member.coefs_[0] for member in members]),
            np.concatenate([member.intercepts_[0] for member in members]),
            np.concatenate([member.coefs_[1][:, 0] for member in members]) / _MEMBERS,
            float(ridge.intercept_ + np.mean([member.intercepts_[1] for member in members]) + unbias),
        )

    def to_onnx(self) -> bytes:
        graph = Graph()
        centred = graph.add("Sub", "features", self.mean.astype(np.float32))
        inputs = graph.add("Div", centred, self.spread.astype(np.float32))
        hidden = graph.add("Relu", graph.linear(inputs, self.hidden, self.hidden_bias))
        both = graph.add("Concat", inputs, hidden, axis=1)
        log_mass = graph.linear(
            both, np.concatenate([self.linear, self.output])[:, None], np.array([self.bias])
        )
        graph.add("Exp", log_mass, name="mass_g")
        return graph.serialise({"features": ["count", len(self.mean)]}, ["mass_g"])
