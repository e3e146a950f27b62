"""From lessons to a bundle with a backbone of its own."""

import hashlib
import io
import tempfile
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from sklearn.model_selection import StratifiedGroupKFold

from beltsort.arrays import Array
from beltsort.errors import UserError
from beltsort.files.text import write_atomically
from beltsort.graders.bundle import Bundle, backbone_name
from beltsort.graders.network import Backbones
from beltsort.graders.subject import Input
from beltsort_tools.export.check import ExportCheck, check_export
from beltsort_tools.export.densenet import densenet_steps, imagenet_weights
from beltsort_tools.export.float_model import float_backbone
from beltsort_tools.export.int8_model import RANGE_PICTURES, int8_backbone
from beltsort_tools.finetune.augment import STORED_PX, augment_all, augmented
from beltsort_tools.finetune.fitting import Examples, fit_network
from beltsort_tools.finetune.network import JointNetwork, Trunk
from beltsort_tools.training.lessons import Labels, Lesson
from beltsort_tools.training.study import Progress, load_for, on_all_cores
from beltsort_tools.training.train import FIRST_LOOK_PX, Recipe, Trained, inputs_of, train_bundle

MIN_ITEMS = 20
_LOOKS_PX = (FIRST_LOOK_PX, 160, 160)
_HELD_BACK_FOLDS = 10
_HEAD_VIEWS = 4
_SHAPE = ("area_mm2", "length_mm", "width_mm", "intensity")


@dataclass(frozen=True)
class Tuning:
    epochs: int
    seed: int
    device: str
    with_teacher: bool


@dataclass(frozen=True)
class Finetuned:
    trained: Trained
    float_bundle: Bundle
    """The same heads on the float backbones, to compare with."""
    check: ExportCheck


def finetune_bundle(
    lessons: Sequence[Lesson], recipe: Recipe, tuning: Tuning, work: Path, progress: Progress
) -> Finetuned:
    """Checkpoints in `work` are named by a hash of data and settings, so only the same run resumes."""
    # Numbers, because names hold the path to the data, and the split must not depend on that.
    numbers = {item: number for number, item in enumerate(dict.fromkeys(lesson.item for lesson in lessons))}
    items = [numbers[lesson.item] for lesson in lessons]
    if len(set(items)) < MIN_ITEMS:
        raise UserError(f"finetune needs at least {MIN_ITEMS} items, and got {len(set(items))}. Use train.")
    device = _device(tuning.device)
    rows, held_back = _split([lesson.grade for lesson in lessons], items, tuning.seed)
    work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=work) as scratch:
        inputs = recipe.inputs or inputs_of(lessons)
        pictures = np.memmap(
            scratch, np.uint8, "w+", shape=(len(lessons), len(inputs), STORED_PX, STORED_PX, 3)
        )
        examples = _prepare(lessons, inputs, pictures, progress)
        digest = hashlib.sha256(repr((tuning.epochs, tuning.seed, tuning.with_teacher, inputs)).encode())
        for values in (pictures, examples.allowed, examples.log_masses, held_back):
            digest.update(values.data)
        run = work / digest.hexdigest()[:16]
        if tuning.with_teacher:
            examples = replace(
                examples, teacher=_teacher(pictures, run.with_suffix(".npy"), device, progress)
            )
        torch.manual_seed(tuning.seed)
        weights = _starting_weights()
        teacher_size = 0 if examples.teacher is None else examples.teacher.shape[1]
        network = JointNetwork(
            [Trunk(weights) for _ in inputs], examples.allowed.shape[1], teacher_size, len(_SHAPE)
        )
        network.to(device, memory_format=torch.channels_last)
        fit_network(network, examples, rows, tuning.epochs, tuning.seed, run.with_suffix(".pt"), progress)
        floats, int8s, check = _export(network.cpu(), examples, rows, held_back, progress)
    unseen = {lessons[row].item for row in held_back}
    recipe = replace(
        recipe, backbones=int8s, looks_px=_LOOKS_PX, unseen_items=unseen, views=_HEAD_VIEWS, vary=augmented
    )
    trained = train_bundle(lessons, progress, recipe)
    hashes = {kind: hashlib.sha256(model).hexdigest() for kind, model in floats.items()}
    float_bundle = replace(
        trained.bundle,
        manifest=trained.bundle.manifest.model_copy(update={"backbones": hashes}),
        parts={**trained.bundle.parts, **{backbone_name(kind): model for kind, model in floats.items()}},
    )
    return Finetuned(trained, float_bundle, check)


