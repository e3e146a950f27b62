import numpy as np
import onnx
import pytest

from beltsort.files.pictures import write_picture
from beltsort.graders.bundle import IMAGENET_BACKBONE, load_bundle
from beltsort_tools.simulator.drawing import draw_item
from beltsort_tools.training.lessons import Labels, assign_folds
from beltsort_tools.training.selection import select_features


def write_drawn(folder, count, seed, keep=lambda grade: True):
    random = np.random.default_rng(seed)
    sprites = [sprite for _ in range(count) if keep((sprite := draw_item(random)).grade)]
    for index, sprite in enumerate(sprites):
        write_picture(folder / sprite.grade / f"{index}.png", sprite.picture, sprite.mask, mm_per_px=1.0)
    return sprites


def share_right(records):
    return np.mean([f"/{record['grade']}/" in record["file"] for record in records])


def test_train_on_folders_with_a_pile_weight_and_classify_other_items(beltsort, tmp_path):
    taught = write_drawn(tmp_path / "taught", 60, seed=1)
    others = write_drawn(tmp_path / "other", 40, seed=2)
    write_picture(tmp_path / "taught/Wood/only.png", np.full((40, 60, 3), (20, 60, 110), np.uint8))
    (tmp_path / "taught/notes.txt").write_text("stray")
    pile_g, true_g = (sum(each.mass_g for each in some if each.grade == "metal") for some in (taught, others))
    (report,) = beltsort("train", "taught", "--out", "new/b", "--pile", f"Metal={pile_g}", "--json").records
    assert report["accuracy"]["count"] == 61
    assert report["grades"]["wood"]["recall"] == 0, "a grade's only picture cannot be known unseen"
    records = beltsort("classify", "other", "--bundle", "new/b", "--json").records
    assert share_right(records) >= 0.9
    metal = [record for record in records if "/metal/" in record["file"]]
    assert sum(record["mass_g"] for record in metal) == pytest.approx(true_g, rel=0.15)
    assert {(r["grade"] == "metal", r["mass_source"]) for r in records} == {(True, "pile"), (False, "guess")}


def test_adding_a_grade_keeps_the_old_ones_and_a_persons_rule(beltsort, tmp_path):
    write_drawn(tmp_path / "first", 72, seed=1, keep=lambda grade: grade != "metal")
    write_drawn(tmp_path / "second", 72, seed=3, keep=lambda grade: grade == "metal")
    write_drawn(tmp_path / "other", 60, seed=2)
    write_picture(tmp_path / "film.png", np.full((40, 60, 3), (200, 90, 30), np.uint8))
    beltsort("train", "first", "--out", "a")
    beltsort("unpack", "tables", "--bundle", "a")
    beltsort("enrol", "film.png", "--grade", "film", "--cases", "tables/cases.csv")
    beltsort("edit", "--bundle", "a", "--cases", "tables/cases.csv", "--out", "a")
    beltsort("train", "second", "--base", "a", "--out", "b")
    film, *records = beltsort("classify", "film.png", "other", "--bundle", "b", "--json").records
    assert film["accepted_as"] == "film"
    for is_new in (True, False):
        some = [record for record in records if ("/metal/" in record["file"]) == is_new]
        assert share_right(some) >= 0.88
        assert np.mean([record["accepted"] for record in some]) >= 0.85


def test_adding_real_belt_items_to_the_factory_bundle_forgets_little(beltsort, data):
    def family_accuracy(*bundle):
        records = beltsort("classify", data / "trashnet/val.csv", *bundle, "--json").records
        return np.mean([record["grade"].split("/")[0] == record["file"].split("/")[1] for record in records])

    (report,) = beltsort(
        "train", data / "belt-items", "--per-grade", 20, "--base", "factory", "--out", "b", "--json"
    ).records
    assert report["grades"]["hdpe"]["recall"] >= 0.85
    assert family_accuracy("--bundle", "b") >= family_accuracy() - 0.02


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "broken.jpg: is not a picture"),
        (["--pile", "metal=5"], "broken.jpg: is not a picture"),
        (["--pile", "wood=5"], "has no 'wood'"),
        (["--pile", "metal=1,5 kg"], "needs a grade and its grams"),
        (["--without", "metal", "--inputs", "depth"], "has no depth"),
    ],
)
def test_a_mistake_is_named_and_no_bundle_is_written(beltsort, tmp_path, options, cause):
    write_drawn(tmp_path / "taught", 6, seed=1)
    (tmp_path / "taught/metal").mkdir(exist_ok=True)
    (tmp_path / "taught/metal/broken.jpg").write_text("junk")
    assert cause in beltsort("train", "taught", "--out", "b", *options, fails=True).err
    assert not (tmp_path / "b").exists()


def test_one_picture_trains(beltsort, tmp_path):
    (sprite,) = write_drawn(tmp_path / "taught", 1, seed=1)
    assert "one grade" in beltsort("train", "taught", "--out", "b").out
    assert beltsort("classify", "taught", "--bundle", "b", "--json").records[0]["grade"] == sprite.grade


def test_pictures_of_one_item_share_a_fold_and_grades_are_spread():
    items = [str(index // 3) for index in range(60)]
    folds = assign_folds(["a"] * 30 + ["b"] * 30, items, 5)
    assert (folds.reshape(20, 3) == folds[::3, None]).all()
    assert np.bincount(folds[:30]).tolist() == [6] * 5


def test_a_family_label_is_open_only_among_several_kinds():
    labels = Labels.of(["paper", "paper/white", "paper/news", "plastic", "plastic/hdpe"])
    assert labels.grades == ["paper/news", "paper/white", "plastic", "plastic/hdpe"]
    assert labels.allowed[[0, 3]].tolist() == [[True, True, False, False], [False, False, True, False]]


def test_feature_selection():
    random = np.random.default_rng(0)
    features = random.normal(size=(300, 14))
    features[:, 1:4] = features[:, :1] + random.normal(0, 0.01, (300, 3))
    names, masses_g = [f"f{n}" for n in range(14)], 50 - 9 * features[:, 7]
    assert select_features(names, features, masses_g, "pearson") == [7]
    by_pca = select_features(names, features, masses_g, "pca")
    assert len(by_pca) == 11
    assert len(set(by_pca) & {0, 1, 2, 3}) == 1, "of four copies of one feature, one is kept"


def test_no_shipped_weight_can_saturate_on_a_cpu_without_vnni():
    for model in (IMAGENET_BACKBONE.read_bytes(), load_bundle().parts["backbone-colour.onnx"]):
        weights = map(onnx.numpy_helper.to_array, onnx.load_from_string(model).graph.initializer)
        largest = max(np.abs(each.astype(int)).max() for each in weights if each.dtype == np.int8)
        assert 2 * 255 * largest <= np.iinfo(np.int16).max
