"""Carries out signed orders, and writes down what came of each."""

from beltsort.box.folder import Box
from beltsort.box.shelf import Shelf
from beltsort.errors import UserError
from beltsort_tools.updates.fitting import Progress
from beltsort_tools.updates.keys import Keyring
from beltsort_tools.updates.parcel import Parcel
from beltsort_tools.updates.receipt import Receipt
from beltsort_tools.updates.updater import Updater

_NAMES = {"bundle": "a bundle", "cases": "a case base", "rollback": "a rollback"}


def describe(error: UserError | OSError) -> str:
    return f"{error.filename}: {error.strerror}." if isinstance(error, OSError) else str(error)


def why_not_for(box: Box, parcel: Parcel) -> str | None:
    """On a stick for a whole fleet, or one that is left in, such an order is no mistake."""
    order = parcel.order
    if not order.is_for(box.name):
        return f"{parcel.source}: is for {', '.join(order.boxes)}, and this box is {box.name}."
    highest = index.highest_version if order.kind in _NAMES and (index := Shelf(box).read()) else 0
    if order.version <= highest:
        age = (
            "was taken already"
            if order.version == highest
            else f"is older than {highest}, which this box has taken"
        )
        remedy = f"To apply it anyway, pack it with --version {highest + 1}."
        return f"{parcel.source}: version {order.version} {age}. {remedy}"
    return None


def carry_out(box: Box, parcel: Parcel, receipt: Receipt, progress: Progress) -> None:
    order = parcel.order
    try:
        if order.kind == "revoke":
            Keyring(box).revoke(order.revokes)
            receipt.done(f"{parcel.source}: revoked request {', '.join(map(str, order.revokes))}.", [])
            return
        if order.kind == "request":
            raise UserError("a request for data works on a stick. Over SSH, use beltsort backup or support.")
        updater = Updater(box, progress)
        details = updater.roll_back(order.version) if order.kind == "rollback" else updater.update(parcel)
    except (UserError, OSError) as error:
        receipt.refused(f"{parcel.source}: {describe(error)}")
    else:
        note = [f"Its note: {order.note}"] * bool(order.note)
        receipt.done(f"{parcel.source}: version {order.version}, {_NAMES[order.kind]}.", [*note, *details])
