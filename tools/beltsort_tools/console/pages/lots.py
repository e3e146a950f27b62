"""Starting, closing and correcting lots."""

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import Conflict

from beltsort.errors import UserError
from beltsort_tools.console import forms
from beltsort_tools.console.shared import Shared, done
from beltsort_tools.reports import lots
from beltsort_tools.reports.words import moment

_PAGE_OF_LOTS = 30


def blueprint(shared: Shared) -> Blueprint:
    page, box = Blueprint("lots", __name__, url_prefix="/lots"), shared.box
    page.add_app_template_filter(moment)

    counts_kg = shared.feed(
        lambda: {lot.number: lots.counted_kg(box, lot) for lot in lots.list_lots(box) if lot.is_open}, 1
    )

    @page.get("/<int:number>/counted")
    def counted(number: int) -> ResponseReturnValue:
        return render_template("parts/counted.html", counted_kg=counts_kg.get().get(number))

    @page.get("")
    def show() -> ResponseReturnValue:
        skip = round(forms.optional_number("skip", "The lots to skip", 0, 1e9) or 0)
        with shared.slow.take():
            every = lots.list_lots(box)
            opened = {lot.outlet: (lot, lots.counted_kg(box, lot)) for lot in every if lot.is_open}
            outlets = list(dict.fromkeys([*lots.outlets(box), *opened]))
        past, end = [lot for lot in every if not lot.is_open], skip + _PAGE_OF_LOTS
        older = end if end < len(past) else None
        return render_template("lots.html", outlets=outlets, opened=opened, past=past[skip:end], older=older)

    @page.post("/start")
    def start() -> ResponseReturnValue:
        outlet, name = forms.text("outlet", "The outlet"), forms.text("name", "The name", False)
        with shared.slow.take():
            lot = lots.start_lot(box, outlet, name)
        counts_kg.expire()
        return done(None, f"{lot.title} has started at {lot.outlet}.")

    @page.post("/<int:number>/close")
    def close(number: int) -> ResponseReturnValue:
        weight = forms.text("weight", "The weight", False)
        with shared.slow.take():
            if not (lot := lots.find_lot(box, str(number))).is_open:
                raise UserError(f"{lot.title} is {lot.state} already. Reload the page.")
            try:
                lots.close_lot(box, lot.outlet, weight, "sure" in request.form)
            except lots.ImplausibleWeightError as error:
                raise Conflict(str(error)) from None
        return done(url_for("reports.show", lot=number))

    @page.get("/<int:number>")
    def correction(number: int) -> ResponseReturnValue:
        with shared.slow.take():
            lot, outlets = lots.find_lot(box, str(number)), lots.outlets(box)
        return render_template("correction.html", lot=lot, outlets=outlets)

    @page.post("/<int:number>")
    def correct(number: int) -> ResponseReturnValue:
        reason, who = forms.text("reason", "The reason"), forms.text("who", "Your name")
        name, weight, outlet, started, closed = (
            forms.text(field, f"The {field}", False) or None
            for field in ("name", "weight", "outlet", "started", "closed")
        )
        void = {"yes": True, "no": False}.get(request.form.get("void", ""))
        with shared.slow.take():
            try:
                lots.correct_lot(
                    box, str(number), reason, who, name=name, weight=weight, outlet=outlet,
                    started=started, closed=closed, void=void, sure="sure" in request.form,
                )  # fmt: skip
            except lots.ImplausibleWeightError as error:
                raise Conflict(str(error)) from None
        return done(url_for("reports.show", lot=number))

    return page
