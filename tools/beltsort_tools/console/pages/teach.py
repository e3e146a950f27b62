"""Teaching a grade from a pile, and what the site has taught."""

import shutil
import tempfile
from pathlib import Path

from flask import Blueprint, render_template, request, send_file
from flask.typing import ResponseReturnValue

from beltsort_tools.console import forms
from beltsort_tools.console.pacing import Turns
from beltsort_tools.console.proposals import Proposals
from beltsort_tools.console.shared import Shared
from beltsort_tools.teaching.pile import Pile, PileState
from beltsort_tools.teaching.site import export_pictures, inventory, undo_teaching


def _edition(pile: PileState | None) -> str:
    return "none" if pile is None else "running" if pile.is_running else "stopped"


def blueprint(shared: Shared) -> Blueprint:
    page, box = Blueprint("teach", __name__, url_prefix="/teach"), shared.box
    proposals = Proposals(shared, page)
    state = shared.feed(lambda: Pile(box).state(), 0.9)
    pictures = shared.feed(lambda: Pile(box).pictures(), 1)
    taught = shared.feed(lambda: inventory(box), 2)
    exporting = Turns(rest_s=1, places=1)

    @page.get("")
    def show() -> ResponseReturnValue:
        pile = state.get()
        return render_template(
            "teach.html",
            pile=pile,
            pile_edition=_edition(pile),
            pictures=pictures.get() if pile and not pile.is_running else [],
            taught=taught.get(),
        )

    @page.get("/count")
    def count() -> ResponseReturnValue:
        pile = state.get()
        return render_template("parts/pile.html", pile=pile), {"X-Edition": _edition(pile)}

    @page.post("/start")
    def start() -> ResponseReturnValue:
        grade, fire = forms.grade(), "fire" in request.form
        seconds = round(forms.number("minutes", "The time-out in minutes", 1, 60) * 60)
        return proposals.change("Starting", lambda: Pile(box).start(grade, fire, seconds))

    @page.post("/stop")
    def stop() -> ResponseReturnValue:
        return proposals.change("Stopping", lambda: Pile(box).stop())

    @page.post("/remove")
    def remove() -> ResponseReturnValue:
        names = forms.ticked("picture")
        return proposals.change("Removing pictures", lambda: Pile(box).remove(names))

    @page.post("/discard")
    def discard() -> ResponseReturnValue:
        return proposals.change("Discarding the pile", lambda: Pile(box).discard())

    @page.post("/propose")
    def propose() -> ResponseReturnValue:
        weight_kg = forms.optional_number("weight_kg", "The pile's weight in kg", 0.001, 10_000)
        return proposals.make(lambda progress: Pile(box).propose(weight_kg, progress))

    @page.post("/undo")
    def undo() -> ResponseReturnValue:
        return shared.start("Undoing the last teaching", lambda progress: undo_teaching(box, progress))

    @page.get("/pictures.zip")
    def export() -> ResponseReturnValue:
        with exporting.take(), tempfile.TemporaryDirectory(prefix=".export-", dir=box.root) as scratch:
            export_pictures(box, folder := Path(scratch, "pictures"))
            # The open file outlives its folder.
            archive = Path(shutil.make_archive(str(folder), "zip", folder)).open("rb")  # noqa: SIM115
        return send_file(archive, as_attachment=True, download_name=f"{box.file_name}-pictures.zip")

    return page
