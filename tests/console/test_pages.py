import io
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from beltsort.appliance.listener import listening
from beltsort.box.folder import Box
from beltsort.box.shelf import Shelf
from beltsort_tools.commission import setup
from beltsort_tools.commission.conversation import Field, Prompt, Result, measure
from beltsort_tools.console import jobs

PAGES = ["/", "/health", "/lots", "/reports", "/teach", "/review", "/review?audit=1", "/setup", "/bundles"]
FIELDS = (
    "grade minutes weight_kg weight outlet name item picture step turn scene proposal current reason who "
    "started closed x y width height lot day shift since until skip limit grades all_but max_percent"
)


@pytest.fixture(autouse=True)
def _wait_for_jobs(monkeypatch):
    monkeypatch.setattr(jobs, "QUICK_S", 120)
    monkeypatch.setattr(jobs, "GAP_NS", 0)


def test_every_page_shows_on_a_box_where_nothing_has_run(client):
    for address in PAGES:
        page = client.get(address)
        assert (page.status_code, "Disarm" in page.text, "Simulator" in page.text) == (200, True, False)
    assert "No sorter is running" in client.get("/belt.json").text


def test_damaged_files_are_named_and_leave_disarm_in_reach(client, box):
    for path in (box.status, box.setup, box.ledger, box.site, Shelf(box).index_path):
        path.parent.mkdir(exist_ok=True)
        path.write_text("{ damaged")
    pages = {address: client.get(address) for address in PAGES}
    assert all(page.status_code < 500 and "Disarm" in page.text for page in pages.values())
    assert "status.json: is damaged" in pages["/health"].text
    assert "index.json: is damaged" in pages["/bundles"].text


def test_bad_input_gets_a_message_and_changes_nothing(folder, browser_of, routes, caplog):
    client, before = browser_of(box := Box(folder)), Shelf(Box(folder)).read()
    assert client.post("/lots/start", data={"outlet": "reds"}).status_code == 200
    for junk in ("", "nan", "-1e999", "9" * 30, "\u00b2", "a\0b", "../..", "<b>" * 99):
        values = dict.fromkeys(FIELDS.split(), junk)
        for address in set(routes(client, "POST")) - {"/disarm", "/teach/undo"}:
            assert client.post(address, data=values).status_code < 500, (address, junk)
        for address in ("/lots", "/reports", "/reports/report.csv"):
            for name in ("lot", "day", "since", "skip"):
                if junk:
                    assert client.get(address, query_string={name: junk}).status_code < 500, (address, junk)
    assert not [each for each in caplog.records if each.exc_info]
    assert Shelf(box).read() == before


def test_no_form_arms_the_box(client, sorter, routes):
    for address in [*routes(client, "POST"), "/arm"]:
        client.post(address, data={"grade": "red", "minutes": "1", "fire": "on", "operation": "arm"})
    assert {"disarm", "gather"} <= set(sorter.calls)
    assert "arm" not in sorter.calls


def test_disarm_stops_the_air_of_a_sorting_box(rig, browser_of):
    client = browser_of(rig.box)
    rig.health()
    assert "Armed" in client.get("/parts/state").text
    with listening(rig.box, rig.desk), ThreadPoolExecutor(1) as pool:
        reply = pool.submit(client.post, "/disarm")
        while not wait([reply], 0.02).done:
            rig.run(0.03)
    since_ns = rig.run(0.05).time_ns
    assert "Disarmed" in reply.result().text
    assert not rig.run(1).pulses(since_ns)
    assert not rig.box.armed.exists()


def test_names_stay_text(folder, browser_of):
    client, markup = browser_of(Box(folder)), '<b id="x">'
    (folder / "name").write_text(markup)
    client.post("/lots/start", data={"outlet": "reds", "name": markup})
    client.post("/lots/start", data={"outlet": "others", "name": "=1+1"})
    client.post("/lots/1", data={"reason": markup, "who": markup, "void": "yes"})
    for address in (*PAGES, "/lots/1", "/reports?lot=1", "/reports/print?lot=1", "/reports?lot=" + markup):
        page = client.get(address).text
        assert (markup in page, "&lt;b id=" in page) == (False, True), address
    table = client.get("/reports/report.csv?lot=2").text
    assert "=1+1" in table
    assert not re.search(r'(?m)(^|,)"?=', table)


def test_a_stale_page_does_not_close_the_next_lot(folder, browser_of):
    client = browser_of(Box(folder))
    for address in ("/lots/start", "/lots/1/close", "/lots/start"):
        assert client.post(address, data={"outlet": "reds"}).status_code == 200
    assert "closed already" in client.post("/lots/1/close").text
    assert "/lots/2/close" in client.get("/lots").text


def test_rollback_takes_one_step_however_often_it_is_sent(folder, browser_of):
    client, shelf = browser_of(box := Box(folder)), Shelf(Box(folder))
    for version in (1, 2):
        shelf.change(
            lambda index, n=version: index.switched_to(index.current.model_copy(update={"version": n}))
        )
    form = {"current": shelf.read().current.label}
    client.post("/bundles/roll-back", data=form)
    assert "and is now v1-" in client.get("/bundles").text
    client.post("/bundles/roll-back", data=form)
    assert "has changed since" in client.get("/bundles").text
    assert shelf.read().current.version == 1
    assert "A rollback from the console" in box.receipts.read_text()


def test_the_taught_pictures_download_as_a_data_set(folder, browser_of):
    with browser_of(Box(folder)).get("/teach/pictures.zip") as reply:
        archive = zipfile.ZipFile(io.BytesIO(reply.data))
    files = [row.split(",")[0] for row in archive.read("labels.csv").decode("utf-8-sig").splitlines()[1:]]
    assert len(files) >= 16
    assert set(files) <= set(archive.namelist())
    assert not list(folder.glob(".export*"))


def test_air_needs_a_confirmation_and_a_prompt_is_answered_once(client, monkeypatch):
    puffs = []

    def talk(_):
        for _ in range(2):
            field = Field("ms", "Length", parse=measure(1, 9, ""))
            puffs.append((yield Prompt("puff", "Stand clear.", (field,), fires_air=True))["ms"])
        return Result(True, [])

    monkeypatch.setitem(setup.STEPS, "layout", setup.Step("Puffs", talk))
    client.post("/setup/begin", data={"step": "layout"})
    form = {"turn": re.search(r'name="turn" value="(\w+)"', client.get("/setup").text)[1], "field-ms": "5"}
    assert "This fires air" in client.post("/setup/answer", data=form).text
    form["clear"] = "yes"
    assert "real box" in client.post("/setup/answer", data=form | {"simulated": "yes"}).text
    client.post("/setup/answer", data=form | {"field-ms": "77"})
    assert re.search(r'will not do.*value="77"', client.get("/setup").text, re.DOTALL)
    assert puffs == []
    assert [client.post("/setup/answer", data=form).status_code for _ in range(2)] == [200, 400]
    assert puffs == [5]
