"""What surrounds every page: the state, Disarm, the running job and the simulator's bar."""

from typing import NamedTuple

from flask import Blueprint, g, render_template, request, send_file
from flask.typing import ResponseReturnValue

from beltsort.box.control import disarm_box
from beltsort.errors import UserError
from beltsort.health.examine import Health
from beltsort_tools.console import forms
from beltsort_tools.console.pacing import Order
from beltsort_tools.console.shared import Shared, done
from beltsort_tools.simulator import attendant


class Simulation(NamedTuple):
    scenes: list[str]
    scene: str
    sightings: list[str]


def blueprint(shared: Shared) -> Blueprint:
    frame, box = Blueprint("frame", __name__), shared.box
    disarming = Order(lambda: disarm_box(box), rest_s=0.1)

    def read_simulation() -> Simulation | None:
        if not (scenes := attendant.scenes(box)):
            return None
        return Simulation(list(scenes), attendant.current_scene(box), attendant.sightings(box))

    simulation = shared.feed(read_simulation, 0.5)

    def health() -> Health | None:
        """A damaged file must not take the Disarm button off every page."""
        try:
            return shared.health.get()
        except (UserError, OSError):
            return None

    @frame.before_app_request
    def note_edition() -> None:
        # Before the page reads anything, so that a job that ends meanwhile has it drawn again.
        g.edition = shared.jobs.edition(request.blueprint or "")

    @frame.app_context_processor
    def readings() -> dict[str, object]:
        return {
            "read_health": health,
            "read_simulation": simulation.get,
            "jobs": shared.jobs,
            "known_grades": shared.grades,
            "page": request.blueprint,
        }

    @frame.post("/disarm")
    def disarm() -> ResponseReturnValue:
        message = disarming.give()
        shared.health.expire()
        return done(None, message)

    @frame.get("/parts/state")
    def state() -> ResponseReturnValue:
        return render_template("parts/state.html")

    @frame.get("/parts/job/<page>")
    def job(page: str) -> ResponseReturnValue:
        edition = shared.jobs.edition(page)
        return render_template("parts/job.html"), {"X-Edition": edition}

    @frame.post("/dismiss/<page>")
    def dismiss(page: str) -> ResponseReturnValue:
        shared.jobs.dismiss(page)
        return done(None)

    @frame.get("/parts/sightings")
    def sightings() -> ResponseReturnValue:
        return render_template("parts/sightings.html")

    @frame.post("/simulator")
    def put_on_belt() -> ResponseReturnValue:
        scene, now = forms.text("scene", "What to put on the belt"), simulation.get()
        if now is None or scene not in now.scenes:
            raise UserError(f"This box has no simulated person who could put {scene!r} on its belt.")
        with shared.slow.take():
            attendant.put_on_belt(box, scene)
        simulation.expire()
        return done(None)

    @frame.get("/pictures/<ticket>")
    def picture(ticket: str) -> ResponseReturnValue:
        return send_file(shared.gallery.path(ticket))

    return frame
