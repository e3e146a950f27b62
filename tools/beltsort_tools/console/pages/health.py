"""Every check, and the latest events."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from beltsort.errors import UserError
from beltsort.ledger.reading import Record, last_events
from beltsort_tools.console.shared import Shared


def blueprint(shared: Shared) -> Blueprint:
    page = Blueprint("health", __name__)

    def read_events() -> list[Record]:
        try:
            return last_events(shared.box.ledger, 20)[::-1]
        except UserError:
            return []  # The checks say what ails the ledger.

    events = shared.feed(read_events, 2)

    @page.get("/health")
    def show() -> ResponseReturnValue:
        return render_template("health.html", health=shared.health.get(), events=events.get())

    @page.get("/parts/checks")
    def checks() -> ResponseReturnValue:
        return render_template("parts/checks.html", health=shared.health.get(), events=events.get())

    return page
