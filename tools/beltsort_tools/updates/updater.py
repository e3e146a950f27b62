"""Changes the bundle of a box: by update, by rollback and by teaching. The caller holds `box.changing()`."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from beltsort.box.folder import Box
from beltsort.box.shelf import Edition, Index, Shelf
from beltsort.box.status import read_status
from beltsort.errors import UserError
from beltsort.files.datasets import Sample
from beltsort.files.text import decode_text
from beltsort.graders.bundle import CASES, MASSES, Bundle, load_bundle, parse_bundle
from beltsort.graders.cases import parse_cases
from beltsort.graders.mass_table import parse_mass_table
from beltsort.graders.stock import stock_shelf
from beltsort.shots.fitness import unchecked
from beltsort.site.load import load_site
from beltsort_tools.updates.fitting import Candidate, Progress, candidate, refit, with_edits
from beltsort_tools.updates.judging import changes, misfits, require_no_worse
from beltsort_tools.updates.parcel import BUNDLE, Parcel
from beltsort_tools.updates.pictures import PictureStore, digest_of_pictures

SWITCH_PATIENCE_S = 120.0


class Updater:
    """Each change gives the lines that say what it did, or raises UserError and leaves the box as it was."""

    def __init__(self, box: Box, progress: Progress) -> None:
        self._box, self._progress = box, progress
        self._shelf, self._pictures = Shelf(box), PictureStore(box)
        site_file = load_site(box.site) if box.site.exists() else None
        self._site = site_file.site if site_file else None
        self._index = stock_shelf(box, site_file)
        try:
            self._old: Bundle | None = self._load(self._index.current.fitted)
        except (UserError, OSError):
            # A damaged bundle is what an update or a rollback has to mend.
            self._old = None

    def update(self, parcel: Parcel) -> list[str]:
        version, samples = parcel.order.version, self._pictures.read()
        if parcel.order.kind == "bundle":
            data = parcel.files[BUNDLE]
            fitted = refit(parse_bundle(data, BUNDLE), samples, self._progress)
        else:
            data, fitted = self._edited(parcel, samples)
        new = self._candidate(version, data, fitted, samples)
        if self._site:
            require_no_worse(self._site, self._old, self._index.current, new)
        return self._switch(new, lambda index: index.switched_to(new.edition, version))

    def roll_back(self, version: int = 0) -> list[str]:
        if not self._index.earlier:
            raise UserError("there is no earlier bundle to go back to.")
        edition, samples = self._index.earlier[0], self._pictures.read()
        is_fresh = edition.pictures == digest_of_pictures(samples)
        fitted = self._load(edition.fitted) if is_fresh else self._refit(edition, samples)
        new = self._candidate(edition.version, self._bytes(edition.delivered), fitted, samples)
        if self._site and (problems := misfits(self._site, new)):
            raise UserError(f"the earlier bundle does not fit the site file: {problems[0]}")
        return self._switch(new, lambda index: index.back_at(new.edition, version))

    def teach(self, samples: Sequence[Sample]) -> list[str]:
        """`samples` become all that the site has taught."""
        edition, site = self._index.current, self._site
        new = self._candidate(
            edition.version, self._bytes(edition.delivered), self._refit(edition, samples), samples
        )
        if site and self._old:
            problems = misfits(site, new)
            if problems and not misfits(site, replace(new, bundle=self._old)):
                raise UserError(f"Not taught, because the site file would no longer fit: {problems[0]}")
            if self._box.armed.exists() and (
                reasons := unchecked(site, new.bundle.grades, new.edition.confusion)
            ):
                raise UserError(
                    f"Not taught, because the box could not stay armed: {reasons[0]}. Disarm it first."
                )
        self._pictures.commit(samples)
        return self._switch(new, lambda index: index.switched_to(new.edition))

    def _edited(self, parcel: Parcel, samples: Sequence[Sample]) -> tuple[bytes, Bundle]:
        edition, old = self._index.current, self._old
        cases = parse_cases(decode_text(parcel.files[CASES], CASES), CASES)
        delivered = old if old and edition.delivered == edition.fitted else self._load(edition.delivered)
        is_fresh = old and edition.pictures == digest_of_pictures(samples)
        if old and is_fresh and (both := with_edits(cases, delivered, old)):
            delivered, fitted = replace(delivered, cases=both[0]), replace(old, cases=both[1])
        else:
            fitted = refit(delivered := replace(delivered, cases=cases), samples, self._progress)
        if MASSES in parcel.files:
            given = parse_mass_table(decode_text(parcel.files[MASSES], MASSES), MASSES)
            delivered, fitted = (
                replace(each, masses=each.masses.changed_by(given, fitted.grades, MASSES))
                for each in (delivered, fitted)
            )
        return delivered.to_bytes(), fitted

    def _switch(self, new: Candidate, change: Callable[[Index], Index]) -> list[str]:
        old = self._index.current
        lines = [
            f"The bundle was {old.label}, and is now {new.edition.label}.",
            *changes(self._site, self._old, old, new),
        ]
        self._shelf.replace(self._index, change, new.files)
        return [*lines, self._await_service(new.edition)]

    def _await_service(self, edition: Edition) -> str:
        deadline_s = time.monotonic() + SWITCH_PATIENCE_S
        while time.monotonic() < deadline_s:
            status, index = read_status(self._box), self._shelf.read()
            if index is None or index.current != edition:
                raise UserError("the sorter failed with it, and went back by itself. See beltsort health.")
            if not (status and status.is_running and status.bundle):
                break
            if status.bundle == edition.label:
                return f"The sorter uses it now, and is {'armed' if status.armed else 'not armed'}."
            time.sleep(0.05)
        return "The sorter is not sorting at the moment. It takes this bundle when it next starts."

    def _candidate(
        self, version: int, delivered: bytes, fitted: Bundle, samples: Sequence[Sample]
    ) -> Candidate:
        return candidate(
            version, delivered, fitted, samples, self._site.sorting.min_confidence if self._site else None
        )

    def _refit(self, edition: Edition, samples: Sequence[Sample]) -> Bundle:
        return refit(self._load(edition.delivered), samples, self._progress)

    def _load(self, digest: str) -> Bundle:
        return load_bundle(self._shelf.path_of(digest))

    def _bytes(self, digest: str) -> bytes:
        return self._shelf.path_of(digest).read_bytes()
