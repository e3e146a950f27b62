import os
import re
from pathlib import Path

import pytest

from beltsort_tools import console
from beltsort_tools.console.app import MAX_REQUEST_BYTES
from beltsort_tools.console.guard import Reach


@pytest.mark.parametrize("origin", ["http://other.example", "http://localhost:81", "null", None])
def test_no_form_is_taken_from_another_page(client, sorter, routes, origin):
    del client.environ_base["HTTP_ORIGIN"]
    for address in routes(client, "POST"):
        assert client.post(address, headers={"Origin": origin} if origin else {}).status_code == 403, address
    assert sorter.calls == []


def test_another_site_may_link_to_the_console_but_not_embed_it(client, sorter):
    del client.environ_base["HTTP_ORIGIN"]
    for site in ("cross-site", "same-site"):
        for use in ("image", "iframe", "empty"):
            headers = {"Sec-Fetch-Site": site, "Sec-Fetch-Dest": use}
            assert client.get("/camera.jpg", headers=headers).status_code == 403
    assert sorter.calls == []
    page = client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert page.status_code == 200
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert page.headers["Cross-Origin-Resource-Policy"] == "same-origin"


def test_a_name_that_another_site_points_here_is_refused(client, sorter):
    headers = {"Host": "other.example:8080", "Origin": "http://other.example:8080"}
    assert client.get("/camera.jpg", headers=headers).status_code == 403
    assert client.post("/disarm", headers=headers).status_code == 403
    assert sorter.calls == []
    tunnel = {"Host": "127.0.0.1:9000", "Origin": "http://127.0.0.1:9000"}
    assert client.post("/disarm", headers=tunnel).status_code == 200


@pytest.mark.parametrize(
    ("host", "on_loopback", "when_open"),
    [
        ("localhost:8080", True, True),
        ("[::1]:8080", True, True),
        ("192.0.2.7:8080", False, True),
        (f"{os.uname().nodename}.local", False, True),
        ("Sorter.Plant.example.", False, True),
        ("localhost.other.example", False, False),
        ("127.0.0.1.other.example", False, False),
        ("[", False, False),
        ("", False, False),
    ],
)
def test_the_names_that_it_answers_to(host, on_loopback, when_open):
    assert Reach.of("127.0.0.1", []).knows(host) == on_loopback
    assert Reach.of("0.0.0.0", ["sorter.plant.example"]).knows(host) == when_open


def test_only_plain_loopback_goes_without_a_password():
    assert not Reach.of("::1", []).is_open
    assert all(Reach.of(*each).is_open for each in [("::", []), ("192.0.2.7", []), ("127.0.0.1", ["proxy"])])


def test_an_oversized_form_is_refused(client):
    assert client.post("/teach/start", data={"grade": "x" * MAX_REQUEST_BYTES}).status_code == 413


def test_nothing_is_loaded_from_outside():
    folder = Path(console.__file__).parent
    files = [each for name in ("static", "templates") for each in (folder / name).rglob("*.*")]
    addresses = {found for each in files for found in re.findall(r"https?://[^\s\"']+", each.read_text())}
    assert addresses == {"http://www.w3.org/2000/svg"}
