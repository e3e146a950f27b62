"""The belt as the sorter sees it, and the rates."""

import base64
import json

from flask import Blueprint, Response, render_template
from flask.typing import ResponseReturnValue

from beltsort.box.control import ask
from beltsort.ledger.rows import MISSES, RESULTS
from beltsort_tools.console.pacing import Feed
from beltsort_tools.console.shared import Shared

BELT_REST_S, CAMERA_REST_S = 0.2, 0.5
PATIENCE_S = 3.0


def blueprint(shared: Shared) -> Blueprint:
    page = Blueprint("live", __name__)
    belt = Feed(lambda: json.dumps(ask(shared.box, "live", PATIENCE_S)), BELT_REST_S)
    camera = Feed(lambda: base64.b64decode(ask(shared.box, "snapshot", PATIENCE_S)["jpeg"]), CAMERA_REST_S)
    page.context_processor(lambda: {"results": RESULTS, "misses": MISSES})

    @page.get("/")
    def show() -> ResponseReturnValue:
        return render_template("live.html")

    @page.get("/parts/figures")
    def figures() -> ResponseReturnValue:
        return render_template("parts/figures.html")

    @page.get("/parts/results")
    def results() -> ResponseReturnValue:
        return render_template("parts/results.html")

    @page.get("/belt.json")
    def belt_now() -> ResponseReturnValue:
        return Response(belt.get(), mimetype="application/json")

    @page.get("/camera.jpg")
    def camera_now() -> ResponseReturnValue:
        return Response(camera.get(), mimetype="image/jpeg")

    return page
