"""`demo --console`: a box that runs on the simulated plant in real time, with its console."""

import subprocess
import sys

from beltsort.appliance.service import Service
from beltsort.box import control
from beltsort.box.folder import Box
from beltsort.errors import UserError
from beltsort.files.records import write_record
from beltsort_tools.simulator import person
from beltsort_tools.simulator.fast_forward import FastForward
from beltsort_tools.simulator.plant import GRADES, Plant, Truth
from beltsort_tools.updates.fitting import Progress

PILE_ITEMS = 30
_MARK = "simulated.json"


def prepare(box: Box, seed: int, is_fresh: bool, progress: Progress) -> Plant:
    """A folder that was prepared before is taken up as it was left."""
    if box.root.exists() and any(box.root.iterdir()) and not (box.root / _MARK).exists():
        raise UserError(
            f"{box.root}: holds something other than a simulated box. Give a new folder with --state."
        )
    is_new = not box.prepare().own_site.exists()
    if is_fresh and not is_new:
        raise UserError(f"{box.root}: is already set up. Drop --fresh to go on with it, or delete it.")
    write_record(box.root / _MARK, {})
    box.name_file.write_text("simulator\n")
    plant = Plant(box, Truth(), seed, "empty" if is_new else "mixed")
    if is_new and not is_fresh:
        with FastForward(box, plant).answering() as forward:
            forward.commission(progress)
            for done, grade in enumerate(GRADES, 1):
                forward.go_live(forward.run_pile(grade, PILE_ITEMS).propose(None, lambda *_: None))
                progress("Teaching", done, len(GRADES))
            control.ask(box, "arm")
            person.lay(box, "mixed")
    return plant


def serve(box: Box, plant: Plant, port: int) -> None:
    """Until Ctrl-C."""
    plant.in_real_time = True
    command = [sys.executable, "-m", "beltsort", "console", "--state", str(box.root), "--port", str(port)]
    with subprocess.Popen(command) as console:
        try:
            Service(box, box.own_site, plant.parts, unattended=True).run(lambda _: None)
        finally:
            console.terminate()
