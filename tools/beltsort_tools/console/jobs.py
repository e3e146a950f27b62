"""Long work runs in the background, one job at a time."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from beltsort.errors import UserError

Progress = Callable[[str, int, int], None]
Work = Callable[[Progress], list[str] | None]
QUICK_S = 0.4
GAP_NS = 100_000_000
"""Most jobs call the sorter, so their rate is capped too."""
log = logging.getLogger("beltsort.console")


def explain(error: Exception) -> str:
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename or 'beltsort'}: {error.strerror or error}. Check the disk."
    log.error("The console failed.", exc_info=error)
    return "The console failed, which is a fault in beltsort. See journalctl -u beltsort-console."


@dataclass
class Job:
    title: str
    began_ns: int = field(default_factory=time.monotonic_ns)
    stage: str = ""
    share: float | None = None
    lines: list[str] = field(default_factory=list)
    error: str = ""
    is_running: bool = True

    def advance(self, stage: str, done: int, total: int) -> None:
        self.stage, self.share = stage, done / total if total else None


class Jobs:
    def __init__(self, after_each: Callable[[], None]) -> None:
        self._after_each, self._lock = after_each, threading.Lock()
        self._last: Job | None = None
        self.by_page: dict[str, Job] = {}
        """The last job of each page, which shows how it ended."""

    @property
    def running(self) -> Job | None:
        return job if (job := self._last) and job.is_running else None

    def edition(self, page: str) -> str:
        """Changes when a job of that page begins or ends, which tells every browser to draw it anew."""
        return f"{job.began_ns}-{job.is_running}" if (job := self.by_page.get(page)) else "none"

    def start(self, page: str, title: str, work: Work) -> None:
        """Waits a moment, so that a quick job shows its result and no progress bar."""
        with self._lock:
            if other := self.running:
                raise UserError(f"The console is busy: {other.title.lower()}. Try again when that ends.")
            earliest_ns = self._last.began_ns + GAP_NS if self._last else 0
            self._last = self.by_page[page] = job = Job(title, max(time.monotonic_ns(), earliest_ns))
        thread = threading.Thread(target=self._run, args=(job, work), name="job", daemon=True)
        thread.start()
        thread.join(QUICK_S)

    def dismiss(self, page: str) -> None:
        if (job := self.by_page.get(page)) and not job.is_running:
            job.lines, job.error = [], ""

    def _run(self, job: Job, work: Work) -> None:
        try:
            time.sleep(max(job.began_ns - time.monotonic_ns(), 0) / 1e9)
            job.lines = work(job.advance) or []
        except Exception as error:
            job.error = explain(error)
        finally:
            self._after_each()
            job.is_running = False
