"""The random sample of items that a person has labelled."""

from contextlib import suppress
from dataclasses import dataclass
from math import inf

from beltsort.box.folder import Box
from beltsort.files.tables import MAX_TABLE_BYTES, parse_table
from beltsort.files.text import read_text
from beltsort.grades import UNKNOWN, normalise_grade
from beltsort_tools.reports.settings import fold

_COLUMNS = ("item", "utc_ms", "bundle", "grade", "label", "mass_g", "weight")


@dataclass(frozen=True)
class Audit:
    item: int
    utc_ms: int
    bundle: str
    verdict: str
    label: str
    mass_g: float
    weight: float
    """How many items it was drawn from."""


def read_audits(box: Box) -> tuple[list[Audit], list[int]]:
    """An item's last label counts. Also gives the lines that make no sense, as a power cut may leave one."""
    path = box.audits
    if not path.is_file() or not (text := read_text(path, MAX_TABLE_BYTES)).strip():
        return [], []
    audits, bad_lines = {}, []
    for row in parse_table(text, str(path), _COLUMNS).rows:
        with suppress(KeyError, ValueError):
            item, utc_ms, bundle, verdict, label, mass_g, weight = (row.cells[name] for name in _COLUMNS)
            audit = Audit(
                int(item), int(utc_ms), bundle, _name(verdict), _name(label), float(mass_g), float(weight)
            )
            if 0 <= audit.mass_g < inf and 0 < audit.weight < inf:
                audits[audit.item] = audit
                continue
        bad_lines.append(row.line)
    return list(audits.values()), bad_lines


def _name(text: str) -> str:
    return UNKNOWN if fold(text) == UNKNOWN else normalise_grade(text)
