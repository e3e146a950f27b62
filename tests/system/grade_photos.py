"""Prints what this machine makes of some photos, for comparison with another: grade_photos.py PHOTO..."""

import hashlib
import json
import platform
import sys
from pathlib import Path

from beltsort.cells.features import measure_cells
from beltsort.files.pictures import read_scaled_picture
from beltsort.graders.bundle import load_bundle
from beltsort.graders.case_index import CaseIndex
from beltsort.graders.subject import Subject
from beltsort.graders.verdict import Grader, Method


def digest(*arrays):
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def main():
    bundle = load_bundle(None)
    grader, index = Grader(bundle), CaseIndex(bundle.cases.modes, bundle.cases.energies)
    photos = []
    for path in sys.argv[1:]:
        picture = read_scaled_picture(Path(path))[0]
        cells, wide_cells = measure_cells(picture), measure_cells(picture, 5)
        verdicts = [grader.grade(Subject(picture), method) for method in (Method.CASES, Method.FUSED)]
        photos.append(
            {
                "cells": digest(cells.modes, cells.energies, wide_cells.modes, wide_cells.energies),
                "matches": digest(index.match(cells), index.count(cells)),
                "grades": [(verdict.grade, verdict.guess) for verdict in verdicts],
                "confidence": verdicts[-1].confidence,
            }
        )
    print(json.dumps({"machine": platform.machine(), "python": sys.version_info[:2], "photos": photos}))


if __name__ == "__main__":
    main()
