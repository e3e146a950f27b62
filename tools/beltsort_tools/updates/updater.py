"""Changes the bundle of a box: by update, by rollback and by teaching. The caller holds `box.changing()`."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from beltsort.box.folder import Box
from beltsort.box.shelf import Edition, Index, Shelf
from beltsort.box.status import read_status
from beltsort.errors import UserError
from beltsort.files.datasets import Sample
from beltsort.files.text import decode_text
from beltsort.graders.bundle import CASES, MASSES, Bundle, load_bundle, parse_bundle
from beltsort.graders.cases import Case, CaseBase, first_match, parse_cases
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
        self._piles = dict(self._index.current.piles_g_per_m2)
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
            cases = parse_cases(decode_text(parcel.files[CASES], CASES), CASES)
            data, fitted = self._edited(cases, parcel.files.get(MASSES), samples)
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

    def fit(self, samples: Sequence[Sample], piles_g_per_m2: Mapping[str, float]) -> Candidate:
        """Changes nothing. `samples` would become all that the site has taught."""
        edition = self._index.current
        self._piles |= piles_g_per_m2
        return self._candidate(
            edition.version, self._bytes(edition.delivered), self._refit(edition, samples), samples
        )

    def warnings_about(self, new: Candidate) -> list[str]:
        reasons = unchecked(self._site, new.bundle.grades, new.edition.confusion) if self._site else []
        return [f"It cannot arm yet: {reason}." for reason in reasons]

    def teach(self, new: Candidate, samples: Sequence[Sample]) -> list[str]:
        is_stale = (index := self._shelf.read()) is None or index.current != self._index.current
        if is_stale or not all(each.path.is_file() for each in samples):
            raise UserError("The box's bundle changed after this was fitted. Fit it again.")
        self._require_fit_to_stay_armed(new)
        self._pictures.commit(samples)
        return self._switch(new, lambda index: index.taught(new.edition))

    def undo_teaching(self) -> list[str]:
        before, samples = self._index.before_teaching, self._pictures.read_earlier()
        if before is None or before.pictures != digest_of_pictures(samples):
            raise UserError(
                "There is no teaching to undo. Only the last can be, and only until the next update."
            )
        new = Candidate(
            before, self._load(before.fitted), (self._bytes(before.delivered), self._bytes(before.fitted))
        )
        self._pictures.commit(samples)
        return self._switch(new, lambda index: index.back_at(before))

    def enrol(self, case: Case) -> list[str]:
        edition, samples = self._index.current, self._pictures.read()
        cases = self._load(edition.fitted).cases.cases
        rules = CaseBase([each for each in cases if not each.votes])
        if (row := first_match(rules.modes, rules.energies, case)) is not None:
            raise UserError(
                f"An enrolled case of {rules.cases[row].grade} already matches this region. Choose another."
            )
        new = self._candidate(
            edition.version, *self._edited(CaseBase([*cases, case]), None, samples), samples
        )
        if self._site:
            require_no_worse(self._site, self._old, edition, new)
        return self.teach(new, samples)

    def _require_fit_to_stay_armed(self, new: Candidate) -> None:
        if self._box.armed.exists() and (reasons := self.warnings_about(new)):
            raise UserError(
                f"Not taught, because the box could not stay armed. {reasons[0]} Disarm it first."
            )

    def _edited(
        self, cases: CaseBase, masses: bytes | None, samples: Sequence[Sample]
    ) -> tuple[bytes, Bundle]:
        edition, old = self._index.current, self._old
        delivered = old if old and edition.delivered == edition.fitted else self._load(edition.delivered)
        is_fresh = old and edition.pictures == digest_of_pictures(samples)
        if old and is_fresh and (both := with_edits(cases, delivered, old)):
            delivered, fitted = replace(delivered, cases=both[0]), replace(old, cases=both[1])
        else:
            fitted = refit(delivered := replace(delivered, cases=cases), samples, self._progress)
        if masses:
            given = parse_mass_table(decode_text(masses, MASSES), MASSES)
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
        min_confidence = self._site.sorting.min_confidence if self._site else None
        return candidate(version, delivered, fitted, samples, self._piles, min_confidence)

    def _refit(self, edition: Edition, samples: Sequence[Sample]) -> Bundle:
        return refit(self._load(edition.delivered), samples, self._progress)

    def _load(self, digest: str) -> Bundle:
        return load_bundle(self._shelf.path_of(digest))

    def _bytes(self, digest: str) -> bytes:
        return self._shelf.path_of(digest).read_bytes()
