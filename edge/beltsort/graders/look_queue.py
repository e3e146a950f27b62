"""Runs the network off the capture thread. Every item's first look comes before any second look."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from beltsort.graders.subject import Subject
from beltsort.graders.verdict import Grader, Method, Verdict


@dataclass(eq=False)
class Job:
    subject: Subject
    verdicts: Iterator[Verdict]
    latest: Verdict | None = None
    done: bool = False


class LookQueue:
    def __init__(self, grader: Grader) -> None:
        self._grader = grader
        self._jobs: list[Job] = []
        self._changed = threading.Condition()
        self._working = False
        self._failure: Exception | None = None

    def submit(self, subject: Subject) -> Job:
        if self._failure:
            raise self._failure
        job = Job(subject, self._grader.deliberate(subject))
        with self._changed:
            self._jobs.append(job)
            self._changed.notify()
        return job

    def collect(self, job: Job) -> Verdict:
        """The best verdict so far. If the network has given none, the cases decide."""
        with self._changed:
            if job in self._jobs:
                self._jobs.remove(job)
        return job.latest or self._grader.grade(job.subject, Method.CASES)

    def next_job(self) -> Job | None:
        with self._changed:
            return min(self._jobs, key=lambda job: job.latest.looks if job.latest else 0, default=None)

    def look(self, job: Job) -> None:
        job.latest = next(job.verdicts)
        if not self._grader.would_look_again(job.latest):
            job.done = True
            self.collect(job)

    def drain(self) -> None:
        """Do all the work now, where there is no deadline."""
        while job := self.next_job():
            self.look(job)

    @contextmanager
    def in_background(self) -> Iterator[None]:
        self._working = True
        thread = threading.Thread(target=self._work, name="network")
        thread.start()
        try:
            yield
        finally:
            with self._changed:
                self._working = False
                self._changed.notify()
            thread.join()

    def _work(self) -> None:
        try:
            while self._working:
                with self._changed:
                    self._changed.wait_for(lambda: self._jobs or not self._working)
                if job := self.next_job():
                    self.look(job)
        except Exception as error:
            self._failure = error
