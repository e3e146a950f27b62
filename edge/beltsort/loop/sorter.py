"""The sorting loop. The box, a replay and the simulator all step it, each with its own clock and parts."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from beltsort.graders.look_queue import Job, LookQueue
from beltsort.graders.subject import Subject
from beltsort.graders.verdict import Grader, Verdict
from beltsort.items.item import Footprint, Sighting
from beltsort.motion import Motion
from beltsort.shots.ejector import Action, Ejector, Target
from beltsort.shots.routes import Routes
from beltsort.site.schema import Site
from beltsort.valves.messages import Valves

ENDLESS_ITEM = "endless item: something is stuck in view, or sunlight falls on the belt. Clear or shade it."


class Sight(Protocol):
    """Where items come from: the lookout, or a recording of it."""

    @property
    def sees_endless_item(self) -> bool: ...

    @property
    def unfinished(self) -> list[Footprint]: ...

    def motion(self, now_ns: int) -> Motion: ...

    def subject(self, sighting: Sighting) -> Subject: ...


@dataclass(frozen=True)
class Decision:
    item_id: int
    time_ns: int
    """The frame in which the item was found."""
    footprint: Footprint
    tangled: bool
    subject: Subject
    verdict: Verdict
    grader: Grader
    outlet: str | None = None
    routed_by: str | None = None
    action: Action | None = None


@dataclass
class _Track:
    sighting: Sighting
    time_ns: int
    job: Job
    routes: Routes | None
    """Those of the bundle that grades it, which may be replaced while it is on its way."""
    targets: list[Target] = field(default_factory=list)
    verdict: Verdict | None = None
    reported: bool = False


class Banks:
    """All that lies downstream of the camera."""

    def __init__(self, site: Site, grades: Sequence[str], valves: Valves) -> None:
        self.site = site
        self.routes = Routes(site, grades)
        self.ejector = Ejector(site)
        self.valves = valves

    def is_due(self, footprint: Footprint, motion: Motion) -> bool:
        speed_mm_per_s = max(motion.speed_mm_per_s, 0)
        last_call_mm = min(self.site.last_call_mm(bank, speed_mm_per_s) for bank in self.site.banks)
        return motion.position_mm >= footprint.lead_mm + last_call_mm

    def has_passed(self, footprint: Footprint, motion: Motion) -> bool:
        return motion.position_mm > footprint.tail_mm + max(bank.distance_mm for bank in self.site.banks)


class Sorter:
    def __init__(self, sight: Sight, queue: LookQueue, banks: Banks | None = None) -> None:
        """Without banks it only grades, and the network has no deadline."""
        self._sight = sight
        self._queue = queue
        self._banks = banks
        self._tracks: dict[int, _Track] = {}
        self.motion = Motion(0, 0.0, 0.0, measured=False)
        """The reading that the last `act` used."""
        self.graded: dict[int, int] = {}
        """The items whose verdict the last `act` took, each with the looks that it had had."""

    @property
    def fault(self) -> str | None:
        """While there is one, the valves stay closed."""
        return ENDLESS_ITEM if self._sight.sees_endless_item else None

    def switch(self, grader: Grader) -> None:
        """Items that are already found keep the old grader, and the next gets the new one."""
        self._queue.grader = grader
        if self._banks:
            self._banks.routes = Routes(self._banks.site, grader.grades)

    def take(self, sightings: list[Sighting], time_ns: int) -> dict[int, Job]:
        """Start on the items of one frame. Gives the jobs of those that are new."""
        jobs = {}
        for sighting in sightings:
            if sighting.first:
                job = jobs[sighting.item_id] = self._queue.submit(self._sight.subject(sighting))
                routes = self._banks.routes if self._banks else None
                self._tracks[sighting.item_id] = _Track(sighting, time_ns, job, routes)
            if track := self._tracks.get(sighting.item_id):
                track.targets.append(Target(sighting.item_id, sighting.footprint))
        return jobs

    def finish(self, now_ns: int) -> list[Decision]:
        """Decide all that was taken, because no more frames will come."""
        self._queue.drain()
        return self.act(now_ns)

    def act(self, now_ns: int) -> list[Decision]:
        """Take the verdicts that are ready or due, queue their shots, and return what was decided."""
        motion = self.motion = self._sight.motion(now_ns)
        here = replace(motion, time_ns=now_ns, position_mm=motion.position_at(now_ns))
        banks, self.graded = self._banks, {}
        for item_id, track in self._tracks.items():
            if track.verdict is None and (
                track.job.done or (banks and banks.is_due(track.sighting.footprint, here))
            ):
                track.verdict = self._queue.collect(track.job)
                self.graded[item_id] = track.verdict.looks
        if banks:
            self._fire(banks, motion, here)
        decisions = []
        for item_id, track in list(self._tracks.items()):
            if track.verdict and not track.reported and (not banks or track.targets[0].action):
                track.reported = True
                decisions.append(self._decision(track, track.verdict))
            if track.reported and (not banks or banks.has_passed(track.targets[-1].footprint, here)):
                del self._tracks[item_id]
        return decisions

    def _fire(self, banks: Banks, motion: Motion, here: Motion) -> None:
        fault = self.fault
        for track in self._tracks.values():
            for target in track.targets:
                if track.verdict and track.routes and target.outlet is None:
                    target.outlet = track.routes.outlet_of_verdict(
                        track.verdict.grade, track.sighting.tangled
                    )
                    target.g_per_mm2 = track.verdict.mass_g / track.sighting.footprint.area_mm2
                    if (fault or track.job.failed) and target.outlet != track.routes.rest:
                        target.action = Action.FAULT
        targets = [target for track in self._tracks.values() for target in track.targets]
        shots = banks.ejector.aim(targets, self._sight.unfinished, here)
        banks.valves.send(replace(motion, measured=False) if fault else motion, shots)

    def _decision(self, track: _Track, verdict: Verdict) -> Decision:
        sighting, target = track.sighting, track.targets[0]
        outlet = (
            self._banks.site.outlets[target.outlet] if self._banks and target.outlet is not None else None
        )
        return Decision(
            sighting.item_id,
            track.time_ns,
            sighting.footprint,
            sighting.tangled,
            track.job.subject,
            verdict,
            track.job.grader,
            outlet,
            track.routes.why(verdict.grade, sighting.tangled) if track.routes else None,
            target.action,
        )
