"""Which nozzles blow at an item, and over which stretch of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from beltsort.items.item import Footprint

_MIN_SHARE = 0.35
"""Even the lightest item gets air over this share of its length, to allow for errors in position."""
_RIM = 0.75
"""Air beyond this share of an item's half width only spins it, and disturbs its neighbours."""


@dataclass(frozen=True)
class Pulse:
    nozzle: int
    """Within its bank."""
    across_mm: float
    start_mm: float
    """In the coordinates of a footprint."""
    end_mm: float

    @property
    def length_mm(self) -> float:
        return self.end_mm - self.start_mm


def chords_under(footprint: Footprint, nozzles_mm: Sequence[float], jet_width_mm: float) -> list[Pulse]:
    """The item's whole length at each nozzle under it. An item between two nozzles gets the nearer one."""
    middle_mm = footprint.left_mm + footprint.width_mm / 2
    offsets_mm = np.abs(np.array(nozzles_mm) - middle_mm)
    nozzles = np.flatnonzero(offsets_mm <= _RIM * footprint.width_mm / 2).tolist()
    if not nozzles and offsets_mm.min() < (footprint.width_mm + jet_width_mm) / 2:
        nozzles = [int(offsets_mm.argmin())]
    chords = []
    for nozzle in nozzles:
        column = int((nozzles_mm[nozzle] - footprint.left_mm) // footprint.cell_mm)
        column = min(max(column, 0), footprint.cells.shape[1] - 1)
        # The edges of each run of cells, so that the gap in a bent item gets no air.
        edges = np.flatnonzero(np.diff(footprint.cells[:, column], prepend=0, append=0))
        for start_mm, end_mm in (footprint.lead_mm + edges.reshape(-1, 2) * footprint.cell_mm).tolist():
            chords.append(Pulse(nozzle, nozzles_mm[nozzle], start_mm, end_mm))
    return chords


def fit_to_mass(chords: Sequence[Pulse], needed_mm: float) -> list[Pulse]:
    """Shorten the chords about their middles until they give no more air than is needed."""
    share = min(max(needed_mm / max(total_mm(chords), 1e-9), _MIN_SHARE), 1)
    trims_mm = [chord.length_mm * (1 - share) / 2 for chord in chords]
    return [
        replace(chord, start_mm=chord.start_mm + trim_mm, end_mm=chord.end_mm - trim_mm)
        for chord, trim_mm in zip(chords, trims_mm, strict=True)
    ]


def total_mm(pulses: Sequence[Pulse]) -> float:
    return sum(pulse.length_mm for pulse in pulses)


def strikes(pulse: Pulse, footprint: Footprint, reach_mm: float, overrun_mm: float) -> bool:
    """Whether the pulse's air, which may go on for `overrun_mm` past its end, touches a footprint."""

    def span(low_mm: float, high_mm: float, origin_mm: float) -> slice:
        first, last = (
            (mm - origin_mm) // footprint.cell_mm for mm in (low_mm - reach_mm, high_mm + reach_mm)
        )
        return slice(max(int(first), 0), max(int(last) + 1, 0))

    rows = span(pulse.start_mm, pulse.end_mm + overrun_mm, footprint.lead_mm)
    return bool(footprint.cells[rows, span(pulse.across_mm, pulse.across_mm, footprint.left_mm)].any())
