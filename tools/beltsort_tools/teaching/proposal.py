"""A bundle that was fitted to new lessons and scored, and that goes live only when it is confirmed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from beltsort.box.folder import Box
from beltsort.errors import UserError
from beltsort.files.datasets import Sample
from beltsort.grades import is_kind_of
from beltsort_tools.training.lessons import MAX_PICTURES
from beltsort_tools.updates.fitting import Candidate, Progress
from beltsort_tools.updates.pictures import MOST_PER_GRADE, PictureStore, merged
from beltsort_tools.updates.updater import Updater


@dataclass(frozen=True)
class Proposal:
    _box: Box
    _updater: Updater
    _candidate: Candidate
    _samples: Sequence[Sample]
    _when_live: Callable[[], None]
    lines: list[str]

    @property
    def scores(self) -> list[tuple[str, int, int]]:
        """For each label: how many of its pictures were graded right while unseen, and how many there are."""
        return [
            (
                label,
                sum(count for grade, count in verdicts.items() if is_kind_of(grade, label)),
                sum(verdicts.values()),
            )
            for label, verdicts in sorted(self._candidate.edition.confusion.items())
        ]

    @property
    def confusions(self) -> list[tuple[str, str, int]]:
        """A label, a wrong verdict and how often, the commonest first."""
        wrong = [
            (label, grade, count)
            for label, verdicts in self._candidate.edition.confusion.items()
            for grade, count in verdicts.items()
            if not is_kind_of(grade, label)
        ]
        return sorted(wrong, key=lambda each: (-each[2], each))

    def confirm(self) -> list[str]:
        with self._box.changing():
            lines = self._updater.teach(self._candidate, self._samples)
            self._when_live()
        return lines


def propose(
    box: Box,
    progress: Progress,
    fresh: Sequence[Sample] = (),
    forget: Callable[[list[Sample]], list[Sample]] = list,
    piles_g_per_m2: Mapping[str, float] | None = None,
    when_live: Callable[[], None] = lambda: None,
) -> Proposal:
    """`fresh` pictures join those of the box that `forget` leaves."""
    with box.prepare().changing():
        store, updater = PictureStore(box), Updater(box, progress)
        kept, newest = forget(store.read()), merged([], fresh)
        if len(kept) + len(newest) > MAX_PICTURES:
            raise UserError(f"The box would hold over {MAX_PICTURES:,} pictures, the limit. Teach fewer.")
        stored = []
        for done, sample in enumerate(newest, 1):
            progress("Storing pictures", done, len(newest))
            stored.append(store.bring_in(sample))
        samples = merged(kept, stored)
        candidate = updater.fit(samples, piles_g_per_m2 or {})
    is_full = len(newest) < len(fresh) or len(samples) < len({each.name for each in (*kept, *stored)})
    lines = [f"Each grade keeps only its newest {MOST_PER_GRADE} pictures."] * is_full
    if len(candidate.edition.confusion) == 1:
        lines.append(
            "With one grade there is nothing to confuse, so the score says little. Teach the others too."
        )
    return Proposal(box, updater, candidate, samples, when_live, [*lines, *updater.warnings_about(candidate)])
