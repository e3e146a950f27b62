import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import pytest

from beltsort.errors import UserError
from beltsort_tools.console.app import MAX_REQUEST_BYTES
from beltsort_tools.console.password import Doorkeeper
from beltsort_tools.console.server import serve


def test_it_listens_on_loopback_at_the_lowest_priority_and_disarms_amid_a_flood(box, sorter):
    command = [sys.executable, "-m", "beltsort", "console", "--state", box.root, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as console:
        try:
            host = console.stdout.readline().partition("http://")[2].strip("/\n")

            def status_of(path, method="GET", **headers):
                line = HTTPConnection(host, timeout=120)
                line.request(method, path, headers={"Origin": f"http://{host}", **headers})
                with line.getresponse() as reply:
                    line.close()
                    return reply.status

            assert host.startswith("127.0.0.1:")
            threads = [int(each.name) for each in Path(f"/proc/{console.pid}/task").iterdir()]
            assert {os.getpriority(os.PRIO_PROCESS, each) for each in threads} == {19}
            with ThreadPoolExecutor(30) as pool:
                flood = pool.map(status_of, ["/belt.json", "/lots"] * 60)
                assert status_of("/disarm", "POST") == 200
            assert set(flood) <= {200, 429}
            assert sorter.calls.count("disarm") == 1
            assert status_of("/disarm", "POST", **{"Content-Length": MAX_REQUEST_BYTES + 1}) == 413
        finally:
            console.terminate()


def test_the_password_comes_from_standard_input(box):
    command = [sys.executable, "-m", "beltsort", "console", "--state", box.root, "--set-password"]
    subprocess.run(command, input=b"from a pipe\n", check=True, timeout=120)
    assert Doorkeeper(box).admits("::1", "from a pipe")


def test_it_says_why_it_cannot_start(box):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(UserError, match="needs a password"):
            serve(box, "0.0.0.0", port, [])
        with pytest.raises(UserError, match="not an IP address"):
            serve(box, "the belt", port, [])
        with pytest.raises(UserError, match="Address already in use"):
            serve(box, "localhost", port, [])
