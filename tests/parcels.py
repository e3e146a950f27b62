"""Updates for the box with the cards."""

from dataclasses import replace

import numpy as np

import cards
from beltsort.box.shelf import Shelf
from beltsort.graders.bundle import CASES, load_bundle
from beltsort.graders.cases import Case, CaseBase
from beltsort.graders.subject import Subject
from beltsort_tools.updates.keys import Keyring, make_key, read_signing_key
from beltsort_tools.updates.parcel import Order, seal
from beltsort_tools.updates.stick import Stick


def enrol_key(box, path):
    make_key(path)
    Keyring(box).add((key := read_signing_key(path)).public_key())
    return key


def bundle_in_use(box):
    return load_bundle(Shelf(box).path_of(Shelf(box).read().current.fitted))


def rules_for(colour, grade):
    """Cases that cover such a card under the belt's uneven light."""
    picture = cards.card(colour, np.random.default_rng(0)).picture
    rules = []
    for light in np.arange(0.88, 1.06, 0.01):
        cells = Subject((picture * light).round().astype(np.uint8)).cells
        modes, energies = (
            tuple(np.median(each, axis=(1, 2)).astype(int).tolist()) for each in (cells.modes, cells.energies)
        )
        rules.append(Case(grade, modes, energies))
    return rules


def cases_update(box, key, version, colour="blue", grade="blue", **order):
    cases = CaseBase([*bundle_in_use(box).cases.cases, *rules_for(colour, grade)])
    return seal(Order(kind="cases", version=version, **order), {CASES: cases.to_csv().encode()}, key)


def without_part(bundle, name):
    return replace(bundle, parts={each: data for each, data in bundle.parts.items() if each != name})


def plug_in(box, folder):
    """Gives the receipt."""
    (stick := Stick(box, folder, lambda *_: None)).serve()
    return "\n".join(stick.receipt.lines)
