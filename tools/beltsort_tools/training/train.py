"""Fits a bundle, and scores it on items that each part was not fitted to."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from beltsort.arrays import Array
from beltsort.graders.bundle import BACKBONE, IMAGENET_BACKBONE, MASS_MODEL, Bundle, head_name
from beltsort.graders.cases import CaseBase
from beltsort.graders.manifest import Familiarity, Fusion, Manifest, MassInputs
from beltsort.graders.mass_table import MassTable
from beltsort.graders.network import Backbone
from beltsort.graders.onnx_session import open_session
from beltsort.graders.verdict import softmax
from beltsort.grades import GradeTree, is_kind_of
from beltsort_tools.training import case_learning
from beltsort_tools.training.bpnn import Bpnn
from beltsort_tools.training.heads import Head
from beltsort_tools.training.lessons import Labels, Lesson, assign_folds
from beltsort_tools.training.softmax import fit_blend
from beltsort_tools.training.study import Notes, Progress, on_all_cores, take_notes

LOOKS_PX = (96, 160)
_FOLDS = 5
_LOOK_AGAIN_BELOW = 0.9
_MIN_CONFIDENCE = 0.5
_MIN_FAMILIARITY = -2.0
_MIN_WEIGHED = 10


@dataclass(frozen=True)
class Trained:
    bundle: Bundle
    right: dict[str, tuple[int, int]]
    """For each label, how many unseen pictures were graded right, and of how many."""


@dataclass(frozen=True)
class _Evidence:
    """What the graders' parts are fitted to."""

    allowed: Array
    embeddings: Array
    """Lessons x looks x turns x embedding."""
    strengths: Any
    """Sparse, with a row for each lesson and light."""

    def fit(self, rows: Array) -> tuple[Array, list[Head]]:
        lights, turns = len(case_learning.LIGHTS), self.embeddings.shape[2]
        lit_rows = (rows[:, None] * lights + np.arange(lights)).ravel()
        votes = case_learning.fit_votes(self.strengths[lit_rows], self.allowed[rows].repeat(lights, axis=0))
        heads = [
            Head.fit(np.concatenate(self.embeddings[rows, look]), self.allowed[rows].repeat(turns, axis=0))
            for look in range(self.embeddings.shape[1])
        ]
        return votes, heads

    def judge(self, rows: Array, votes: Array, heads: list[Head]) -> tuple[Array, Array]:
        """Logits as lessons x graders x grades, the cases first, and the heads' signs."""
        cases = self.strengths[rows * len(case_learning.LIGHTS)] @ votes
        outputs = [
            open_session(head.to_onnx()).run(
                None, {"embedding": self.embeddings[rows, look, 0].astype(np.float32)}
            )
            for look, head in enumerate(heads)
        ]
        logits, signs = zip(*outputs, strict=True)
        return np.stack([cases, *logits], axis=1), np.stack(signs, axis=1)


