"""A simulated box with its console, started as a user does, and a real browser on it."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 120_000
SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 375, "height": 740}, "is_mobile": True, "has_touch": True},
}
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-gpu"]
expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def demo(folder, *options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "beltsort", "demo", "--console", "--state", folder, "--port", str(port)]
    log = folder.with_suffix(".log")
    with (
        log.open("w") as errors,
        subprocess.Popen(
            [*command, *options], stdout=subprocess.PIPE, stderr=errors, text=True, start_new_session=True
        ) as running,
    ):
        try:
            assert any("The console is at" in line for line in running.stdout), log.read_text()
            yield f"http://127.0.0.1:{port}"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(running.pid, signal.SIGKILL)
    assert "Traceback" not in log.read_text()


@pytest.fixture(scope="module")
def sorting_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("sorting") / "box"


@pytest.fixture(scope="module")
def sorting_box(sorting_folder):
    with demo(sorting_folder) as address:
        yield address


@pytest.fixture
def new_box(tmp_path):
    with demo(tmp_path / "box", "--fresh") as address:
        yield address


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
    context, problems = browser.new_context(**SCREENS[screen]), []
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
