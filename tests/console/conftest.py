import json
import socketserver
import threading
import time

import pytest

from beltsort.box.control import address_of
from beltsort.box.folder import Box
from beltsort_tools.console.app import create_app
from beltsort_tools.console.guard import Reach


class Sorter:
    """The far end of the control socket. It notes each call, and holds back those named in `held`."""

    def __init__(self, box):
        self.calls, self.held, self.release = [], set(), threading.Event()
        sorter = self

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                sorter.calls.append(operation := json.loads(self.rfile.readline())["operation"])
                if operation in sorter.held:
                    sorter.release.wait(60)
                replies = {"disarm": {}, "live": {"items": []}, "snapshot": {"jpeg": "AAAA"}}
                self.wfile.write(json.dumps(replies.get(operation, {"error": "Not now."})).encode() + b"\n")

        with address_of(box) as address:
            self.server = socketserver.ThreadingUnixStreamServer(address, Handler)
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()


@pytest.fixture
def box(tmp_path):
    return Box(tmp_path / "new").prepare()


@pytest.fixture
def sorter(box):
    yield (sorter := Sorter(box))
    sorter.release.set()
    sorter.server.shutdown()
    sorter.server.server_close()


@pytest.fixture
def browser_of():
    """A client that names the console's own origin, as a browser on its pages does."""

    def make(box, reach=None):
        client = create_app(box, reach or Reach()).test_client()
        client.environ_base["HTTP_ORIGIN"] = "http://localhost"
        return client

    return make


@pytest.fixture
def client(box, browser_of):
    return browser_of(box)


@pytest.fixture
def eventually():
    def wait(condition):
        deadline_s = time.monotonic() + 120
        while not (outcome := condition()):
            assert time.monotonic() < deadline_s
            time.sleep(0.02)
        return outcome

    return wait


@pytest.fixture
def routes():
    """Every address of an application that takes the method, with its blanks filled in."""

    def find(client, method):
        blanks = {"page": "teach", "ticket": "0", "picture": "0", "name": "limits", "number": 1}
        rules = [each for each in client.application.url_map.iter_rules() if each.endpoint != "static"]
        found = [
            rule.build({name: blanks[name] for name in rule.arguments})[1]
            for rule in rules
            if method in rule.methods
        ]
        assert len(found) > 15
        return found

    return find
