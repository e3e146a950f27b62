"""Fits the votes and the heads to some lessons, and lets them judge others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from beltsort.arrays import Array
from beltsort.graders.onnx_session import open_session
from beltsort_tools.training.case_learning import fit_votes
from beltsort_tools.training.heads import Head, HeadPrior

_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Graders:
    votes: Array
    heads: list[Head]


@dataclass(frozen=True)
class Evidence:
    allowed: Array
    embeddings: Array
    """Lessons x looks x views x embedding."""
    strengths: Any
    """Sparse, with a row for each lesson and light."""
    prior_votes: Array | None = None
    prior_heads: Sequence[HeadPrior] = ()

    @property
    def lights(self) -> int:
        return int(self.strengths.shape[0]) // len(self.allowed)

    def fit(self, rows: Array) -> Graders:
        _, looks, views, _ = self.embeddings.shape
        lit_rows = (rows[:, None] * self.lights + np.arange(self.lights)).ravel()
        votes = fit_votes(
            self.strengths[lit_rows], self.allowed[rows].repeat(self.lights, axis=0), self.prior_votes
        )
        allowed = self.allowed[rows].repeat(views, axis=0)
        priors: Sequence[HeadPrior | None] = [*self.prior_heads, *[None] * looks]
        heads = [
            Head.fit(np.concatenate(self.embeddings[rows, look]), allowed, priors[look])
            for look in range(looks)
        ]
        return Graders(votes, heads)

    def judge(self, rows: Array, graders: Graders) -> tuple[Array, Array]:
        """Logits as lessons x graders x grades with the cases first, and the heads' signs of familiarity."""
        logits, signs = [self.strengths[rows * self.lights] @ graders.votes], []
        for look, head in enumerate(graders.heads):
            session = open_session(head.to_onnx())
            batches = np.array_split(self.embeddings[rows, look, 0], len(rows) // _ROWS_AT_ONCE + 1)
            outputs = [session.run(None, {"embedding": batch.astype(np.float32)}) for batch in batches]
            logits.append(np.concatenate([output[0] for output in outputs]))
            signs.append(np.concatenate([output[1] for output in outputs]))
        return np.stack(logits, axis=1), np.stack(signs, axis=1)
