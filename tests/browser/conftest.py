"""A simulated box with its console, started as a user does, and a real browser on it."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from beltsort.box.control import ask
from beltsort.box.folder import Box
from beltsort.box.status import read_status
from beltsort_tools.simulator.fast_forward import FastForward
from beltsort_tools.simulator.live_demo import prepare
from beltsort_tools.simulator.plant import GRADES
from beltsort_tools.teaching.site import propose_dataset

PILE_ITEMS = 8
PATIENCE_MS = 120_000
SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 375, "height": 740}, "is_mobile": True, "has_touch": True},
}
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-gpu"]
expect.set_options(timeout=PATIENCE_MS)


def commission(box):
    """Only as much of what the demo would do as sorting needs, since that takes most of these tests' time."""
    plant = prepare(box, seed=1, is_fresh=True, progress=lambda *_: None)
    with FastForward(box, plant).answering() as forward:
        for step in ("layout", "exposure", "focus", "chart", "flat", "odometer", "empty", "routes"):
            assert (result := forward.do_step(step)).passed, result
        for grade in GRADES:
            pile = forward.run_pile(grade, PILE_ITEMS)
            shutil.copytree(box.pile, box.root.parent / "seen" / grade)
            pile.discard()
        forward.go_live(propose_dataset(box, box.root.parent / "seen", [], None, lambda *_: None))


@pytest.fixture(scope="session")
def box(browser, tmp_path_factory):
    commission(box := Box(tmp_path_factory.mktemp("simulated") / "box"))
    return box


@pytest.fixture(scope="session")
def console(box):
    """The address of the one console that all these tests share."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "beltsort",
        "demo",
        "--console",
        "--state",
        box.root,
        "--port",
        str(port),
    ]
    log = box.root.with_suffix(".log")
    with (
        log.open("w") as errors,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, text=True, start_new_session=True
        ) as running,
    ):
        try:
            assert any("The console is at" in line for line in running.stdout), log.read_text()
            deadline_s = time.monotonic() + PATIENCE_MS / 1000
            while not ((status := read_status(box)) and status.readings):
                assert time.monotonic() < deadline_s, log.read_text()
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(running.pid, signal.SIGKILL)
    assert "Traceback" not in log.read_text()


@pytest.fixture
def sorting_box(box, console):
    ask(box, "arm")
    return console


@pytest.fixture(scope="session")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET)


@pytest.fixture(params=SCREENS)
def screen(request):
    return request.param


@pytest.fixture
def page(browser, screen):
    """No test may end with a script error, a blocked resource, a server error or a request to elsewhere."""
    context, problems = browser.new_context(**SCREENS[screen], reduced_motion="reduce"), []
    context.set_default_timeout(PATIENCE_MS)
    context.on("weberror", lambda error: problems.append(error.error))
    context.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
    context.on("response", lambda reply: reply.status >= 500 and problems.append(reply.url))
    context.on("request", lambda sent: "//127.0.0.1:" in sent.url or problems.append(sent.url))
    context.on("dialog", lambda dialog: dialog.accept())
    yield context.new_page()
    context.close()
    assert problems == []


@pytest.fixture
def act(page):
    """Presses a button, and waits until the page has been drawn anew and its job has ended."""

    def press(name, scope=page):
        page.evaluate("document.getElementById('page').dataset.old = ''")
        scope.get_by_role("button", name=name, exact=isinstance(name, str)).first.click()
        expect(page.locator("#page:not([data-old]):not(:has([inert]))")).to_be_attached()

    return press


@pytest.fixture
def look(page, screen):
    """Checks that the page fits its screen with Disarm in reach, and keeps a screenshot if asked to."""

    def check(name):
        page.wait_for_function(
            "() => [...document.images].every((each) => each.complete || each.loading == 'lazy')"
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        expect(page.get_by_role("button", name="Disarm")).to_be_in_viewport(ratio=1)
        if folder := os.environ.get("BELTSORT_SCREENSHOTS"):
            page.wait_for_timeout(500)
            page.screenshot(path=Path(folder, f"{name}-{screen}.png"))

    return check
