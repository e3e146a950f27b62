"""The mass network: one hidden layer of 2n + 1 rectified nodes, on top of a linear fit of log mass."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor

from beltsort.arrays import Array
from beltsort.graders.onnx_session import open_session
from beltsort_tools.export.graph import Graph

_MEMBERS = 3
"""Small networks on few items vary with their seed, so several are averaged."""
_PENALTIES = (0.3, 1.5, 30.0)
_CLEARLY_BETTER = 0.75
"""The network bends the linear fit only if that cuts the error on unseen items to this share."""
_MIN_ITEMS_TO_BEND = 30


@dataclass(frozen=True)
class Bpnn:
    """The linear part carries sizes beyond those taught, where a network alone would level off."""

    floors: Array
    """Added before the logarithm, so that a feature may be 0."""
    mean: Array
    spread: Array
    linear: Array
    hidden: Array
    hidden_bias: Array
    output: Array
    output_bias: Array
    bend_limits: Array
    """An odd item is corrected no further than the taught ones were."""
    bias: float

    @classmethod
    def fit(cls, features: Array, probabilities: Array, masses_g: Array, items: Array) -> "Bpnn":
        grade_count, floors = (
            probabilities.shape[1],
            np.maximum(0.05 * features.mean(axis=0) - features.min(axis=0), 1e-3),
        )
        features = np.log(features + floors)
        mean = np.pad(features.mean(axis=0), (0, grade_count))
        spread = np.pad(features.std(axis=0) + 0.02, (0, grade_count), constant_values=0.5)
        inputs, targets = (np.hstack([features, probabilities]) - mean) / spread, np.log(masses_g)
        # Ten pictures of one item are one fact about mass.
        _, groups, repeats = np.unique(items, return_inverse=True, return_counts=True)
        # Heavy items count for more, because the error that matters is in grams.
        weights = np.sqrt(masses_g / masses_g.mean()) / repeats[groups]
        ridge = Ridge(0.2).fit(inputs, targets, weights)
        residuals = targets - ridge.predict(inputs)

        def member(rows: Array, penalty: float, seed: int = 0) -> MLPRegressor:
            network = MLPRegressor(
                hidden_layer_sizes=2 * inputs.shape[1] + 1, solver="lbfgs", alpha=penalty, random_state=seed
            )
            return network.fit(inputs[rows], residuals[rows], weights[rows])

        def unseen_error(penalty: float) -> float:
            errors = member(groups % 4 > 0, penalty).predict(inputs) - residuals
            error = float(np.average(errors**2, weights=weights * (groups % 4 == 0)))
            return error * (_CLEARLY_BETTER if penalty == max(_PENALTIES) else 1)

        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            penalty = (
                min(_PENALTIES, key=unseen_error) if len(repeats) >= _MIN_ITEMS_TO_BEND else max(_PENALTIES)
            )
            members = [member(groups >= 0, penalty, seed) for seed in range(_MEMBERS)]
        bends = np.mean([each.predict(inputs) for each in members], axis=0)
        fitted = ridge.predict(inputs) + bends
        # A fit of logarithms underestimates sums, and bales are sold by the sum.
        unbias = np.log(masses_g.sum() / np.exp(fitted).sum())
        return cls(
            floors,
            mean,
            spread,
            ridge.coef_,
            np.hstack([each.coefs_[0] for each in members]),
            np.concatenate([each.intercepts_[0] for each in members]),
            np.concatenate([each.coefs_[1][:, 0] for each in members]) / _MEMBERS,
            np.mean([each.intercepts_[1] for each in members], axis=0),
            np.quantile(bends, [0.002, 0.998]).astype(np.float32),
            float(ridge.intercept_ + unbias),
        )

    def predict(self, features: Array, probabilities: Array) -> Array:
        inputs = np.hstack([features, probabilities]).astype(np.float32)
        return np.asarray(open_session(self.to_onnx()).run(None, {"features": inputs})[0][:, 0])

    def to_onnx(self) -> bytes:
        graph = Graph()
        sizes = np.arange(len(self.mean)) < len(self.floors)
        floors = np.pad(self.floors, (0, len(sizes) - len(self.floors)), constant_values=1).astype(np.float32)
        logs = graph.add("Where", sizes, graph.add("Log", graph.add("Add", "features", floors)), "features")
        centred = graph.add("Sub", logs, self.mean.astype(np.float32))
        inputs = graph.add("Div", centred, self.spread.astype(np.float32))
        hidden = graph.add("Relu", graph.linear(inputs, self.hidden, self.hidden_bias))
        bend = graph.add(
            "Clip", graph.linear(hidden, self.output[:, None], self.output_bias), *self.bend_limits
        )
        log_mass = graph.add("Add", graph.linear(inputs, self.linear[:, None], np.array([self.bias])), bend)
        graph.add("Exp", log_mass, name="mass_g")
        return graph.serialise({"features": ["count", len(self.mean)]}, ["mass_g"])
