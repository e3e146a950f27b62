"""Bounds the work that any number of browsers can cause."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Generic, TypeVar

from werkzeug.exceptions import TooManyRequests

T = TypeVar("T")


class Turns:
    """One at a time, with a rest between two. The queue is short, so that threads are left for disarming."""

    def __init__(self, rest_s: float, places: int) -> None:
        self._rest_s, self._places = rest_s, threading.BoundedSemaphore(places)
        self._lock, self._ended_s = threading.Lock(), -math.inf

    @contextmanager
    def take(self) -> Iterator[None]:
        if not self._places.acquire(blocking=False):
            raise busy()
        try:
            with self._lock:
                time.sleep(max(self._ended_s + self._rest_s - time.monotonic(), 0))
                try:
                    yield
                finally:
                    self._ended_s = time.monotonic()
        finally:
            self._places.release()


class Feed(Generic[T]):
    """A reading, or its error, that everyone shares. One caller renews it while the others get the last."""

    def __init__(self, read: Callable[[], T], fresh_for_s: float) -> None:
        self._read, self._fresh_for_s = read, fresh_for_s
        self._lock, self._read_s = threading.Lock(), -math.inf
        self._last: tuple[T] | Exception | None = None

    def get(self) -> T:
        if self._lock.acquire(timeout=1 if self._last is None else 0):
            try:
                if time.monotonic() - self._read_s >= self._fresh_for_s:
                    self._last, self._read_s = self._attempt(), time.monotonic()
            finally:
                self._lock.release()
        if (last := self._last) is None:
            raise busy()
        if isinstance(last, Exception):
            raise last.with_traceback(None)
        return last[0]

    def expire(self) -> None:
        self._read_s = -math.inf

    def _attempt(self) -> tuple[T] | Exception:
        try:
            return (self._read(),)
        except Exception as error:
            return error


class Order(Generic[T]):
    """A call that is never refused. Callers share one, but only if it begins after they asked."""

    def __init__(self, call: Callable[[], T], rest_s: float) -> None:
        self._call, self._rest_s = call, rest_s
        self._caller = ThreadPoolExecutor(1, "order")
        self._lock, self._ended_s = threading.Lock(), -math.inf
        self._next: Future[T] | None = None

    def give(self) -> T:
        with self._lock:
            outcome = self._next = self._next or self._caller.submit(self._carry_out)
        return outcome.result()

    def _carry_out(self) -> T:
        time.sleep(max(self._ended_s + self._rest_s - time.monotonic(), 0))
        with self._lock:
            self._next = None
        try:
            return self._call()
        finally:
            self._ended_s = time.monotonic()


def busy() -> TooManyRequests:
    return TooManyRequests("The console is busy with other requests. Try again in a moment.", retry_after=1)
