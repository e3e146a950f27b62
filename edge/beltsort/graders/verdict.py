"""The one place where the graders' evidence becomes a verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from beltsort.arrays import Array
from beltsort.errors import UserError
from beltsort.graders.bundle import Bundle
from beltsort.graders.mass import MassEstimator
from beltsort.graders.network import Network, Opinion
from beltsort.graders.subject import Subject
from beltsort.graders.votes import Ballot, Voter
from beltsort.grades import UNKNOWN, GradeTree

_MIN_MATCHED_SHARE = 0.1


class Method(StrEnum):
    CASES = "cases"
    NETWORK = "network"
    FUSED = "fused"


@dataclass(frozen=True)
class Verdict:
    grade: str
    """The most specific level of the guess that is sure enough, or UNKNOWN."""
    guess: str
    confidence: float
    """The probability that the guess is right."""
    mass_g: float
    mass_source: str
    decided_by: Method
    looks: int
    familiarity: float | None
    probabilities: dict[str, float]
    unknown_because: str | None

    @property
    def accepted(self) -> bool:
        return self.grade != UNKNOWN


NO_VERDICT = Verdict(UNKNOWN, UNKNOWN, 0.0, 0.0, "none", Method.CASES, 0, None, {}, "the graders failed")


def softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


class Grader:
    def __init__(self, bundle: Bundle, min_confidence: float | None = None, name: str = "") -> None:
        self.name, self.source = name, bundle.source
        self._manifest = manifest = bundle.manifest
        self.min_confidence = manifest.min_confidence if min_confidence is None else min_confidence
        self._voter = Voter(bundle.cases, manifest.grades)
        self._tree = GradeTree(self._voter.grades)
        self.grades = self._voter.grades
        self.needs_depth = manifest.needs_depth
        try:
            self._network = Network(bundle)
            self._mass = MassEstimator(bundle)
            # A first run finds a broken model now, and takes the start-up cost away from the first item.
            blank = Subject(np.zeros((9, 9, 3), np.uint8), None, 1.0, np.ones((9, 9), np.float32))
            looks = [self._network.look_at(blank, look) for look in range(len(manifest.looks_px))]
            self._decide(blank, self._voter.vote(blank.cells), looks, Method.FUSED)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise UserError(f"{bundle.source}: its models do not run ({error}). Make it again.") from error

    def grade(self, subject: Subject, method: Method = Method.FUSED) -> Verdict:
        """The best verdict, however long it takes."""
        if method is Method.CASES:
            return self._decide(subject, self._voter.vote(subject.cells), [], method)
        *_, verdict = self.deliberate(subject, method)
        return verdict

    def deliberate(self, subject: Subject, method: Method = Method.FUSED) -> Iterator[Verdict]:
        """A verdict after each look, for as long as the item stays doubtful and the caller has time."""
        if not self._network.can_see(subject):
            yield self.grade(subject, Method.CASES)
            return
        ballot = self._voter.vote(subject.cells) if method is Method.FUSED else None
        opinions = []
        for look in range(len(self._manifest.looks_px)):
            opinions.append(self._network.look_at(subject, look))
            yield (verdict := self._decide(subject, ballot, opinions, method))
            if not self.would_look_again(verdict):
                return

    def would_look_again(self, verdict: Verdict) -> bool:
        limits = self._manifest.look_again_below
        if not 0 < verdict.looks <= len(limits):
            return False
        return verdict.confidence < limits[verdict.looks - 1] or (verdict.looks == 1 and not verdict.accepted)

    def _decide(
        self, subject: Subject, ballot: Ballot | None, opinions: Sequence[Opinion], method: Method
    ) -> Verdict:
        fusion = self._manifest.fusion
        evidence = [*([ballot.logits] if ballot else []), *(opinion.logits for opinion in opinions)]
        by_looks = fusion.fused if ballot else fusion.network
        taught = softmax(np.array(by_looks[len(opinions) - 1] if opinions else [fusion.cases]) @ evidence)
        probabilities = (
            ballot.overrule(taught) if ballot else np.pad(taught, (0, len(self.grades) - len(taught)))
        )
        ruled = float(ballot.rule_shares.sum()) if ballot else 0.0
        if opinions:
            familiar = opinions[-1].familiarity >= self._manifest.min_familiarity
        else:
            familiar = ballot is not None and ballot.matched_share >= _MIN_MATCHED_SHARE
        familiar = (familiar and not subject.is_blank) or ruled > 0.5
        path = self._tree.likeliest(probabilities)
        sure = [name for name, share in path if share >= self.min_confidence and familiar]
        guess, confidence = path[-1]
        return Verdict(
            sure[-1] if sure else UNKNOWN,
            guess,
            confidence,
            *self._mass.estimate(subject, guess, taught),
            method,
            len(opinions),
            opinions[-1].familiarity if opinions else None,
            dict(zip(self.grades, probabilities.tolist(), strict=True)),
            None if sure else "unsure" if familiar else "unlike anything taught",
        )
