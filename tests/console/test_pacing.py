import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from werkzeug.exceptions import TooManyRequests

from beltsort_tools.console.pacing import Feed, Order, Turns
from beltsort_tools.console.pages import bundles, live


def test_any_number_of_browsers_cost_the_sorter_one_picture(box, sorter, browser_of, monkeypatch):
    monkeypatch.setattr(live, "BELT_REST_S", 3600)
    monkeypatch.setattr(live, "CAMERA_REST_S", 3600)
    app = browser_of(box).application
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda path: app.test_client().get(path), ["/belt.json", "/camera.jpg"] * 100)
    assert {200} <= {each.status_code for each in replies} <= {200, 429}
    assert sorted(sorter.calls) == ["live", "snapshot"]


def test_a_sorter_that_is_slow_to_answer_is_not_asked_again(box, sorter, browser_of, eventually, monkeypatch):
    monkeypatch.setattr(live, "BELT_REST_S", 0)
    monkeypatch.setattr(live, "PATIENCE_S", 60)
    client = browser_of(box)
    client.get("/belt.json")
    sorter.held.add("live")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(client.application.test_client().get, "/belt.json")
        eventually(lambda: len(sorter.calls) == 2)
        assert [client.get("/belt.json").json for _ in range(20)] == [{"items": []}] * 20
        assert "Disarmed" in client.post("/disarm").text
        sorter.release.set()
    assert sorter.calls == ["live", "live", "disarm"]


def test_a_failing_reading_is_capped_too():
    attempts = []
    feed = Feed(lambda: attempts.append(1) or 1 / 0, 3600)
    for _ in range(3):
        with pytest.raises(ZeroDivisionError):
            feed.get()
    assert attempts == [1]


def test_an_order_is_never_answered_by_a_call_that_began_before_it(eventually):
    calls, release = [], threading.Event()

    def call():
        calls.append(number := len(calls) + 1)
        release.wait(60)
        return number

    order = Order(call, rest_s=0)
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(order.give)
        eventually(lambda: calls)
        second = pool.submit(order.give)
        eventually(second.running)
        assert calls == [1]
        release.set()
    assert (first.result(), second.result()) == (1, 2)


def test_a_full_queue_turns_requests_away():
    turns = Turns(rest_s=0, places=1)
    with turns.take(), pytest.raises(TooManyRequests), turns.take():
        pass
    with turns.take():
        pass


def test_one_job_runs_at_a_time_and_disarm_works_meanwhile(client, sorter, eventually, monkeypatch):
    release = threading.Event()

    def long_work(box, seen, progress):
        progress("Fitting", 1, 4)
        release.wait(60)
        return ["It is through."]

    monkeypatch.setattr(bundles, "_roll_back", long_work)
    client.post("/bundles/roll-back", data={"current": "v1"})
    during = eventually(lambda: "0.25" in (part := client.get("/parts/job/bundles")).text and part)
    assert "busy: rolling back" in client.post("/teach/undo").text
    assert "Disarmed" in client.post("/disarm").text
    assert sorter.calls == ["disarm"]
    release.set()
    eventually(lambda: client.get("/parts/job/bundles").headers["X-Edition"] != during.headers["X-Edition"])
    assert "It is through." in client.get("/bundles").text
    client.post("/dismiss/bundles")
    assert "It is through." not in client.get("/bundles").text
