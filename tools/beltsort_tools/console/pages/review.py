"""Labelling unknown and doubtful items by the group, and the audit sample one by one."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from beltsort.errors import UserError
from beltsort_tools.console import forms
from beltsort_tools.console.proposals import Proposals
from beltsort_tools.console.shared import Shared
from beltsort_tools.teaching.review import Review


def _items() -> list[int]:
    if not all(each.isdecimal() and len(each) < 19 for each in forms.ticked("item")):
        raise UserError("Items are named by their numbers. Reload the page.")
    return [int(each) for each in forms.ticked("item")]


def blueprint(shared: Shared) -> Blueprint:
    page, box = Blueprint("review", __name__, url_prefix="/review"), shared.box
    proposals = Proposals(shared, page)
    groups = shared.feed(lambda: Review(box).groups(), 3)
    audit = shared.feed(lambda: Review(box).audit(), 3)
    labelled = shared.feed(lambda: Review(box).labelled(), 3)

    @page.get("")
    def show() -> ResponseReturnValue:
        return render_template(
            "review.html",
            groups=groups.get(),
            audit=audit.get(),
            labelled=labelled.get(),
            is_audit="audit" in request.args,
        )

    @page.post("/label")
    def label() -> ResponseReturnValue:
        items, grade = _items(), forms.grade()
        return proposals.change("Labelling", lambda: Review(box).label(items, grade))

    @page.post("/dismiss")
    def dismiss() -> ResponseReturnValue:
        items = _items()
        return proposals.change("Dismissing", lambda: Review(box).dismiss(items))

    @page.post("/propose")
    def propose() -> ResponseReturnValue:
        return proposals.make(lambda progress: Review(box).propose(progress))

    return page
