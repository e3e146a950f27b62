"""A fitted bundle waits here, with its scores, until a person confirms it or drops it."""

import secrets
from collections.abc import Callable

from flask import Blueprint
from flask.typing import ResponseReturnValue

from beltsort.errors import UserError
from beltsort_tools.console import forms
from beltsort_tools.console.jobs import Progress
from beltsort_tools.console.shared import Shared
from beltsort_tools.teaching.proposal import Proposal


class Proposals:
    """Adds `confirm` and `drop` to a page."""

    def __init__(self, shared: Shared, page: Blueprint) -> None:
        self._shared = shared
        self._offered: tuple[str, Proposal] | None = None
        page.context_processor(self._context)
        page.add_url_rule("/confirm", "confirm", self._confirm, methods=["POST"])
        page.add_url_rule("/drop", "drop", lambda: self.change("Going back", list), methods=["POST"])

    def make(self, propose: Callable[[Progress], Proposal]) -> ResponseReturnValue:
        def work(progress: Progress) -> None:
            self._offered = None
            proposal = propose(progress)
            self._offered = secrets.token_hex(8), proposal

        return self._shared.start("Fitting and scoring", work)

    def change(self, title: str, work: Callable[[], list[str] | None]) -> ResponseReturnValue:
        """Work that alters what a proposal was made from, and so withdraws it."""

        def withdraw_first(_: Progress) -> list[str] | None:
            self._offered = None
            return work()

        return self._shared.start(title, withdraw_first)

    def _context(self) -> dict[str, object]:
        return {"offered": self._offered}

    def _confirm(self) -> ResponseReturnValue:
        if (offered := self._offered) is None or offered[0] != forms.text("proposal", "The proposal"):
            raise UserError("Those scores are out of date. Reload the page, and score it again.")
        return self.change("Going live", offered[1].confirm)
