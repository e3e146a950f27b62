import numpy as np

from beltsort.files.pictures import write_picture
from beltsort_tools.simulator.drawing import draw_item
from beltsort_tools.training.lessons import assign_folds


def write_drawn(folder, count, seed):
    random = np.random.default_rng(seed)
    sprites = [draw_item(random) for _ in range(count)]
    for index, sprite in enumerate(sprites):
        write_picture(folder / sprite.grade / f"{index}.png", sprite.picture, sprite.mask)
    return sprites


def test_train_on_folders_and_classify_other_items(beltsort, tmp_path):
    write_drawn(tmp_path / "taught", 60, seed=1)
    write_drawn(tmp_path / "other", 40, seed=2)
    write_picture(tmp_path / "taught/Wood/only.png", np.full((40, 60, 3), (20, 60, 110), np.uint8))
    (report,) = beltsort("train", "taught", "--out", "new/b.bundle", "--json").records
    assert report["scored"] == 61
    assert report["grades"]["wood"] == {"right": 0, "scored": 1}, (
        "a grade's only picture cannot be known unseen"
    )
    records = beltsort("classify", "other", "--bundle", "new/b.bundle", "--json").records
    assert np.mean([f"/{record['grade']}/" in record["file"] for record in records]) >= 0.9


def test_a_broken_picture_is_named_and_no_bundle_is_written(beltsort, tmp_path):
    write_drawn(tmp_path / "taught", 6, seed=1)
    (tmp_path / "taught/metal").mkdir(exist_ok=True)
    (tmp_path / "taught/metal/broken.jpg").write_text("junk")
    assert "broken.jpg: is not a picture" in beltsort("train", "taught", "--out", "b", fails=True).err
    assert not (tmp_path / "b").exists()


def test_pictures_of_one_item_share_a_fold_and_grades_are_spread():
    items = [str(index // 3) for index in range(60)]
    folds = assign_folds(["a"] * 30 + ["b"] * 30, items, 5)
    assert (folds.reshape(20, 3) == folds[::3, None]).all()
    assert np.bincount(folds[:30]).tolist() == [6] * 5