def train_bundle(lessons: Sequence[Lesson], progress: Progress = lambda *_: None) -> Trained:
    backbone = IMAGENET_BACKBONE.read_bytes()
    names = [lesson.grade for lesson in lessons]
    labels = Labels.of(names)
    with threadpool_limits(1):
        notes = take_notes(lessons, Backbone(backbone), LOOKS_PX, progress)
        pool = case_learning.join_cells([each.cells for each in notes])
        cases = case_learning.choose_cases(pool, case_learning.MOST_CASES, np.random.default_rng(0))

        def match(index: int) -> Any:
            return case_learning.strengths_of(case_learning.relit_cells(lessons[index].load()), cases)

        strengths = sparse.vstack(list(on_all_cores(match, len(lessons), "Matching cases", progress)), "csr")
        evidence = _Evidence(labels.allowed, np.array([each.embeddings for each in notes]), strengths)
        folds = assign_folds(names, [lesson.item for lesson in lessons], _FOLDS)
        splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]
        splits = [(seen, unseen) for seen, unseen in splits if len(seen)]
        fitted_to = [seen for seen, _ in splits] + [np.arange(len(lessons))]
        *partial, (votes, heads) = on_all_cores(
            lambda n: evidence.fit(fitted_to[n]), len(fitted_to), "Fitting", progress
        )

    logits, signs = evidence.judge(fitted_to[-1], votes, heads)
    scored = np.zeros(len(lessons), bool)
    for (_, unseen), parts in zip(splits, partial, strict=True):
        logits[unseen], signs[unseen] = evidence.judge(unseen, *parts)
        scored[unseen] = True
    probabilities = np.zeros(labels.allowed.shape)
    for fold in np.unique(folds):
        others = scored & (folds != fold)
        probabilities[folds == fold] = _fuse(
            _fit_fusion(logits[others], labels.allowed[others]), logits[folds == fold]
        )

    mass_inputs, masses, mass_parts = _fit_mass(lessons, notes, labels, probabilities)
    manifest = Manifest(
        grades=labels.grades,
        backbone_sha256=hashlib.sha256(backbone).hexdigest(),
        looks_px=list(LOOKS_PX),
        fusion=_fit_fusion(logits[scored], labels.allowed[scored]),
        look_again_below=_LOOK_AGAIN_BELOW,
        min_confidence=_MIN_CONFIDENCE,
        familiarity=[_usual(each) for each in signs.transpose(1, 0, 2)],
        # A handful of items says too little to refuse any.
        min_familiarity=_MIN_FAMILIARITY if scored.sum() >= 10 else -1e9,
        mass=mass_inputs,
    )
    files = {
        BACKBONE: backbone,
        **{head_name(look): head.to_onnx() for look, head in enumerate(heads)},
        **mass_parts,
    }
    bundle = Bundle(manifest, CaseBase(case_learning.with_votes(cases, votes, labels.grades)), masses, files)
    tree = GradeTree(labels.grades)
    right: dict[str, list[bool]] = {name: [] for name in sorted(names)}
    for row in np.flatnonzero(scored):
        right[names[row]].append(is_kind_of(tree.likeliest(probabilities[row])[-1][0], names[row]))
    return Trained(bundle, {name: (sum(each), len(each)) for name, each in right.items()})


def _fit_fusion(logits: Array, allowed: Array) -> Fusion:
    cases, *looks = logits.transpose(1, 0, 2)
    counts = range(1, len(looks) + 1)
    return Fusion(
        cases=fit_blend([cases], allowed)[0],
        network=[fit_blend(looks[:count], allowed) for count in counts],
        fused=[fit_blend([cases, *looks[:count]], allowed) for count in counts],
    )


def _fuse(fusion: Fusion, logits: Array) -> Array:
    """The fused probabilities of many items, each after as many looks as the belt would give it."""
    probabilities = np.zeros((len(logits), logits.shape[2]))
    for weights in fusion.fused:
        doubtful = probabilities.max(axis=1) < _LOOK_AGAIN_BELOW
        probabilities[doubtful] = softmax(np.array(weights) @ logits[doubtful, : len(weights)])
    return probabilities


def _usual(signs: Array) -> Familiarity:
    return Familiarity(means=signs.mean(axis=0).tolist(), spreads=(signs.std(axis=0) + 1e-3).tolist())


def _fit_mass(
    lessons: Sequence[Lesson], notes: Sequence[Notes], labels: Labels, probabilities: Array
) -> tuple[MassInputs | None, MassTable, dict[str, bytes]]:
    """The BPNN learns from the grades predicted for unseen items, which is what it gets on the belt."""
    weighed = [row for row, lesson in enumerate(lessons) if lesson.mass_g and notes[row].features]
    masses_g = np.array([lessons[row].mass_g for row in weighed])
    areas_m2 = np.array([notes[row].area_mm2 / 1e6 for row in weighed])
    measured = {
        grade: float(masses_g[rows].sum() / areas_m2[rows].sum())
        for grade, rows in zip(labels.grades, labels.allowed[weighed].T, strict=True)
        if rows.any()
    }
    table = MassTable({grade: MassTable(measured).lookup(grade) for grade in labels.grades})
    if len(weighed) < _MIN_WEIGHED:
        return None, table, {}
    features = [notes[row].features or {} for row in weighed]
    bpnn = Bpnn.fit(np.array([list(each.values()) for each in features]), probabilities[weighed], masses_g)
    return MassInputs(features=list(features[0]), grades=list(measured)), table, {MASS_MODEL: bpnn.to_onnx()}
