"""A simulated person who answers set-up's prompts from what can be seen at the belt."""

from typing import TYPE_CHECKING

from beltsort.box import control
from beltsort.box.folder import Box
from beltsort_tools.commission.workbench import Workbench
from beltsort_tools.simulator.attendant import current_scene, put_on_belt, scenes, view_of

if TYPE_CHECKING:
    from beltsort_tools.commission.conversation import Prompt

_ROUTES = {"name0": "cardboard", "grades0": "cardboard", "name1": "cans", "grades1": "metal", "rest": "paper"}
_MOST_FRAMES, _LOOKING_FRAMES = 600, 3


def lay(box: Box, scene: str) -> None:
    """Returns once the belt has stopped or is up to speed, and the camera has seen it."""
    put_on_belt(box, scene)
    for _ in range(_MOST_FRAMES):
        if view_of(box)["settled"] == scene:
            return
        control.ask(box, "snapshot")


def answer(box: Box, prompt: "Prompt") -> dict[str, str]:
    if prompt.key == "routes" and "chart" in current_scene(box):
        put_on_belt(box, "empty")
    if prompt.key in scenes(box):
        Workbench(box).catch_up()
        lay(box, prompt.key)
    for _ in range(_LOOKING_FRAMES if prompt.key in ("hose", "mark") else 0):
        control.ask(box, "snapshot")
    view = view_of(box)
    seen = {
        "layout": view["plan"],
        "tape": {f"bank{index}": mm for index, mm in enumerate(view["tape_mm"])},
        "mark": view["mark"],
        "routes": _ROUTES,
    }.get(prompt.key, {})
    if prompt.key == "hose":
        bank, nozzle = view["puff"]
        seen = {"nozzle": nozzle, "bank": "".join(prompt.fields[-1].choices[bank - 1 : bank])}
    return {field.name: str(seen.get(field.name, field.default)) for field in prompt.fields}
