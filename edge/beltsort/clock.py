"""The clocks, passed in so that the simulator can run the box on its own time."""

import time
from datetime import datetime


class Clock:
    def now_ns(self) -> int:
        return time.monotonic_ns()

    def utc_ms(self) -> int:
        """Only for labelling records. It jumps on a Pi, so nothing is timed or ordered by it."""
        return time.time_ns() // 1_000_000

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


def local_time(utc_ms: int) -> str:
    return datetime.fromtimestamp(utc_ms / 1000).astimezone().isoformat(" ", "seconds")
