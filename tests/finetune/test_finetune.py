"""Needs PyTorch, and downloads the ImageNet weights and the teacher."""

import numpy as np
import pytest

from beltsort.errors import UserError
from beltsort.graders.bundle import IMAGENET_BACKBONE, load_bundle
from beltsort.graders.network import Backbones
from beltsort_tools.export.check import check_export
from beltsort_tools.export.densenet import densenet_steps, imagenet_weights
from beltsort_tools.export.float_model import float_backbone
from beltsort_tools.finetune import finetune
from beltsort_tools.finetune.finetune import Tuning, finetune_bundle
from beltsort_tools.training.lessons import read_lessons
from beltsort_tools.training.train import Recipe


def test_colour_and_depth_with_mass_and_the_teacher(beltsort, tmp_path):
    beltsort("simulate", "taught", "--scrap", "--items", 70, "--seed", 1)
    beltsort("simulate", "other", "--scrap", "--items", 40, "--seed", 2)
    (report,) = beltsort("finetune", "taught/items.csv", "--out", "b", "--epochs", 2, "--json").records
    assert 0 < report["export"]["noise"] < 0.08
    bundle = load_bundle(tmp_path / "b")
    assert (
        len(
            {
                bundle.parts["backbone-colour.onnx"],
                bundle.parts["backbone-depth.onnx"],
                IMAGENET_BACKBONE.read_bytes(),
            }
        )
        == 3
    )
    (score,) = beltsort(
        "evaluate", "other/items.csv", "--bundle", "b", "--against", "b.work/float.bundle", "--json"
    ).records
    assert score["accuracy"]["value"] >= 0.85
    assert score["agreement"]["value"] >= 0.95
    assert score["mass"]["mae_g"] < 35


class InterruptionError(Exception):
    pass


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(beltsort, tmp_path):
    beltsort("simulate", "taught", "--scrap", "--items", 24)
    lessons = read_lessons(tmp_path / "taught/items.csv")

    def run(folder, stop_at_step):
        steps = []

        def progress(stage, done, total):
            if stage == "Fine-tuning":
                steps.append(done)
                if done == stop_at_step:
                    raise InterruptionError

        with pytest.raises(InterruptionError):
            finetune_bundle(
                lessons, Recipe(["depth"]), Tuning(3, 0, "cpu", False), tmp_path / folder, progress
            )
        return steps, finetune.torch.load(next((tmp_path / folder).glob("*.pt")))["network"]

    _, unbroken = run("a", stop_at_step=3)
    _, early = run("b", stop_at_step=1)
    steps, resumed = run("b", stop_at_step=3)
    assert steps == [1, 2, 3]
    assert all(resumed[name].equal(unbroken[name]) for name in unbroken)
    assert not early["bpnn.0.weight"].equal(unbroken["bpnn.0.weight"]), "the mass loss trains the BPNN"


def test_the_shipped_backbone_passes_the_check_and_a_bad_export_is_refused(data):
    random = np.random.default_rng(0)
    looks = [lesson.load().look(96) for lesson in read_lessons(data / "trashnet/val.csv")[::8]]
    steps = densenet_steps(imagenet_weights())

    def embed(model):
        backbones = Backbones({"colour": model})
        return np.array([backbones.embed([look]) for look in looks])

    exact = embed(float_backbone(steps))
    assert check_export(exact, embed(IMAGENET_BACKBONE.read_bytes())).noise < 0.08
    ranged_on_blanks = finetune.int8_backbone(
        steps, [random.integers(110, 120, (96, 96, 3), np.uint8) for _ in range(3)]
    )
    with pytest.raises(UserError, match="export is refused"):
        check_export(exact, embed(ranged_on_blanks))
