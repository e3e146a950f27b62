"""A head on the backbone's embedding: the grade, and how familiar the item is."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils.extmath import randomized_svd

from beltsort.arrays import Array
from beltsort_tools.export.graph import Graph
from beltsort_tools.training.softmax import fit_softmax

_PENALTY = 0.01
_LIKENESS_SIZE = 96
_MOST_EXEMPLARS = 2000


@dataclass(frozen=True)
class Head:
    """Works on the embedding's square root, which evens out channels that fire rarely but hard."""

    mean: Array
    scale: Array
    weights: Array
    """The last row is the bias."""
    projection: Array
    exemplars: Array

    @classmethod
    def fit(cls, embeddings: Array, allowed: Array, with_exemplars: bool = True) -> "Head":
        roots = np.sqrt(embeddings, dtype=np.float32)
        mean, spread = roots.mean(axis=0), roots.std(axis=0)
        scale = 1 / ((spread + 0.5 * spread.mean() + 1e-3) * roots.shape[1] ** 0.5)
        features = (roots - mean) * scale
        weights = fit_softmax(np.pad(features, ((0, 0), (0, 1)), constant_values=0.3), allowed, _PENALTY)
        weights[-1] *= 0.3
        chosen = features[
            np.random.default_rng(0).permutation(len(features))[: _MOST_EXEMPLARS if with_exemplars else 1]
        ]
        projection = randomized_svd(chosen, min(_LIKENESS_SIZE, len(chosen)), n_iter=2, random_state=0)[2].T
        return cls(mean, scale, weights, projection, _unit(chosen @ projection))

    def logits(self, embeddings: Array) -> Array:
        return np.asarray(self._features(embeddings) @ self.weights[:-1] + self.weights[-1])

    def familiarity(self, embeddings: Array) -> Array:
        return np.asarray(
            (_unit(self._features(embeddings)) @ self.projection @ self.exemplars.T).max(axis=1)
        )

    def to_onnx(self) -> bytes:
        graph = Graph()
        centred = graph.add("Sub", graph.add("Sqrt", "embedding"), self.mean)
        features = graph.add("Mul", centred, self.scale.astype(np.float32))
        graph.linear(features, self.weights[:-1], self.weights[-1], name="logits")
        projected = graph.add(
            "MatMul", graph.add("LpNormalization", features), self.projection.astype(np.float32)
        )
        likeness = graph.add("MatMul", projected, self.exemplars.T.astype(np.float32))
        graph.add("ReduceMax", likeness, axes=[1], keepdims=0, name="familiarity")
        return graph.serialise({"embedding": ["count", len(self.mean)]}, ["logits", "familiarity"])

    def _features(self, embeddings: Array) -> Array:
        return np.asarray((np.sqrt(embeddings, dtype=np.float32) - self.mean) * self.scale)


def _unit(rows: Array) -> Array:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9))
