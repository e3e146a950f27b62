"""Loads the bundle that the shelf names, and goes back from a new one that fails."""

import gc
import logging
import sys
from contextlib import suppress
from dataclasses import dataclass

from beltsort.box.folder import Box
from beltsort.box.outcome import note_update
from beltsort.box.shelf import Edition, Index, Shelf
from beltsort.errors import UserError
from beltsort.files.records import read_record, write_record
from beltsort.graders.bundle import load_bundle
from beltsort.graders.stock import stock_shelf
from beltsort.graders.verdict import Grader
from beltsort.shots.fitness import unchecked
from beltsort.site.load import SiteFile

TRIAL_ITEMS = 500
_MOST_CRASHES = 2
_log = logging.getLogger(__name__)


class BundleError(UserError):
    """The bundle in use does not load."""


@dataclass(frozen=True)
class Loaded:
    edition: Edition
    grader: Grader
    unchecked: list[str]


class Bundles:
    """After the start, the loop reads `loaded` and counts, and the keeper's thread does the rest."""

    def __init__(self, box: Box, site_file: SiteFile) -> None:
        self._box, self._site_file, self._shelf = box, site_file, Shelf(box)
        self._refused: Edition | None = None
        self.graded = 0
        """Items since the last load."""
        self.failure = ""
        """Set by the loop when the loaded grader crashes."""
        self.problem = ""
        """Why the shelf's bundle is not the one in use."""
        try:
            self._shelf.read()
        except UserError as error:
            raise BundleError(error) from None
        index = stock_shelf(box, site_file)
        if self._count_start(index) > _MOST_CRASHES:
            index = self._go_back(index, "the sorter crashed twice with it")
        self.loaded = self._load_or_go_back(index)

    def tend(self) -> None:
        try:
            if (index := self._shelf.read()) is None:
                raise UserError(f"{self._shelf.index_path} is gone.")
            if self.failure and index.current == self.loaded.edition:
                self._swap(self._go_back(index, self.failure))
            elif index.current != self.loaded.edition:
                if index.current != self._refused:
                    self._refused = index.current
                    self._swap(index)
            else:
                self.problem = ""
                if index.fallback and self.graded >= TRIAL_ITEMS:
                    self._shelf.replace(index, lambda now: now.model_copy(update={"fallback": None}))
        except UserError as error:
            self.problem = str(error)

    def close(self) -> None:
        """A stop that was asked for is not held against a bundle on trial."""
        self._box.on_trial.unlink(missing_ok=True)

    def _swap(self, index: Index) -> None:
        # Parsing holds the GIL, and the loop needs it back after every call into NumPy.
        interval_s = sys.getswitchinterval()
        sys.setswitchinterval(5e-5)
        gc.disable()
        try:
            self.loaded = self._load_or_go_back(index)
        finally:
            gc.freeze()
            gc.enable()
            sys.setswitchinterval(interval_s)
        self.graded, self.failure, self.problem, self._refused = 0, "", "", None
        self._box.on_trial.unlink(missing_ok=True)
        self._count_start(index)

    def _load_or_go_back(self, index: Index) -> Loaded:
        try:
            return self._load(index.current)
        except UserError as error:
            if index.fallback is None:
                raise
            # What fails with both bundles is no reason to go back.
            try:
                loaded = self._load(index.fallback)
            except UserError:
                raise error from None
            self._go_back(index, str(error))
            return loaded

    def _load(self, edition: Edition) -> Loaded:
        site = self._site_file.site
        try:
            bundle = load_bundle(self._shelf.path_of(edition.fitted))
            grader = Grader(bundle, site.sorting.min_confidence, edition.label)
        except (UserError, OSError) as error:
            raise BundleError(error) from None
        # A routed grade that it lacks only keeps the box from arming: it must watch in order to be taught.
        self._site_file.require_fit([*grader.grades, *site.routed_grades], grader.needs_depth)
        return Loaded(edition, grader, unchecked(site, grader.grades, edition.confusion))

    def _go_back(self, index: Index, because: str) -> Index:
        if (fallback := index.fallback) is None:
            return index
        summary = f"went back from {index.current.label} to {fallback.label} by itself: {because}"
        _log.error("The box %s", summary)
        index = self._shelf.replace(index, lambda now: now.back_at(fallback))
        note_update(self._box, False, summary)
        return index

    def _count_start(self, index: Index) -> int:
        """The count is in memory on an installed box, so a power cut is not taken for a crash."""
        starts = 0
        if index.fallback:
            with suppress(OSError, UserError):
                starts = (read_record(self._box.on_trial) or {}).get(index.current.label, 0) + 1
                write_record(self._box.on_trial, {index.current.label: starts}, durable=False)
        return starts