def _split(grades: list[str], items: list[int], seed: int) -> tuple[Array, Array]:
    """The rows to learn from, and a tenth of the items to calibrate and score on."""
    if (folds := min(_HELD_BACK_FOLDS, max(Counter(grades).values()))) < 2:
        raise UserError("finetune needs several pictures of a grade, and each grade has one. Use train.")
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about grades rarer than the folds
        rows, held_back = next(
            StratifiedGroupKFold(folds, shuffle=True, random_state=seed).split(grades, grades, items)
        )
    return rows, held_back


def _device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise UserError("--device cuda: PyTorch sees no GPU. Use --device cpu.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def _starting_weights() -> dict[str, Array]:
    try:
        return dict(imagenet_weights())
    except OSError as error:
        raise UserError(f"The ImageNet weights did not download ({error}). Check the connection.") from None


def _prepare(
    lessons: Sequence[Lesson], inputs: Sequence[Input], pictures: Array, progress: Progress
) -> Examples:
    def read(row: int) -> list[float]:
        subject = load_for(lessons[row], inputs)
        pictures[row] = subject.looks(STORED_PX, inputs)
        mass_g = lessons[row].mass_g if subject.mm_per_px else None
        return [*(subject.features.get(name, 0) + 1 for name in _SHAPE), mass_g or np.nan]

    logs = np.log(list(on_all_cores(read, len(lessons), "Reading pictures", progress)), dtype=np.float32)
    if (weighed := np.isfinite(logs[:, -1])).any():
        logs = (logs - logs[weighed].mean(axis=0)) / (logs[weighed].std(axis=0) + 0.02)
    allowed = Labels.of([lesson.grade for lesson in lessons]).allowed
    return Examples(inputs, pictures, allowed, logs[:, :-1], logs[:, -1].copy(), None)


def _teacher(pictures: Array, cache: Path, device: torch.device, progress: Progress) -> Array:
    if not cache.exists():
        from beltsort_tools.finetune.teacher import teacher_embeddings

        output = io.BytesIO()
        np.save(output, teacher_embeddings(pictures[:, 0], device, progress))
        write_atomically(cache, output.getvalue())
    return np.asarray(np.load(cache))


def _export(
    network: JointNetwork, examples: Examples, rows: Array, held_back: Array, progress: Progress
) -> tuple[dict[Input, bytes], dict[Input, bytes], ExportCheck]:
    random = np.random.default_rng(0)

    def looks_of(chosen: Array) -> list[list[Array]]:
        drawn = np.resize(random.permutation(chosen), min(RANGE_PICTURES, 4 * len(chosen)))
        return [
            augment_all(examples.pictures[row], examples.inputs, _LOOKS_PX[n % 2], random)
            for n, row in enumerate(drawn)
        ]

    ranging, checking = looks_of(rows), looks_of(held_back)
    floats, int8s = {}, {}
    for index, (kind, trunk) in enumerate(zip(examples.inputs, network.trunks, strict=True)):
        progress("Exporting", index, len(examples.inputs))
        steps = densenet_steps({name: value.numpy() for name, value in trunk.state_dict().items()})
        floats[kind], int8s[kind] = (
            float_backbone(steps),
            int8_backbone(steps, (each[index] for each in ranging)),
        )
    progress("Exporting", len(floats), len(floats))
    backbones = Backbones(int8s)
    with torch.inference_mode():
        exact = torch.cat(
            [network.embed([torch.from_numpy(look[None]) for look in each]) for each in checking]
        ).numpy()
        rounded = np.array([backbones.embed(each) for each in checking])
        check = check_export(
            exact, rounded, lambda rows: network.logits(network.standardise(torch.from_numpy(rows))).numpy()
        )
    return floats, int8s, check
