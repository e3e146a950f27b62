"""Each fault is injected into a box that is sorting. Checked: the pins, health, and the return to sorting."""

import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pytest

import cards
from beltsort.graders.network import Network
from beltsort.graders.votes import Voter
from beltsort.health.check import Level
from beltsort.ledger import writer
from beltsort.ledger.reading import daily_totals_csv, last_items
from simulated_box import S, SimulatedBox


def assert_health_names(rig, fault, level):
    health = rig.health()
    assert health.record()["faults"] == [fault]
    assert health.level is level
    (line,) = [check for check in health.checks if fault in check.value]
    assert line.level is level
    assert line.remedy


def assert_closes_then_resumes(rig, fault, mend):
    rig.run_until(lambda: fault in rig.faults(), most_s=2)
    raised_ns = rig.time_ns
    rig.run(2.5)
    assert not rig.pulses(raised_ns + 1)
    assert not rig.rises([cards.HEARTBEAT], raised_ns + 1)
    assert not rig.a_valve_is_open()
    assert not rig.level(cards.SORTING)
    assert_health_names(rig, fault, Level.CRITICAL)
    assert rig.health().state == "fault"
    mend()
    rig.until_it_fires()
    warned_ns = rig.rises([cards.WARNING], raised_ns)
    assert rig.pulses(raised_ns + 1)[0] >= warned_ns[-1] + S
    assert (rig.health().state, rig.faults()) == ("armed", [])
    assert [each["seconds"] >= 2.5 for each in rig.events("fault") if each["name"] == fault] == [True]


def assert_sorts_through(rig, fault, mend):
    rig.run_until(lambda: fault in rig.faults(), most_s=20)
    raised_ns = rig.time_ns
    rig.run(1.5)
    assert len(rig.pulses(raised_ns)) >= 3
    assert not rig.rises([cards.WARNING], raised_ns)
    assert_health_names(rig, fault, Level.WARNING)
    assert rig.health().state == "armed"
    mend()
    rig.grades = []
    rig.run_until(lambda: not rig.faults(), most_s=35)
    rig.grades = ["red", "green"]
    rig.until_it_fires()
    assert rig.health().level is Level.OK
    assert fault in [each["name"] for each in rig.events("fault")]


def assert_ledger_has_each_item_once(rig):
    assert [row["item"] for row in rig.items()][-len(rig.decisions) :] == [
        each.item_id for each in rig.decisions
    ]


def noisy(level):
    random = np.random.default_rng(0)
    return lambda picture: random.normal(level, 2, picture.shape).clip(0, 255).astype(np.uint8)


def test_a_good_box_is_healthy(rig):
    health = rig.run(6).health()
    assert health.level is Level.OK, health.lines()
    assert {each.name for each in health.checks if each.level is Level.UNKNOWN} <= {
        "temperature",
        "under-voltage",
    }


def test_hung_or_unplugged_camera(rig):
    rig.is_plugged_in = False
    assert_closes_then_resumes(rig, "camera-lost", lambda: setattr(rig, "is_plugged_in", True))
    (blind,) = [each for each in rig.events("blind") if each["name"] == "camera-lost"]
    assert blind["belt_mm"] == pytest.approx(1000 * blind["seconds"], rel=0.05)


def test_frozen_picture(rig):
    frozen = rig.appliance.frame.picture
    rig.spoil = lambda _: frozen
    assert_closes_then_resumes(rig, "camera-frozen", lambda: setattr(rig, "spoil", np.copy))
    assert rig.openings > 1


