import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics

from beltsort.files.pictures import write_picture
from beltsort_tools.evaluation.metrics import MassScore, Share, grade_scores


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abcd")), min_size=1))
def test_grade_scores_equal_scikit_learns(pairs):
    scores = grade_scores(pairs)
    expected = metrics.precision_recall_fscore_support(
        *zip(*pairs, strict=True), labels=list(scores), zero_division=0
    )
    assert (
        pytest.approx(np.array(expected))
        == np.array([(s.precision, s.recall, s.f1, s.count) for s in scores.values()]).T
    )


def test_an_open_label_is_no_false_alarm_for_a_kind():
    scores = grade_scores(
        [("paper", "paper/white"), ("paper/white", "paper/white"), ("metal", "paper/white")]
    )
    assert (scores["paper/white"].precision, scores["paper"].recall) == (0.5, 1)


def test_mass_scores_and_intervals():
    true_g, estimated_g = np.array([10.0, 20, 60]), np.array([12.0, 17, 70])
    score = MassScore.of(true_g, estimated_g)
    assert (score.r2, score.mae_g, score.total_error) == pytest.approx(
        (metrics.r2_score(true_g, estimated_g), 5, 0.1)
    )
    assert score.rmse_g == pytest.approx(metrics.root_mean_squared_error(true_g, estimated_g))
    assert Share(47, 50).interval == pytest.approx(binomtest(47, 50).proportion_ci(method="wilson"), abs=1e-4)


def test_the_report_stands_alone_and_keeps_names_as_text(beltsort, drawn_bundle, tmp_path):
    beltsort("simulate", "set", "--items", 50, "--seed", 4)
    rows = (tmp_path / "set/items.csv").read_text().splitlines()
    cardboard = next(row for row in rows if row.startswith("cardboard"))
    write_picture(
        tmp_path / "set/noise.png", np.random.default_rng(0).integers(0, 256, (90, 90, 3), np.uint8)
    )
    rows += [cardboard.replace(",cardboard,", ",metal/<script>$x_{$,"), "noise.png,static,,,,"]
    (tmp_path / "set/items.csv").write_text("\n".join(rows))
    (result,) = beltsort("evaluate", "set/items.csv", "--bundle", drawn_bundle, "--json").records
    assert result["accuracy"]["count"] == 51
    assert 0.9 <= result["accuracy"]["value"] <= 50 / 51 + 1e-4
    assert (result["untaught_unknown"]["value"], result["untaught_unknown"]["count"]) == (1, 1)
    assert result["mass"]["r2"] > 0.85
    page = (tmp_path / "report.html").read_text()
    charts = re.findall(r'<img alt="([^"]+)" src="data:image/svg', page)
    assert charts == [
        "Confusion",
        "ROC",
        "Precision and recall",
        "Purity and recovery",
        "Mass",
        "Window size",
    ]
    assert "<b>metal/&lt;script&gt;$x_{$</b> called <b>cardboard</b>" in page
    assert not re.search(r'<script|href=|src="(?!data:)', page)
