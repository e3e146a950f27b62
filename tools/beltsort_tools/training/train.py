"""Fits a bundle, and scores it on items that each part was not fitted to."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from beltsort.arrays import Array
from beltsort.graders.bundle import IMAGENET_BACKBONE, MASS_MODEL, Bundle, backbone_name, head_name
from beltsort.graders.cases import CaseBase
from beltsort.graders.manifest import Fusion, Manifest, MassInputs
from beltsort.graders.mass_table import MassTable
from beltsort.graders.network import Backbones
from beltsort.graders.subject import Input
from beltsort.graders.votes import VOTES_PER_LOGIT, is_rule
from beltsort.grades import GradeTree
from beltsort_tools.evaluation.metrics import MassScore
from beltsort_tools.training import case_learning
from beltsort_tools.training.calibration import LOOK_AGAIN_BELOW, fit_fusion, fuse, usual_signs
from beltsort_tools.training.evidence import Evidence
from beltsort_tools.training.lessons import Labels, Lesson, assign_folds
from beltsort_tools.training.mass import MIN_WEIGHED, Weighed, fit_mass_table, with_piles
from beltsort_tools.training.memory import MEMORY, Memory
from beltsort_tools.training.selection import Selection
from beltsort_tools.training.study import Notes, Progress, Variation, on_all_cores, take_notes, turned

FIRST_LOOK_PX = 96
_CLOSER_LOOKS_PX = (160, 224)
_FOLDS = 5
_ENOUGH_VIEWS, _MOST_VIEWS = 480, 4
_MIN_CONFIDENCE = 0.5
_MIN_FAMILIARITY = -2.0
_MIN_TO_CALIBRATE = 10
_NEW_CASES = 2000
_MOST_RELIT = 3000
"""More pictures than this show enough kinds of light themselves, and would only fill the memory."""


@dataclass(frozen=True)
class Recipe:
    inputs: Sequence[Input] = ()
    """Colour if empty, and depth too if every lesson has it."""
    base: Bundle | None = None
    """A bundle to add to. Its backbones and looks are kept."""
    piles_g: Mapping[str, float] = field(default_factory=dict)
    selection: Selection = "sturdy"
    backbones: Mapping[Input, bytes] | None = None
    looks_px: Sequence[int] = ()
    unseen_items: Collection[str] | None = None
    """For a backbone that was itself fitted to the lessons: the items that it did not see."""
    views: int = 0
    vary: Variation = turned


@dataclass(frozen=True)
class Trained:
    bundle: Bundle
    notes: list[Notes]
    """The new lessons', then those that the base bundle remembered."""
    folds: Array
    scored: Array
    """The rows of `notes` that were graded unseen."""
    probabilities: Array

    def guesses(self) -> list[tuple[str, str]]:
        """The label and the best guess of each scored lesson."""
        tree = GradeTree(self.bundle.manifest.grades)
        return [
            (self.notes[row].grade, tree.likeliest(self.probabilities[row])[-1][0]) for row in self.scored
        ]

    def mass_score(self, selection: Selection) -> MassScore | None:
        if len((weighed := Weighed.among(self.notes)).rows) < MIN_WEIGHED:
            return None
        with threadpool_limits(1):
            estimates_g = weighed.cross_predict(self.probabilities, selection, self.folds)
        counted = np.isin(weighed.rows, self.scored) & np.isfinite(estimates_g)
        return MassScore.of(weighed.masses_g[counted], estimates_g[counted]) if counted.any() else None


def train_bundle(
    lessons: Sequence[Lesson], progress: Progress = lambda *_: None, recipe: Recipe | None = None
) -> Trained:
    recipe = recipe or Recipe()
    with threadpool_limits(1):
        return _train(lessons, recipe, progress)