@pytest.mark.parametrize(
    ("fault", "spoil"),
    [
        ("no-light", lambda picture: picture // 8),
        ("no-light", noisy(3)),
        ("lens-covered", noisy(170)),
        ("lens-covered", noisy(55)),
        ("camera-moved", lambda picture: np.roll(picture, 10, axis=1)),
        (
            "camera-moved",
            lambda picture: cv2.warpAffine(
                picture, cv2.getRotationMatrix2D((80, 60), 20, 1), (160, 120), borderMode=cv2.BORDER_REPLICATE
            ),
        ),
    ],
    ids=["dead lamp", "black cap", "white sheet", "belt-coloured sheet", "shifted", "turned"],
)
def test_spoiled_view(rig, fault, spoil):
    rig.spoil = spoil
    assert_closes_then_resumes(rig, fault, lambda: setattr(rig, "spoil", np.copy))


def test_a_dimmed_lamp_and_a_dirty_lens_are_warnings_only(rig):
    noise = np.random.default_rng(0)
    rig.spoil = lambda picture: cv2.add(
        (cv2.GaussianBlur(picture, (0, 0), 2) * 0.7).astype(np.uint8),
        noise.integers(2, size=picture.shape, dtype=np.uint8),
    )
    warned = {each.name for each in rig.run(16).health().checks if each.level is Level.WARNING}
    assert (warned >= {"focus", "light"}, rig.faults()) == (True, [])


def test_a_knocked_camera_can_be_calibrated_where_it_is_which_disarms(rig):
    rig.spoil = lambda picture: np.roll(picture, 10, axis=1)
    rig.run_until(lambda: rig.faults() == ["camera-moved"])
    rig.command("calibrate")
    assert rig.run(2).health().state == "watching"


def test_silent_encoder(rig):
    rig.encoder_works, silenced_ns = False, rig.time_ns
    assert_closes_then_resumes(rig, "odometer-silent", lambda: setattr(rig, "encoder_works", True))
    assert not [each for each in rig.pulses(silenced_ns + S // 10) if each < silenced_ns + 3 * S]


def test_a_belt_that_stands_is_no_fault_and_restarts_with_a_warning(rig):
    rig.speed_mm_per_s, stopped_ns = 0, rig.time_ns
    assert (rig.run(5).faults(), rig.rises([cards.WARNING], stopped_ns)) == ([], [])
    assert not rig.level(cards.SORTING)
    rig.speed_mm_per_s, started_ns = 1000, rig.time_ns
    assert rig.until_it_fires().pulses(started_ns)[0] >= rig.rises([cards.WARNING], started_ns)[0] + S


def crash(*_):
    raise RuntimeError("injected")


def test_crashed_network(rig, monkeypatch):
    monkeypatch.setattr(Network, "look_at", crash)
    first = len(rig.decisions)
    assert_sorts_through(rig, "grader-crashed", monkeypatch.undo)
    deciders = [each.verdict.decided_by for each in rig.decisions[first:]]
    assert ("cases" in deciders, deciders[-1]) == (True, "fused")


def test_hung_network(rig):
    queue = rig.appliance.graders.queue
    queue.looking_at, rig.network_runs = queue.submit(rig.decisions[0].subject), False
    queue.replace_worker = lambda: setattr(queue, "looking_at", None)
    rig.run_until(lambda: rig.faults() == ["grader-crashed"], most_s=20)
    rig.network_runs = True
    assert len(rig.pulses(rig.time_ns - 5 * S)) >= 10
    rig.run_until(lambda: not rig.faults())


def test_crashed_cases_too(rig, monkeypatch):
    monkeypatch.setattr(Voter, "vote", crash)
    rig.run_until(lambda: "grader-dead" in rig.faults())
    raised_ns = rig.time_ns
    assert not rig.run(7).pulses(raised_ns + 1)
    assert rig.health().level is Level.CRITICAL
    monkeypatch.undo()
    assert rig.until_it_fires().faults() == []


def test_full_disk(rig):
    ledger = rig.appliance.ledger.store.connection
    ledger.execute("PRAGMA max_page_count = 1")
    assert_sorts_through(rig, "disk-full", lambda: ledger.execute("PRAGMA max_page_count = 1000000"))
    assert_ledger_has_each_item_once(rig)


def test_slow_disk(rig):
    rig.disk_works = False
    assert_sorts_through(rig, "disk-slow", lambda: setattr(rig, "disk_works", True))
    assert_ledger_has_each_item_once(rig)


def test_a_disk_that_stays_away_costs_single_rows_and_no_totals(rig, monkeypatch):
    monkeypatch.setattr(writer, "MOST_WAITING", 6)
    rows, seen = len(rig.items()), len(rig.decisions)
    rig.disk_works = False
    rig.run(6).stop()
    totals = sum(int(line.split(",")[4]) for line in daily_totals_csv(rig.box.ledger).splitlines()[1:])
    assert totals == rows + len(rig.decisions) - seen > len(last_items(rig.box.ledger, 1000))
    assert "in the totals only" in rig.events("gap")[0]["detail"]


def test_damaged_ledger(rig):
    rig.appliance.ledger.flush()
    rig.appliance.ledger.store.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    junk = b"\xa5" * rig.box.ledger.stat().st_size
    with rig.box.ledger.open("r+b") as file:
        file.write(junk)
    rig.decisions.clear()
    assert_sorts_through(rig, "ledger-damaged", lambda: None)
    assert (rig.box.root / "ledger-damaged-1.sqlite").read_bytes() == junk
    assert_ledger_has_each_item_once(rig)


def test_totals_are_saved_from_a_ledger_whose_items_are_damaged(folder):
    before = daily_totals_csv(path := folder / "ledger.sqlite")
    with closing(sqlite3.connect(path)) as ledger:
        (page,) = ledger.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'items'").fetchone()
    with path.open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(b"\xa5" * 4096)
    rig = SimulatedBox(folder)
    rig.grades = []
    assert rig.run(1.5).faults() == ["ledger-damaged"]
    assert daily_totals_csv(path) == before != ""
    rig.grades = ["red"]
    assert rig.until_it_fires().decisions[0].item_id > 16


@pytest.mark.parametrize("jump_ms", [86_400_000, -3_600_000])
def test_jumping_clock(rig, jump_ms):
    rig.wall_offset_ms += jump_ms
    assert_sorts_through(rig, "clock-jumped", lambda: None)
    trust = [row["clock_trusted"] for row in rig.items()]
    assert (trust[0], False in trust, trust[-1]) == (True, True, True)
    assert_ledger_has_each_item_once(rig)


def test_a_clock_that_starts_behind_the_ledger_is_not_trusted(folder):
    rig = SimulatedBox(folder, wall_offset_ms=-86_400_000).until_it_fires()
    assert_health_names(rig, "clock-jumped", Level.WARNING)
