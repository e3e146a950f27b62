"""What a box says it did with a stick or an update."""

from contextlib import suppress
from pathlib import Path

from beltsort.box.folder import Box
from beltsort.box.outcome import note_update
from beltsort.clock import Clock, local_time
from beltsort.files.text import write_atomically

_MOST_BYTES = 200_000


class Receipt:
    def __init__(self, box: Box) -> None:
        self._box = box
        self.lines: list[str] = []
        self._done: list[str] = []
        self.refusals: list[str] = []

    def done(self, headline: str, details: list[str]) -> None:
        self._done.append(headline)
        self.lines += [f"DONE     {headline}", *(f"         {each}" for each in details)]

    def refused(self, reason: str) -> None:
        self.refusals.append(reason)
        self.lines.append("REFUSED  " + reason.replace("\n", "\n         "))

    def skipped(self, reason: str) -> None:
        self.lines.append(f"SKIPPED  {reason}")

    def keep(self) -> None:
        """On the box, for `health`. A full disk must not keep the receipt from the stick."""
        with suppress(OSError):
            if self.refusals:
                note_update(self._box, False, f"refused: {self.refusals[-1]}")
            elif self._done:
                note_update(self._box, True, self._done[-1])
            self.add_to(self._box.receipts, self._box.name)

    def add_to(self, path: Path, name: str | None) -> None:
        """Newest first, so a stick that is left in over a reboot keeps the receipt that matters."""
        heading = f"Box {name or '(name withheld)'}, {local_time(Clock().utc_ms())} by its own clock"
        text = "\n".join([heading, "=" * len(heading), *self.lines, "", ""]).replace("\n", "\r\n")
        older = b""
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                older = file.read(_MOST_BYTES)
        write_atomically(path, text.encode("utf-8", "replace") + older)