def _train(lessons: Sequence[Lesson], recipe: Recipe, progress: Progress) -> Trained:
    base = recipe.base
    backbones, looks_px = _network_for(lessons, recipe)
    views = recipe.views or min(max(_ENOUGH_VIEWS // len(lessons) // len(backbones), 1), _MOST_VIEWS)
    memory = Memory.of(base, views) if base else Memory([], [])
    fresh = take_notes(lessons, Backbones(backbones), looks_px, views, recipe.vary, progress)
    notes = [*fresh, *memory.notes]
    labels = Labels.of([each.grade for each in notes], base.manifest.grades if base else ())
    cases, evidence = _gather_evidence(lessons, notes, labels, base, memory, progress)

    folds = assign_folds([each.grade for each in notes], [each.item for each in notes], _FOLDS)
    is_new = np.arange(len(notes)) < len(fresh)
    if recipe.unseen_items is None:
        tests = [is_new & (folds == fold) for fold in range(_FOLDS)]
    else:
        tests = [np.array([each.item in recipe.unseen_items for each in notes])]
    tests = [test for test in tests if test.any() and not test.all()]
    fitted_to = [np.flatnonzero(~test) for test in tests] + [np.arange(len(notes))]
    *partial, graders = on_all_cores(
        lambda n: evidence.fit(fitted_to[n]), len(fitted_to), "Fitting", progress
    )
    logits, signs = evidence.judge(fitted_to[-1], graders)
    scored = np.zeros(len(notes), bool)
    for test, blind in zip(tests, partial, strict=True):
        logits[test], signs[test] = evidence.judge(np.flatnonzero(test), blind)
        scored |= test

    def fusion_from(rows: Array) -> Fusion:
        # New lessons of one or two grades say nothing of how the graders compare on all of them.
        if base and 2 * len({each.grade for each in fresh}) < len(labels.grades) + 2:
            return base.manifest.fusion
        return fit_fusion(logits[rows], labels.allowed[rows])

    probabilities = np.zeros(labels.allowed.shape)
    for fold in np.unique(folds):
        probabilities[folds == fold] = fuse(fusion_from(scored & (folds != fold)), logits[folds == fold])
    calibrated = scored if scored.any() else is_new
    earlier_signs = base.manifest.familiarity if base else [None] * len(looks_px)
    manifest = Manifest(
        grades=labels.grades,
        backbones={kind: hashlib.sha256(model).hexdigest() for kind, model in backbones.items()},
        looks_px=list(looks_px),
        fusion=fusion_from(scored),
        look_again_below=list(LOOK_AGAIN_BELOW[: len(looks_px) - 1]),
        min_confidence=_MIN_CONFIDENCE,
        familiarity=[usual_signs(signs[calibrated, look], each) for look, each in enumerate(earlier_signs)],
        # A handful of items says too little to refuse any.
        min_familiarity=_MIN_FAMILIARITY if base or scored.sum() >= _MIN_TO_CALIBRATE else -1e9,
    )
    parts = {backbone_name(kind): model for kind, model in backbones.items()}
    parts |= {head_name(look): head.to_onnx() for look, head in enumerate(graders.heads)}
    parts[MEMORY] = Memory(notes, [head.prior for head in graders.heads]).to_bytes()
    if len((weighed := Weighed.among(notes)).rows) >= MIN_WEIGHED:
        bpnn, columns = weighed.fit(probabilities, recipe.selection)
        parts[MASS_MODEL] = bpnn.to_onnx()
        manifest = manifest.model_copy(
            update={"mass": MassInputs(features=[weighed.names[n] for n in columns])}
        )
    rules = [case for case in base.cases.cases if is_rule(case)] if base else []
    masses = with_piles(
        fit_mass_table(notes, labels, base.masses if base else MassTable({})), fresh, recipe.piles_g
    )
    all_cases = CaseBase([*rules, *case_learning.with_votes(cases, graders.votes, labels.grades)])
    return Trained(
        Bundle(manifest, all_cases, masses, parts), notes, folds, np.flatnonzero(scored), probabilities
    )


def _network_for(lessons: Sequence[Lesson], recipe: Recipe) -> tuple[Mapping[Input, bytes], Sequence[int]]:
    if base := recipe.base:
        return {
            kind: base.parts[backbone_name(kind)] for kind in base.manifest.backbones
        }, base.manifest.looks_px
    # The closer look is no larger than the pictures have detail for.
    sizes_px = [max(lesson.load().picture.shape) for lesson in lessons[:: len(lessons) // 15 + 1]]
    closer_px = _CLOSER_LOOKS_PX[int(np.median(sizes_px) > _CLOSER_LOOKS_PX[1])]
    backbones = recipe.backbones or dict.fromkeys(
        recipe.inputs or inputs_of(lessons), IMAGENET_BACKBONE.read_bytes()
    )
    return backbones, recipe.looks_px or (FIRST_LOOK_PX, closer_px)


def inputs_of(lessons: Sequence[Lesson]) -> list[Input]:
    return ["colour", "depth"] if all(lesson.has_depth for lesson in lessons) else ["colour"]


def _gather_evidence(
    lessons: Sequence[Lesson],
    notes: list[Notes],
    labels: Labels,
    base: Bundle | None,
    memory: Memory,
    progress: Progress,
) -> tuple[CaseBase, Evidence]:
    kept = [case for case in base.cases.cases if not is_rule(case)] if base else []
    count = min(len(kept) + _NEW_CASES, 2 * case_learning.MOST_CASES) if kept else case_learning.MOST_CASES
    cases = case_learning.choose_cases([each.cells for each in notes[: len(lessons)]], count, kept)

    lights = len(case_learning.LIGHTS) if len(notes) <= _MOST_RELIT else 1

    def match(row: int) -> Any:
        if row >= len(lessons):
            return case_learning.strengths_of([notes[row].cells] * lights, cases)
        return case_learning.strengths_of(case_learning.relit_cells(lessons[row].load(), lights), cases)

    strengths = sparse.vstack(list(on_all_cores(match, len(notes), "Matching cases", progress)), "csr")
    evidence = Evidence(labels.allowed, np.array([each.embeddings for each in notes]), strengths)
    if not base:
        return cases, evidence
    votes = (
        np.array([[case.votes.get(grade, 0) for grade in labels.grades] for case in cases.cases])
        / VOTES_PER_LOGIT
    )
    columns = np.array([[old == new for new in labels.grades] for old in base.manifest.grades], np.float32)
    heads = [replace(head, weights=head.weights @ columns) for head in memory.heads]
    return cases, replace(evidence, prior_votes=votes.reshape(-1, len(labels.grades)), prior_heads=heads)
