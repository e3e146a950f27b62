"""A head on the backbone's embedding: the grade, and how familiar the item is."""

from dataclasses import dataclass

import numpy as np
from onnx import TensorProto
from sklearn.utils.extmath import randomized_svd

from beltsort.arrays import Array
from beltsort_tools.export.graph import Graph
from beltsort_tools.training.softmax import fit_softmax

_PENALTY = 0.01
_BIAS_INPUT = 0.3
_LIKENESS_SIZE = 96
_MOST_EXEMPLARS = 2000


@dataclass(frozen=True)
class HeadPrior:
    """Works on the embedding's square root, which evens out channels that fire rarely but hard."""

    mean: Array
    scale: Array
    weights: Array
    """The last row is for a constant input."""


@dataclass(frozen=True)
class Head:
    prior: HeadPrior
    """What a later fit starts from and stays close to."""
    projection: Array
    exemplars: Array

    @classmethod
    def fit(cls, embeddings: Array, allowed: Array, earlier: HeadPrior | None = None) -> "Head":
        padded = np.full((len(embeddings), embeddings.shape[1] + 1), _BIAS_INPUT, np.float32)
        features = np.sqrt(embeddings, out=padded[:, :-1], dtype=np.float32)
        mean, spread = features.mean(axis=0), features.std(axis=0)
        scale = 1 / ((spread + 0.5 * spread.mean() + 1e-3) * features.shape[1] ** 0.5)
        mean, scale = (earlier.mean, earlier.scale) if earlier else (mean, scale)
        features -= mean
        features *= scale
        weights = fit_softmax(padded, allowed, _PENALTY, earlier.weights if earlier else None)
        chosen = features[np.random.default_rng(0).permutation(len(features))[:_MOST_EXEMPLARS]]
        projection = randomized_svd(chosen, min(_LIKENESS_SIZE, len(chosen)), n_iter=2, random_state=0)[2].T
        return cls(HeadPrior(mean, scale, weights), projection, chosen @ projection)

    def to_onnx(self) -> bytes:
        """Gives the logits, and three signs that rise with familiarity. The grader weighs them."""
        graph, prior = Graph(), self.prior
        centred = graph.add("Sub", graph.add("Sqrt", "embedding"), prior.mean)
        features = graph.add("Mul", centred, prior.scale.astype(np.float32))
        logits = graph.linear(features, prior.weights[:-1], prior.weights[-1] * _BIAS_INPUT, name="logits")
        # Single precision would double the bundle's size for nothing.
        projection, exemplars = (
            graph.add("Cast", each.astype(np.float16), to=TensorProto.FLOAT)
            for each in (self.projection, self.exemplars.T)
        )
        products = graph.add("MatMul", graph.add("MatMul", features, projection), exemplars)
        lengths = np.linalg.norm(self.exemplars, axis=1).astype(np.float32) + np.float32(1e-6)
        length = graph.add("Add", graph.add("ReduceL2", features, axes=[1]), np.float32(1e-6))
        nearest = graph.add(
            "ReduceMax", graph.add("Sub", graph.add("Add", products, products), lengths**2), axes=[1]
        )
        squared_distance = graph.add(
            "Max", graph.add("Sub", graph.add("Mul", length, length), nearest), np.float32(1e-4)
        )
        signs = (
            graph.add("ReduceMax", logits, axes=[1]),
            graph.add("Neg", graph.add("Log", squared_distance)),
            graph.add("Div", graph.add("ReduceMax", graph.add("Div", products, lengths), axes=[1]), length),
        )
        graph.add("Concat", *signs, axis=1, name="signs")
        return graph.serialise({"embedding": ["count", len(prior.mean)]}, ["logits", "signs"])
