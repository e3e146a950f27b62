"""One self-contained HTML page about a trial."""

import base64
from importlib import resources

import cv2
import jinja2

from beltsort.files.pictures import scaled_to
from beltsort_tools.evaluation.charts import draw_charts
from beltsort_tools.evaluation.metrics import accuracy, family_accuracy, grade_scores
from beltsort_tools.evaluation.sweep import sweep_windows
from beltsort_tools.evaluation.trial import SURE, Trial

_MOST_MISTAKES = 24
_THUMBNAIL_PX = 200


def headline(trial: Trial) -> dict[str, str]:
    lines = {"Graded right": str(accuracy(trial.pairs))}
    if any("/" in grade for grade in trial.grades):
        lines["In the right family"] = str(family_accuracy(trial.pairs))
    lines |= {"Accepted": str(trial.accepted), f"Wrong family, {SURE:.0%} sure": str(trial.confidently_wrong)}
    as_set, at_95 = trial.strangers_refused
    if as_set.count:
        untaught = {each.grade for each in trial.lessons} - {label for label, _ in trial.pairs}
        lines["Not in the bundle, so not in the scores above"] = ", ".join(sorted(untaught))
        lines |= {
            "Untaught grades called unknown": str(as_set),
            "The same, if 95% of the rest are accepted": str(at_95),
        }
    return lines | ({"Mass": str(trial.mass)} if trial.mass else {})


def render_report(trial: Trial, title: str) -> str:
    def thumbnail(row: int) -> bytes:
        return cv2.imencode(".jpg", scaled_to(trial.lessons[row].load().picture, _THUMBNAIL_PX))[1].tobytes()

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    template = environment.from_string(
        resources.files(__package__).joinpath("report.html").read_text("utf-8")
    )
    return template.render(
        title=title,
        count=len(trial.lessons),
        headline=headline(trial),
        scores=grade_scores(trial.pairs),
        charts=draw_charts(trial, sweep_windows(trial.lessons)),
        mistakes=[
            (trial.lessons[row], trial.verdicts[row], thumbnail(row))
            for row in trial.mistakes[:_MOST_MISTAKES]
        ],
    )
