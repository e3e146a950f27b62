"""What a person at a simulated belt can put on it, and what they see there. A real box has none of this."""

from typing import Any

from beltsort.box.folder import Box
from beltsort.errors import UserError
from beltsort.files.records import read_record, write_record

ORDER, VIEW = "simulator-order.json", "simulator-view.json"


def view_of(box: Box) -> dict[str, Any]:
    return read_record(box.run / VIEW) or {}


def scenes(box: Box) -> list[str]:
    return list(view_of(box).get("scenes", []))


def current_scene(box: Box) -> str:
    return str((read_record(box.run / ORDER) or view_of(box)).get("scene", ""))


def put_on_belt(box: Box, scene: str) -> None:
    if scene not in (known := scenes(box)):
        raise UserError(
            f"{scene!r} cannot be put on this belt. "
            + (f"Choose from: {', '.join(known)}." if known else "It is not simulated.")
        )
    write_record(box.run / ORDER, {"scene": scene}, durable=False)


def sightings(box: Box) -> list[str]:
    view, lines = view_of(box), []
    if tape_mm := view.get("tape_mm"):
        lines.append(
            f"From the chart's marked edge, the tape reads {' and '.join(map(str, tape_mm))} mm to the banks."
        )
    if puff := view.get("puff"):
        lines.append(f"Nozzle {puff[1]} of bank {puff[0]} blew last.")
    if mark := view.get("mark"):
        lines.append(
            f"The mark in the dust runs from {mark['from']} to {mark['to']}, and is {mark['wide']} mm wide."
        )
    return lines
