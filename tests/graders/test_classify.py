import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from beltsort.errors import UserError
from beltsort.files.datasets import read_dataset
from beltsort.files.pictures import write_picture
from beltsort.graders.bundle import FACTORY_BUNDLE, load_bundle
from beltsort.graders.cases import CaseBase
from beltsort.graders.subject import Subject
from beltsort.graders.verdict import Grader
from beltsort.grades import GradeTree
from beltsort_tools.simulator.drawing import draw_item


def drawn(count, seed=5):
    random = np.random.default_rng(seed)
    return [draw_item(random).turned(random.uniform(0, 360)) for _ in range(count)]


@pytest.mark.parametrize(("method", "least"), [("fused", 0.88), ("cases", 0.7)])
def test_the_factory_bundle_grades_photos_that_it_never_saw(beltsort, data, method, least):
    samples = read_dataset(data / "trashnet/val.csv")
    records = beltsort("classify", data / "trashnet/val.csv", "--method", method, "--json").records
    assert [record["file"] for record in records] == [sample.name for sample in samples]
    right = [r["grade"].split("/")[0] == s.grade.split("/")[0] for r, s in zip(records, samples, strict=True)]
    assert np.mean(right) >= least
    exact = [
        (r["confidence"], r["grade"] == s.grade)
        for r, s in zip(records, samples, strict=True)
        if s.grade != "paper"
    ]
    assert np.subtract(*np.mean(exact, axis=0)) == pytest.approx(0, abs=0.07), "confidence is calibrated"
    assert all(record["mass_g"] > 0 and record["mass_source"] == "guess, size assumed" for record in records)


def test_mass_comes_from_the_network_where_items_were_weighed(drawn_grader):
    sprites = drawn(40)
    verdicts = [drawn_grader.grade(Subject(each.picture, each.mask, 1.0)) for each in sprites]
    assert {verdict.mass_source for verdict in verdicts} == {"network"}
    errors = [abs(verdict.mass_g / each.mass_g - 1) for verdict, each in zip(verdicts, sprites, strict=True)]
    assert np.median(errors) < 0.25


def test_an_item_unlike_anything_taught_is_unknown(drawn_grader):
    board = np.kron(np.indices((12, 12)).sum(axis=0) % 2, np.ones((8, 8)))[..., None] * (255, 0, 255)
    verdict = drawn_grader.grade(Subject(board.astype(np.uint8)))
    assert (verdict.grade, verdict.accepted) == ("unknown", False)
    assert verdict.guess in drawn_grader.grades


def test_the_likeliest_family_wins_before_the_likeliest_kind():
    tree = GradeTree(["cardboard", "paper/newsprint", "paper/white"])
    assert tree.likeliest([0.375, 0.25, 0.375]) == [("paper", 0.625), ("paper/white", 0.375)]


def test_an_enrolled_case_adds_a_grade_that_the_network_does_not_know(beltsort, drawn_bundle, tmp_path):
    film = np.random.default_rng(0).normal((200, 90, 30), 1.5, (80, 120, 3)).astype(np.uint8)
    write_picture(tmp_path / "film.png", film)
    others = drawn(12)
    for index, sprite in enumerate(others):
        write_picture(tmp_path / f"others/{index:02}.png", sprite.picture, sprite.mask)
    beltsort("unpack", "tables", "--bundle", drawn_bundle)
    assert "may hold your edits" in beltsort("unpack", "tables", fails=True).err
    beltsort(
        "enrol", "film.png", "--grade", "Blue film", "--region", "5,5,30,30", "--cases", "tables/cases.csv"
    )
    (tmp_path / "masses.csv").write_text("Grade;g per m2\nblue film;50,5\n")
    beltsort(
        "edit",
        "--bundle",
        drawn_bundle,
        "--cases",
        "tables/cases.csv",
        "--masses",
        "masses.csv",
        "--out",
        "b",
    )
    first, *rest = beltsort(
        "classify", "film.png", "others", "--bundle", "b", "--mm-per-px", 2, "--json"
    ).records
    assert (first["grade"], first["accepted"]) == ("blue film", True)
    assert first["mass_g"] == pytest.approx(50.5 * 0.16 * 0.24, abs=1e-3)
    assert "blue film" not in {record["grade"] for record in rest}


def test_changing_the_grade_of_fitted_rows_takes_effect(drawn_bundle):
    bundle = load_bundle(drawn_bundle)
    rows = [
        replace(case, grade="kraft") if case.grade == "cardboard" else case for case in bundle.cases.cases
    ]
    grader = Grader(replace(bundle, cases=CaseBase(rows)))
    pairs = [(each.grade, grader.grade(Subject(each.picture, each.mask)).guess) for each in drawn(60)]
    assert np.mean([guess == "kraft" for grade, guess in pairs if grade == "cardboard"]) >= 0.7
    assert np.mean([guess == "kraft" for grade, guess in pairs if grade != "cardboard"]) <= 0.05


def rewritten(path, target, change):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(target, "w") as new:
        for name, data in change({name: old.read(name) for name in old.namelist()}).items():
            new.writestr(name, data)
    return target


def with_manifest(**changes):
    return lambda files: {
        **files,
        "manifest.json": json.dumps({**json.loads(files["manifest.json"]), **changes}),
    }


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (with_manifest(format=99), "newer beltsort"),
        (with_manifest(backbones={"colour": "0" * 64}), "backbone that is not installed"),
        (with_manifest(looks_px=[64] * 4), "do not fit the looks"),
        (with_manifest(grades=["a", "b"]), "models do not run"),
        (lambda files: {**files, "manifest.json": "[1"}, "manifest is damaged"),
        (lambda files: {**files, "head-1.onnx": b"junk"}, "models do not run"),
        (
            lambda files: {name: data for name, data in files.items() if name != "cases.csv"},
            "lacks 'cases.csv'",
        ),
    ],
)
def test_a_broken_bundle_is_refused_with_the_cause(drawn_bundle, tmp_path, change, cause):
    with pytest.raises(UserError, match=cause):
        Grader(load_bundle(rewritten(drawn_bundle, tmp_path / "b", change)))


def test_a_cut_off_bundle_is_refused(tmp_path):
    (tmp_path / "b").write_bytes(FACTORY_BUNDLE.read_bytes()[:5000])
    with pytest.raises(UserError, match="cut off"):
        load_bundle(tmp_path / "b")


@pytest.mark.parametrize("shape", [(1, 1, 3), (300, 400, 3)])
def test_a_blank_picture_is_unknown(shape):
    verdict = Grader(load_bundle()).grade(Subject(np.zeros(shape, np.uint8)))
    assert (verdict.grade, verdict.unknown_because) == ("unknown", "unlike anything taught")
