"""The set-up steps. One conversation serves every browser, as there is one belt."""

import base64
import secrets
from dataclasses import dataclass, field

from flask import Blueprint, Response, render_template, request
from flask.typing import ResponseReturnValue

from beltsort.errors import UserError
from beltsort_tools.commission.conversation import Conversation, Prompt
from beltsort_tools.commission.setup import Setup
from beltsort_tools.console import forms
from beltsort_tools.console.jobs import Progress
from beltsort_tools.console.shared import Shared
from beltsort_tools.simulator import attendant


@dataclass
class Turn:
    """One prompt. Its token keeps a second click, or a second browser, from answering the next one unseen."""

    step: str
    conversation: Conversation
    follows_air: bool = False
    """In a row of puffs, the box that says all stand clear stays ticked."""
    token: str = field(default_factory=lambda: secrets.token_hex(8))
    typed: dict[str, str] = field(default_factory=dict)


class Guide:
    def __init__(self, shared: Shared) -> None:
        self._box = shared.box
        self.turn: Turn | None = None

    def begin(self, step: str) -> None:
        self.turn = None
        self.turn = Turn(step, Setup(self._box).begin(step))

    def leave(self) -> None:
        self.turn = None

    def awaiting(self, token: str) -> tuple[Turn, Prompt]:
        if (turn := self.turn) is None or turn.token != token or turn.conversation.prompt is None:
            raise UserError("That question was answered or left meanwhile. Reload the page.")
        return turn, turn.conversation.prompt

    def answer(self, token: str, typed: dict[str, str] | None) -> None:
        """With nothing typed, the simulated person answers."""
        turn, prompt = self.awaiting(token)
        if typed is None:
            from beltsort_tools.simulator import person

            typed = person.answer(self._box, prompt)
        turn.typed = typed
        turn.conversation.answer(typed)
        self.turn = Turn(turn.step, turn.conversation, prompt.fires_air)


def blueprint(shared: Shared) -> Blueprint:
    page, guide = Blueprint("setup", __name__, url_prefix="/setup"), Guide(shared)
    steps = shared.feed(lambda: Setup(shared.box).steps(), 1)
    page.add_app_template_filter(lambda data: base64.b64encode(data).decode(), "base64")

    @page.get("")
    def show() -> ResponseReturnValue:
        return render_template("setup.html", steps=steps.get(), turn=guide.turn)

    @page.post("/begin")
    def begin() -> ResponseReturnValue:
        if (step := forms.text("step", "The step")) not in [name for name, *_ in steps.get()]:
            raise UserError(f"There is no step {step!r}. Reload the page.")
        return shared.start("Beginning the step", lambda _: guide.begin(step))

    @page.post("/leave")
    def leave() -> ResponseReturnValue:
        return shared.start("Leaving the step", lambda _: guide.leave())

    @page.post("/answer")
    def answer() -> ResponseReturnValue:
        prompt = guide.awaiting(token := forms.text("turn", "The question"))[1]
        if prompt.fires_air and request.form.get("clear") != "yes":
            raise UserError("This fires air. See that everyone stands clear, then tick the box.")
        is_simulated = "simulated" in request.form
        if is_simulated and not attendant.scenes(shared.box):
            raise UserError("This is a real box: it has no simulated person.")
        typed = {each.name: forms.text(f"field-{each.name}", each.label, False) for each in prompt.fields}

        def work(_: Progress) -> None:
            guide.answer(token, None if is_simulated else typed)

        return shared.start("Firing air. Stand clear" if prompt.fires_air else "Measuring", work)

    @page.get("/chart.pdf")
    def chart() -> ResponseReturnValue:
        from beltsort_tools.commission.chart import chart_pdf

        with shared.slow.take():
            download = {"Content-Disposition": "attachment; filename=beltsort-chart.pdf"}
            return Response(chart_pdf(), mimetype="application/pdf", headers=download)

    return page
