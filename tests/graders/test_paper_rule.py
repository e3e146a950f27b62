"""The paper's rule against a plain transcription of its Tables 1 to 3."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from beltsort.cells.features import measure_cells
from beltsort.files.pictures import write_picture
from beltsort.graders.cases import Case, CaseBase
from beltsort.graders.paper import grade_by_paper_rule


def table_2(picture, columns, rows):
    features = []
    for channel in range(3):
        histogram = [0] * 256
        pixels = 0
        for m in columns:
            for n in rows:
                histogram[picture[n][m][channel]] += 1
                pixels += 1
        most, mode, energy_sum = histogram[0], 0, 0
        for level in range(256):
            if most <= histogram[level]:
                most, mode = histogram[level], level
            energy_sum += level * level * histogram[level]
        features.append((mode, round(Fraction(energy_sum, pixels))))
    return features


def table_1(picture, window):
    pixels = picture.tolist()
    return {
        (i, j): table_2(pixels, range(i * window, (i + 1) * window), range(j * window, (j + 1) * window))
        for i in range(picture.shape[1] // window)
        for j in range(picture.shape[0] // window)
    }


def table_3(cells, cases):
    scores = [0] * len(cases)
    for cell in cells.values():
        for k, case in enumerate(cases):
            passes = 0
            for channel, (mode, energy) in enumerate(cell):
                if abs(case.modes[channel] - mode) <= 2 and abs(case.energies[channel] - energy) <= 1500:
                    passes += 1
            if passes == 3:
                scores[k] += 1
                break
    best, best_score = None, 0
    for k, score in enumerate(scores):
        if best_score < score:
            best, best_score = k, score
    return best, best_score, scores


def make_scene(seed, window, cells_high, cells_wide, case_count):
    """Few levels make ties, and cases at and just past the limits of real cells make near misses."""
    random = np.random.default_rng(seed)
    shape = (
        cells_high * window + random.integers(1, window),
        cells_wide * window + random.integers(1, window),
        3,
    )
    levels = np.clip(
        random.choice([0, 3, 128, 254]) + random.integers(-3, random.choice([4, 40, 256]), 5), 0, 255
    )
    picture = random.choice(levels[: random.integers(1, 6)], shape).astype(np.uint8)
    cells = list(table_1(picture, window).values()) or [[(9, 81)] * 3]
    cases = []
    for row in range(case_count):
        modes, energies = np.array(cells[random.integers(len(cells))]).T
        modes = np.clip(modes + random.choice([-3, -2, -2, 0, 0, 0, 1, 2, 2, 3], 3), 0, 255)
        energies = np.clip(
            energies + random.choice([-1501, -1500, -1500, 0, 0, 0, 700, 1500, 1500, 1501], 3), 0, 65025
        )
        cases.append(Case(f"grade {row % 3}", tuple(modes.tolist()), tuple(energies.tolist())))
    return picture, cases


@settings(max_examples=250)
@given(
    seed=st.integers(0, 2**32),
    window=st.just(3) | st.integers(2, 9) | st.integers(2, 50),
    cells_high=st.integers(0, 3),
    cells_wide=st.integers(0, 40),
    case_count=st.integers(0, 60),
)
def test_equals_the_transcription(seed, window, cells_high, cells_wide, case_count):
    picture, cases = make_scene(seed, window, cells_high, min(cells_wide, 130 // window), case_count)
    expected_cells = table_1(picture, window)
    row, score, scores = table_3(expected_cells, cases)

    cells, base = measure_cells(picture, window), CaseBase(cases)
    assert cells.modes[0].size == len(expected_cells)
    for (i, j), expected in expected_cells.items():
        assert (
            list(zip(cells.modes[:, j, i].tolist(), cells.energies[:, j, i].tolist(), strict=True))
            == expected
        )
    assert base.index.count(cells).tolist() == scores
    result = grade_by_paper_rule(picture, base, window)
    assert (result.case, result.score) == (row, score)
    assert result.grade == ("unknown" if row is None else cases[row].grade)


@pytest.mark.parametrize(("levels", "energy"), [((1, 1, 0, 0), 0), ((2, 1, 1, 0), 2), ((3, 1, 0, 0), 2)])
def test_energy_rounds_half_to_even(levels, energy):
    picture = np.repeat(np.array(levels, np.uint8).reshape(2, 2, 1), 3, axis=2)
    assert measure_cells(picture, 2).energies.ravel().tolist() == [energy] * 3


@pytest.mark.parametrize("window", [3, 8])
def test_the_command_gives_the_same_on_files(beltsort, tmp_path, window):
    scenes = [make_scene(seed, window, 6, 9, 25) for seed in range(8)]
    cases = [case for _, some in scenes[:6] for case in some]
    (tmp_path / "cases.csv").write_text(CaseBase(cases).to_csv())
    for index, (picture, _) in enumerate(scenes):
        write_picture(tmp_path / f"{index}.png", picture)
    files = [f"{index}.png" for index in range(8)]
    records = beltsort(
        "classify", *files, "--method", "paper", "--cases", "cases.csv", "--window", window, "--json"
    ).records
    expected = [table_3(table_1(picture, window), cases)[:2] for picture, _ in scenes]
    assert [(record["case"], record["score"]) for record in records] == expected
    assert [record["file"] for record in records] == files


def test_enrolment_measures_the_region_and_drops_a_repeat(beltsort, tmp_path):
    picture = np.zeros((20, 40, 3), np.uint8)
    picture[:, :20], picture[:, 20:] = (10, 20, 200), (90, 140, 180)
    write_picture(tmp_path / "p.png", picture)
    cases = tmp_path / "cases.csv"
    cases.write_text(
        "Our cases\r\nnote;grade;mode_r;energy_r;mode_g;energy_g;mode_b;energy_b\r\nold;black;0;0;0;0;0;0\r\n"
    )

    def enrol(grade, region, **expect):
        return beltsort("enrol", "p.png", "--grade", grade, "--region", region, "--cases", cases, **expect)

    assert "Added case 1" in enrol("Red", "0,0,20,20").out
    assert "Not added: case 1 (red)" in enrol("red", "2,2,5,5").out
    assert "case 1 (red) already matches" in enrol("pink", "2,2,5,5", fails=True).err
    assert "not inside" in enrol("red", "30,0,20,20", fails=True).err
    assert cases.read_text("utf-8-sig").splitlines()[2:] == [
        "old;black;0;0;0;0;0;0",
        ";red;200;40000;20;400;10;100",
    ]
