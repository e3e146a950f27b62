"""The comparison of mass estimators in Díaz-Romero et al., cross-validated by item."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, get_args

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from beltsort.arrays import Array
from beltsort_tools.evaluation.metrics import MassScore
from beltsort_tools.training.mass import Weighed
from beltsort_tools.training.selection import Selection, select_features
from beltsort_tools.training.train import Trained

MIN_COMPARED_ITEMS = 20

# The paper's own settings.
_REGRESSORS: dict[str, Callable[[], Any]] = {
    "LR": LinearRegression,
    "SVR": partial(SVR, C=300, gamma=0.001),
    "KNR": partial(KNeighborsRegressor, n_neighbors=8),
    "DTR": partial(DecisionTreeRegressor, min_samples_leaf=2, max_features=4, random_state=0),
    "RFR": partial(RandomForestRegressor, n_estimators=192, random_state=0, n_jobs=-1),
}


def compare_mass_methods(trained: Trained) -> Iterator[tuple[str, str, MassScore]]:
    """The method, the feature selection and the score. The grade that they read is always a predicted one."""
    weighed = Weighed.among(trained.notes)
    masses_g, folds, grades = (
        weighed.masses_g,
        trained.folds[weighed.rows],
        trained.probabilities[weighed.rows],
    )

    def cross_validate(estimate: Callable[[Array], Array]) -> MassScore:
        estimates_g = np.zeros(len(masses_g))
        for fold in np.unique(folds):
            estimates_g[folds == fold] = estimate(folds != fold)[folds == fold]
        return MassScore.of(masses_g, estimates_g)

    def by_density(sizes: Array, seen: Array) -> Array:
        called = grades.argmax(axis=1)
        overall = masses_g[seen].sum() / sizes[seen].sum()
        rows = [seen & (called == grade) for grade in range(grades.shape[1])]
        return np.asarray(
            sizes
            * np.array([masses_g[r].sum() / sizes[r].sum() if r.any() else overall for r in rows])[called]
        )

    def by_regressor(name: str, selection: Selection, seen: Array) -> Array:
        columns = select_features(weighed.names, weighed.features[seen], masses_g[seen], selection)
        inputs = np.hstack([weighed.features[:, columns], grades])
        pipeline = make_pipeline(StandardScaler(), _REGRESSORS[name]())
        model = TransformedTargetRegressor(pipeline, transformer=StandardScaler())
        return np.asarray(model.fit(inputs[seen], masses_g[seen]).predict(inputs))

    def by_densenet(seen: Array) -> Array:
        embeddings = np.sqrt(
            np.array([trained.notes[row].embeddings[-1, 0] for row in weighed.rows], np.float64)
        )
        # A look is stretched to a square, which hides the size that the paper's network could see.
        log_areas = np.log(weighed.features[:, weighed.names.index("area_mm2")])
        inputs = np.column_stack([embeddings, 100 * log_areas])
        with warnings.catch_warnings(action="ignore"):
            model = RidgeCV(np.logspace(-1, 3, 9)).fit(inputs[seen], np.log(masses_g[seen]))
        return np.asarray(np.exp(model.predict(inputs)))

    size, name = (
        ("intensity", "volume x density") if "intensity" in weighed.names else ("area_mm2", "area x density")
    )
    yield name, "-", cross_validate(partial(by_density, weighed.features[:, weighed.names.index(size)]))
    for selection in get_args(Selection):
        for name in _REGRESSORS:
            yield name, selection, cross_validate(partial(by_regressor, name, selection))
        yield (
            "BPNN",
            selection,
            MassScore.of(masses_g, weighed.cross_predict(trained.probabilities, selection, trained.folds)),
        )
    yield "DenseNet regression", "-", cross_validate(by_densenet)
