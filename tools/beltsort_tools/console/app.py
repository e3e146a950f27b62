"""Joins the guard and the pages into one application."""

from flask import Flask, jsonify, render_template, request
from flask.typing import ResponseReturnValue
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException

from beltsort.box.folder import Box
from beltsort.errors import UserError
from beltsort_tools.console.forms import is_scripted
from beltsort_tools.console.guard import Reach, add_headers, refuse_strangers
from beltsort_tools.console.jobs import explain
from beltsort_tools.console.pages import (
    bundles,
    enrol,
    frame,
    health,
    live,
    lots,
    reports,
    review,
    setup,
    teach,
)
from beltsort_tools.console.shared import Shared
from beltsort_tools.console.sign_in import require_password

MAX_REQUEST_BYTES = 65_536
_PAGES = (frame, live, health, setup, teach, review, enrol, lots, reports, bundles)


def create_app(box: Box, reach: Reach) -> Flask:
    app, shared = Flask(__name__), Shared(box)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.globals.update(has_password=reach.is_open, ticket=shared.gallery.ticket)
    app.before_request(lambda: refuse_strangers(request, reach))
    app.after_request(add_headers)
    if reach.is_open:
        require_password(app, box)
    for page in _PAGES:
        app.register_blueprint(page.blueprint(shared))
    app.register_error_handler(Exception, _say_why)
    return app


def _say_why(error: Exception) -> ResponseReturnValue:
    headers = []
    if isinstance(error, HTTPException):
        code, message = error.code or 400, error.description or error.name
        headers = [each for each in error.get_headers() if each[0] != "Content-Type"]
    else:
        code = 400 if isinstance(error, UserError) else 503 if isinstance(error, OSError) else 500
        message = explain(error)
    if is_scripted():
        return jsonify(message=message), code, headers
    title = "Not possible" if request.method == "GET" else "Not done"
    return render_template("message.html", title=title, message=message, back=None), code, headers
