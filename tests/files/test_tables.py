import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from beltsort.errors import UserError
from beltsort.files.datasets import read_dataset
from beltsort.graders.cases import Case, CaseBase, parse_cases, read_cases

HEADER = "grade,mode_r,energy_r,mode_g,energy_g,mode_b,energy_b\n"
CLEAN = HEADER + "paper/white,240,57600,238,56644,255,65025\ncardboard,180,32400,140,19600,90,8100\n"
CASES = [
    Case("paper/white", (255, 238, 240), (65025, 56644, 57600)),
    Case("cardboard", (90, 140, 180), (8100, 19600, 32400)),
]
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + SEMICOLONS,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.upper().replace("_", " "),
        "Cases of line 2,,,,,,\n,,,,,,\n" + CLEAN.replace("\n", "\n,,,,,,\n\n"),
        CLEAN.replace("\n", ",,\n"),
        "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
        CLEAN.replace("57600", '"57,600"').replace(",240", ",240.0"),
        SEMICOLONS.replace("57600", "57.600").replace(";240", ";240,00").replace("56644", "56\xa0644"),
        CLEAN.replace("57600", "5.76E+04").replace("paper/white", "Paper \\ White"),
        "".join(",".join(["x", *reversed(line.split(","))]) + "\n" for line in CLEAN.splitlines()),
    ],
)
def test_a_case_base_as_spreadsheets_save_it(tmp_path, text):
    (tmp_path / "c.csv").write_bytes(text.encode())
    assert read_cases(tmp_path / "c.csv").cases == CASES


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (HEADER.encode(), "no cases"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("utf-16-le"), "not UTF-8"),
        (CLEAN.replace("mode_g,", "").encode(), "no column mode_g"),
        (CLEAN.replace("180", "300").encode(), "line 3, mode_r: '300' is not a whole number from 0 to 255"),
        (CLEAN.replace("180", "").encode(), "line 3, mode_r: is empty"),
        (CLEAN.replace("180", "#REF!").encode(), "line 3, mode_r: '#REF!' is not a number"),
        (CLEAN.replace("57600", "57,600").encode(), "line 2: has more cells"),
        (SEMICOLONS.replace("57600", "57.000").encode(), "could be 57 or 57000"),
        (CLEAN.replace("cardboard", "Unknown").encode(), "line 3, grade"),
    ],
)
def test_a_bad_case_base_names_the_cause(tmp_path, data, cause):
    (tmp_path / "c.csv").write_bytes(data)
    with pytest.raises(UserError, match=cause):
        read_cases(tmp_path / "c.csv")


@given(
    st.text("ab=+-@,;\"'<é", min_size=1, max_size=6).filter(lambda name: name[0] != "'"),
    st.integers(-999, 999),
)
def test_any_name_survives_and_is_never_a_formula(name, vote):
    base = CaseBase([Case(name, (1, 2, 3), (4, 5, 6), {name: vote})])
    assert parse_cases(base.to_csv(), "c").cases == base.cases
    assert next(csv.reader(base.to_csv().splitlines()[1:]))[0][0] not in "=+-@"


def test_a_data_set_with_semicolons_and_decimal_commas(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/a.jpg").touch()
    (tmp_path / "d.csv").write_text(
        "File;Grade;Mass (g);mm_per_px\nsub\\a.jpg;PET;1.212,5;0,125\nsub/a.jpg;pet;1,250;\n"
    )
    samples = read_dataset(tmp_path / "d.csv")
    assert [(s.grade, s.mass_g, s.mm_per_px) for s in samples] == [
        ("pet", 1212.5, 0.125),
        ("pet", 1.25, None),
    ]


def test_a_data_set_in_folders_skips_stray_files(tmp_path):
    for name in ("Paper/White/a.JPG", "metal/b.png", "metal/._b.png", "metal/Thumbs.db", ".cache/c.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert [sample.grade for sample in read_dataset(tmp_path)] == ["paper/white", "metal"]
