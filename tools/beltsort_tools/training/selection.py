"""Which features mass is estimated from: our own, or the paper's chosen in one of its three ways."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
from sklearn.decomposition import PCA

from beltsort.arrays import Array
from beltsort.graders.relief import STURDY_FEATURES
from beltsort.graders.subject import FLAT_FEATURES

Selection: TypeAlias = Literal["sturdy", "none", "pearson", "pca"]

_MIN_CORRELATION = 0.5
_MOST_COMPONENTS = 11


def select_features(
    names: Sequence[str], features: Array, masses_g: Array, selection: Selection
) -> list[int]:
    """The columns to keep. The predicted grade is always added to them."""
    ours = [column for column, name in enumerate(names) if name in (*FLAT_FEATURES, *STURDY_FEATURES)]
    papers = [column for column in range(len(names)) if column not in ours]
    if selection == "sturdy":
        return ours + [column for column in papers if names[column] == "intensity"]
    offered = papers or ours
    return [offered[place] for place in _as_in_the_paper(features[:, offered], masses_g, selection)]


def _as_in_the_paper(features: Array, masses_g: Array, selection: Selection) -> list[int]:
    standard = (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-9)
    if selection == "pearson":
        correlations = np.abs(standard.T @ (masses_g - masses_g.mean())) / (
            len(masses_g) * masses_g.std() + 1e-9
        )
        return [int(n) for n in np.flatnonzero(correlations >= min(_MIN_CORRELATION, correlations.max()))]
    if selection == "pca":
        # PCA here picks original features: for each component, the one not yet taken that loads it most.
        chosen: list[int] = []
        for loadings in np.abs(PCA(min(_MOST_COMPONENTS, *standard.shape)).fit(standard).components_):
            loadings[chosen] = -1
            chosen.append(int(loadings.argmax()))
        return sorted(chosen)
    return list(range(features.shape[1]))
