"""What all pages and all browsers share."""

from collections.abc import Callable
from typing import Any, TypeVar

from flask import jsonify, render_template, request
from flask.typing import ResponseReturnValue

from beltsort.box.folder import Box
from beltsort.box.shelf import Shelf
from beltsort.errors import UserError
from beltsort.health.examine import examine
from beltsort.site.load import load_site
from beltsort_tools.console.forms import is_scripted
from beltsort_tools.console.gallery import Gallery
from beltsort_tools.console.jobs import Jobs, Work
from beltsort_tools.console.pacing import Feed, Turns

T = TypeVar("T")


class Shared:
    def __init__(self, box: Box) -> None:
        self.box, self.gallery = box, Gallery()
        self.jobs = Jobs(self.expire)
        self.slow = Turns(rest_s=0.02, places=4)
        """For work that a request waits for, such as a report."""
        self._feeds: list[Feed[Any]] = []
        self.health = self.feed(lambda: examine(box), 0.5)

    def feed(self, read: Callable[[], T], fresh_for_s: float) -> Feed[T]:
        """A reading that is also renewed after each change."""
        self._feeds.append(feed := Feed(read, fresh_for_s))
        return feed

    def expire(self) -> None:
        for feed in self._feeds:
            feed.expire()

    def start(self, title: str, work: Work) -> ResponseReturnValue:
        self.jobs.start(str(request.blueprint), title, work)
        return done(None)

    def grades(self) -> list[str]:
        """Names to offer wherever a grade is typed."""
        try:
            index = Shelf(self.box).read()
            routed = load_site(self.box.site).site.routed_grades if self.box.site.is_file() else []
        except UserError:
            return []
        return sorted({*routed, *(index.current.confusion if index else [])})


def done(address: str | None, message: str = "") -> ResponseReturnValue:
    """Answers a form. With no address, the browser stays on the page that it shows."""
    if is_scripted():
        return jsonify(go=address, message=message)
    return render_template("message.html", title="Done", message=message, back=address)
