"""Progress bars on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as rich_progress
from rich.console import Console


class Bars:
    """One bar for each stage. Without a terminal, one line as each stage begins."""

    def __init__(self, display: rich_progress.Progress) -> None:
        self._display = display
        self._tasks: dict[str, rich_progress.TaskID] = {}

    def __call__(self, stage: str, done: int, total: int, note: str = "") -> None:
        if stage not in self._tasks:
            self._tasks[stage] = self._display.add_task(stage, total=total, note=note)
            if self._display.disable:
                print(f"{stage} ...", file=sys.stderr)
        self._display.update(self._tasks[stage], completed=done, total=total, note=note)


@contextmanager
def progress_bars() -> Iterator[Bars]:
    console = Console(stderr=True)
    columns = (
        rich_progress.TextColumn("{task.description}"),
        rich_progress.BarColumn(20),
        rich_progress.MofNCompleteColumn(),
        rich_progress.TextColumn("{task.fields[note]}", markup=False),
    )
    with rich_progress.Progress(*columns, console=console, disable=not console.is_terminal) as display:
        yield Bars(display)
