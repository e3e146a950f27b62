"""How long a valve stays open when either process is ended, killed or frozen in mid-pulse."""

import signal
import tempfile
from pathlib import Path

from beltsort_tools.bench.rig import arm_box, running
from beltsort_tools.bench.timing import Photos, Result

LIMIT_MS = 100.0
REPLACED_LIMIT_MS = 1000.0
_ROUNDS = 3
_ENDINGS = [
    *(
        (f"failsafe-{number.name.lower()}", number, False)
        for number in (signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP)
    ),
    *((f"failsafe-valve-{number.name.lower()}", number, True) for number in (signal.SIGKILL, signal.SIGSTOP)),
]


def run(_: Photos) -> list[Result]:
    results = []
    with tempfile.TemporaryDirectory() as folder:
        site = arm_box(Path(folder))
        for name, number, is_valve in _ENDINGS:
            times_ms = []
            for _round in range(_ROUNDS):
                with running(site) as rig:
                    times_ms.append(rig.closing_ms(number, is_valve))
            note = f"worst of {_ROUNDS}, on mock pins, against the limit"
            results.append(
                Result(name, max(times_ms), REPLACED_LIMIT_MS if is_valve else LIMIT_MS, "ms", note)
            )
    return results
