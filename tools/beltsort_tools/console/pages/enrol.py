"""Enrolment as in the paper: a region dragged on a picture becomes a case."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from beltsort_tools.console import forms
from beltsort_tools.console.shared import Shared
from beltsort_tools.teaching.site import enrol_region

_SIDES = {"x": "Left", "y": "Top", "width": "Width", "height": "Height"}


def blueprint(shared: Shared) -> Blueprint:
    page = Blueprint("enrol", __name__, url_prefix="/enrol")

    @page.get("/<picture>")
    def show(picture: str) -> ResponseReturnValue:
        shared.gallery.path(picture)
        return render_template("enrol.html", picture=picture, sides=_SIDES)

    @page.post("/<picture>")
    def enrol(picture: str) -> ResponseReturnValue:
        path, grade = shared.gallery.path(picture), forms.grade()
        x, y, width, height = (round(forms.number(name, label, 0, 20_000)) for name, label in _SIDES.items())
        return shared.start(
            "Enrolling the region",
            lambda progress: enrol_region(shared.box, path, (x, y, width, height), grade, progress),
        )

    return page
