"""The bundles on the shelf, rollback, and the receipts."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from beltsort.box.folder import Box
from beltsort.box.shelf import Shelf
from beltsort.errors import UserError
from beltsort_tools.console import forms
from beltsort_tools.console.jobs import Progress
from beltsort_tools.console.shared import Shared

_RECEIPT_BYTES = 20_000


def blueprint(shared: Shared) -> Blueprint:
    page, box = Blueprint("bundles", __name__), shared.box

    @page.get("/bundles")
    def show() -> ResponseReturnValue:
        receipts = box.receipts.read_bytes()[:_RECEIPT_BYTES] if box.receipts.is_file() else b""
        return render_template(
            "bundles.html", index=Shelf(box).read(), receipts=receipts.decode(errors="replace").strip()
        )

    @page.post("/bundles/roll-back")
    def roll_back() -> ResponseReturnValue:
        seen = forms.text("current", "The bundle to leave")
        return shared.start("Rolling back", lambda progress: _roll_back(box, seen, progress))

    return page


def _roll_back(box: Box, seen: str, progress: Progress) -> list[str]:
    from beltsort_tools.updates.receipt import Receipt
    from beltsort_tools.updates.updater import Updater

    with box.changing():
        if (index := Shelf(box).read()) is None or index.current.label != seen:
            raise UserError("Not rolled back: the bundle in use has changed since that page was drawn.")
        receipt = Receipt(box)
        try:
            lines = Updater(box, progress).roll_back()
            receipt.done("A rollback from the console.", lines)
        except UserError as error:
            receipt.refused(str(error))
            raise UserError(f"Not rolled back: {error}") from None
        finally:
            receipt.keep()
    return lines
