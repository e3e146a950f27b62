"""Runs the network off the capture thread. Every item's first look comes before any second look."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from beltsort.graders.subject import Subject
from beltsort.graders.verdict import NO_VERDICT, Grader, Method, Verdict

_JOIN_TIMEOUT_S = 2.0


@dataclass(eq=False)
class Job:
    subject: Subject
    grader: Grader
    verdicts: Iterator[Verdict]
    latest: Verdict | None = None
    done: bool = False
    failed: bool = False
    """Not even the cases gave a verdict."""


@dataclass(frozen=True)
class Crash:
    grader: Grader
    error: Exception
    cases_too: bool


class LookQueue:
    def __init__(self, grader: Grader, crashes: list[Crash] | None = None) -> None:
        """With `crashes`, a grader's errors are appended there instead of being raised."""
        self.grader = grader
        self._crashes = crashes
        self._jobs: list[Job] = []
        self._changed = threading.Condition()
        self._worker: threading.Thread | None = None
        self.looking_at: Job | None = None

    def submit(self, subject: Subject) -> Job:
        job = Job(subject, self.grader, self.grader.deliberate(subject))
        with self._changed:
            self._jobs.append(job)
            self._changed.notify_all()
        return job

    def collect(self, job: Job) -> Verdict:
        """The best verdict so far. If the network has given none, the cases decide."""
        self._drop(job)
        try:
            return job.latest or job.grader.grade(job.subject, Method.CASES)
        except Exception as error:
            self._crashed(Crash(job.grader, error, cases_too=True))
            job.failed = True
            return NO_VERDICT

    def next_job(self) -> Job | None:
        with self._changed:
            return min(self._jobs, key=lambda job: job.latest.looks if job.latest else 0, default=None)

    def look(self, job: Job) -> None:
        try:
            job.latest = next(job.verdicts)
            job.done = not job.grader.would_look_again(job.latest)
        except Exception as error:
            self._crashed(Crash(job.grader, error, cases_too=False))
            job.done = True
        if job.done:
            self._drop(job)

    def drain(self) -> None:
        """Do all the work now, where there is no deadline."""
        while job := self.next_job():
            self.look(job)

    @contextmanager
    def in_background(self) -> Iterator[None]:
        self.replace_worker()
        try:
            yield
        finally:
            with self._changed:
                worker, self._worker = self._worker, None
                self._changed.notify_all()
            if worker:
                worker.join(_JOIN_TIMEOUT_S)

    def replace_worker(self) -> None:
        """A thread that hangs cannot be ended, so it is left behind with its item."""
        with self._changed:
            if self.looking_at:
                self._drop(self.looking_at)
            self.looking_at = None
            self._worker = threading.Thread(target=self._work, name="network", daemon=True)
            self._worker.start()

    def _work(self) -> None:
        while True:
            with self._changed:
                while (is_wanted := self._worker is threading.current_thread()) and not self._jobs:
                    self.looking_at = None
                    self._changed.wait()
                if not is_wanted:
                    return
                job = self.looking_at = self.next_job()
            if job:
                self.look(job)

    def _drop(self, job: Job) -> None:
        with self._changed:
            if job in self._jobs:
                self._jobs.remove(job)

    def _crashed(self, crash: Crash) -> None:
        if self._crashes is None:
            raise crash.error
        self._crashes.append(crash)
