"""The report's charts, as SVG."""

import io
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import auc, precision_recall_curve, roc_curve

from beltsort.arrays import Array
from beltsort.grades import family
from beltsort_tools.evaluation.metrics import Share
from beltsort_tools.evaluation.trial import Trial, share_of

_MOST_CURVES = 10
_STYLE = {
    "text.parse_math": False,  # a grade may have dollar signs in its name
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "legend.frameon": False,
    "svg.hashsalt": "beltsort",
}


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    svg: bytes


def draw_charts(trial: Trial, sweep: Mapping[int, Share]) -> list[Chart]:
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        charts = [_confusion(trial), *_curves(trial)] if trial.known else []
        return [*charts, *([_mass(trial)] if trial.masses_g else []), *([_sweep(sweep)] if sweep else [])]


def _axes(x_label: str, y_label: str, percent: str = "", size_in: float = 5.2) -> Axes:
    axes = Figure((size_in, size_in * 0.8), layout="constrained").add_subplot(xlabel=x_label, ylabel=y_label)
    for name in percent:
        getattr(axes, f"{name}axis").set_major_formatter(PercentFormatter(1, 0))
        getattr(axes, f"set_{name}lim")(-0.02, 1.02)
    return axes


def _finish(axes: Axes, title: str, caption: str) -> Chart:
    output = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(output, format="svg", metadata={"Date": None})
    return Chart(title, caption, output.getvalue())


def _confusion(trial: Trial) -> Chart:
    counts = Counter(trial.pairs)
    labels, guesses = (
        sorted({label for label, _ in counts}),
        sorted({name for pair in counts for name in pair} & {*trial.grades}),
    )
    table = np.array([[counts[label, guess] for guess in guesses] for label in labels])
    shares = table / table.sum(axis=1, keepdims=True)
    axes = _axes("best guess", "label", size_in=min(max(5.2, 0.4 * len(guesses)), 30))
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(range(len(guesses)), guesses, rotation=40, ha="right")
    axes.set_yticks(range(len(labels)), labels)
    for row, column in zip(*table.nonzero(), strict=True):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(table[row, column]), ha="center", va="center", color=colour)
    return _finish(axes, "Confusion", "Pictures by label and best guess.")


def _curves(trial: Trial) -> Iterator[Chart]:
    labels = np.array([family(lesson.grade) for lesson in trial.lessons])
    commonest = Counter(labels[trial.known].tolist()).most_common(_MOST_CURVES)
    scores: dict[str, Array] = {
        name: np.array([share_of(verdict, name) for verdict in trial.verdicts])
        for name, count in sorted(commonest)
        if count < len(labels)
    }
    if not scores:
        return
    roc, by_count, by_mass = (
        _axes(*names, "xy")
        for names in (("false positives", "recall"), ("recall", "precision"), ("recovery", "purity"))
    )
    areas = []
    for name, score in scores.items():
        false, true, _ = roc_curve(labels == name, score)
        roc.plot(false, true)
        areas.append(f"{name}: area {auc(false, true):.3f}")
        for axes, weights in ((by_count, None), (by_mass, trial.true_masses_g)):
            precision, recall, _ = precision_recall_curve(labels == name, score, sample_weight=weights)
            axes.plot(recall, precision, drawstyle="steps-post")
    roc.legend(roc.lines, areas, loc="lower right")
    for axes in (by_count, by_mass):
        axes.legend(axes.lines, list(scores), loc="lower left")
    which = "Each family against all others" + f", for the {_MOST_CURVES} commonest" * (
        len(commonest) == _MOST_CURVES
    )
    mass_source = "weighed" if all(lesson.mass_g for lesson in trial.lessons) else "estimated"
    yield _finish(roc, "ROC", f"{which}.")
    yield _finish(by_count, "Precision and recall", f"{which}, by count.")
    yield _finish(
        by_mass, "Purity and recovery", f"An outlet for one family, by {mass_source} mass, with perfect air."
    )


def _mass(trial: Trial) -> Chart:
    true_g, estimated_g = np.array(trial.masses_g).T
    axes = _axes("weighed, g", "estimated, g")
    axes.axline((0, 0), slope=1, color="0.7", linewidth=1)
    axes.scatter(true_g, estimated_g, s=9, alpha=0.5, linewidths=0, rasterized=len(true_g) > 2000)
    return _finish(axes, "Mass", f"{trial.mass}.")


def _sweep(sweep: Mapping[int, Share]) -> Chart:
    axes = _axes("window, px", "graded right", "y")
    lows, highs = zip(*(share.interval for share in sweep.values()), strict=True)
    axes.fill_between(list(sweep), lows, highs, alpha=0.2)
    axes.plot(list(sweep), [share.value or 0 for share in sweep.values()], marker="o", markersize=3)
    caption = "The CBR paper's rule, enrolled from half of these items and tried on the others."
    return _finish(axes, "Window size", caption)
