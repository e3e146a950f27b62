"""The password page, and the cookie that it gives."""

from flask import Blueprint, Flask, redirect, render_template, request, session, url_for
from flask.sessions import SecureCookieSessionInterface
from flask.typing import ResponseReturnValue
from itsdangerous import URLSafeTimedSerializer
from werkzeug.exceptions import Unauthorized

from beltsort.box.folder import Box
from beltsort.errors import UserError
from beltsort_tools.console.forms import is_scripted
from beltsort_tools.console.password import Doorkeeper, read_secrets

_SIGNED_IN_FOR_S = 12 * 3600


class _Cookies(SecureCookieSessionInterface):
    """Reads the key for each request, so that a new password needs no restart."""

    def __init__(self, box: Box) -> None:
        self._box = box

    def get_signing_serializer(self, app: Flask) -> URLSafeTimedSerializer | None:
        try:
            return URLSafeTimedSerializer(read_secrets(self._box).cookie_key, serializer=self.serializer)
        except (UserError, OSError):
            return None


def require_password(app: Flask, box: Box) -> None:
    read_secrets(box)
    app.session_interface = _Cookies(box)
    app.config.update(
        SESSION_COOKIE_NAME="beltsort",
        SESSION_COOKIE_SAMESITE="Lax",
        PERMANENT_SESSION_LIFETIME=_SIGNED_IN_FOR_S,
        # Otherwise a poll that is under way would undo a sign-out.
        SESSION_REFRESH_EACH_REQUEST=False,
    )
    door, doorkeeper = Blueprint("door", __name__), Doorkeeper(box)

    @door.before_app_request
    def turn_away() -> ResponseReturnValue | None:
        if session.get("signed_in") or request.endpoint in ("static", "door.show", "door.sign_in"):
            return None
        if request.method == "GET" and not is_scripted():
            return redirect(url_for("door.show"))
        raise Unauthorized("Nothing was done, because you are signed out. Reload the page and sign in.")

    @door.get("/sign-in")
    def show() -> ResponseReturnValue:
        return render_template("sign_in.html")

    @door.post("/sign-in")
    def sign_in() -> ResponseReturnValue:
        if not doorkeeper.admits(request.remote_addr or "", request.form.get("password", "")):
            return render_template("sign_in.html", error="That is not the password."), 401
        session.permanent = session["signed_in"] = True
        return redirect(url_for("live.show"), 303)

    @door.post("/sign-out")
    def sign_out() -> ResponseReturnValue:
        session.clear()
        return redirect(url_for("door.show"), 303)

    app.register_blueprint(door)
