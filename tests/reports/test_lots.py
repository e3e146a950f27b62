import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from beltsort.box.backup import finish_restore, stage_restore, write_backup
from beltsort.box.folder import Box
from beltsort.errors import UserError
from beltsort.ledger.routing import Routing
from beltsort_tools.reports.build import build_report
from beltsort_tools.reports.lots import ImplausibleWeightError, list_lots, parse_weight
from beltsort_tools.reports.spans import choose_span
from report_site import ReportSite


def test_a_lot_holds_what_ended_in_its_outlet_while_it_was_open(plant):
    plant.feed(7).start("Cans")
    plant.start("rest")
    plant.feed(10).feed(3, result="late").feed(20, "paper").feed(50, teaching=True)
    pending = plant.feed(1, result="queued").last
    plant.close()
    plant.start()
    plant.ledger.add_item(replace(pending, result="fired"), replaces=True)
    plant.feed(4)
    assert plant.counted() == {1: 1.1, 2: 2.3, 3: 0.4}
    report = plant.report(lot="2")
    assert [(each.grade, each.items) for each in report.grades] == [("paper", 20), ("metal", 3)]
    assert (report.line.items, report.line.teaching_items, report.line.missed_shots) == (38, 50, 3)


def test_a_lot_outlives_a_restart_the_quota_its_bundle_and_its_routes(tmp_path):
    plant = ReportSite(tmp_path, quota_bytes=100_000)
    plant.start()
    plant.feed(30).restart()
    plant.feed(20).feed(5, result="late").close(weight="5")
    before = plant.report(lot="1")
    plant.routing = Routing(["sheets", "bin"], {"paper": "sheets"}, "bin", "bin", "bin")
    plant.restart()
    plant.feed(4500, "paper")
    after = plant.report(lot="1")
    assert (before.evidence.what_if_items, after.evidence.what_if_items) == (55, 0)
    assert (after.outlets, after.outlets[0].items) == (before.outlets, 50)
    assert {(each.outlet, each.items) for each in plant.report().grades} == {
        ("cans", 50),
        ("rest", 5),
        ("sheets", 4500),
    }


def test_lots_and_tables_move_with_a_backup(plant, tmp_path):
    plant.box.own_site.write_text("")
    plant.table("prices", ("cans", "1000")).start()
    plant.feed(20, label="metal").close(weight="2")
    write_backup(plant.box, tmp_path / "site.zip")
    stage_restore(spare := Box(tmp_path / "spare").prepare(), tmp_path / "site.zip")
    finish_restore(spare)
    report = build_report(spare, choose_span(spare, lot="1"), plant.clock)
    assert report == plant.report(lot="1")
    assert (report.value.value, report.evidence.audits_within) == (pytest.approx(2, rel=0.01), 20)


@pytest.mark.parametrize("table", ["items", "segments", "corrections"])
def test_lots_outlive_a_damaged_page(plant, table):
    plant.start()
    plant.feed(10).close()
    plant.start()
    plant.feed(5).ledger.close()
    with closing(sqlite3.connect(plant.box.ledger)) as ledger:
        page = ledger.execute("SELECT rootpage FROM sqlite_schema WHERE name = ?", (table,)).fetchone()[0]
    with plant.box.ledger.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    plant.begin()
    assert plant.feed(2).ledger.damaged
    assert plant.counted() == {1: 1.0, 2: 0.7}
    assert plant.report(day="this month").line.items == 17


def test_a_clock_that_jumps_back_is_marked_and_moves_no_item(plant):
    plant.start()
    plant.feed(10).at("1970-01-02 00:00").feed(5, clock_trusted=False).close()
    report = plant.feed(9).report(lot="1")
    assert (report.outlets[0].items, report.clock_trusted, report.lots[0].clock_trusted) == (15, False, False)
    assert sum(each.items for each in report.timeline) == 15
    assert "not to be trusted for 5 items" in report.notes[0]


def test_an_implausible_weight_is_queried_and_a_correction_is_logged(plant):
    plant.start()
    plant.feed(100)
    with pytest.raises(ImplausibleWeightError, match=r"says 105 kg, but the box counted about 10\.0 kg"):
        plant.close(weight="105")
    assert list_lots(plant.box)[0].is_open
    plant.close(weight="105", sure=True)
    assert any("scale says 105" in note for note in plant.report(lot="1").notes)
    plant.correct(1, weight="10,5 kg")
    report = plant.report(lot="cans")
    assert (report.outlets[0].mass_kg.value, report.notes) == (pytest.approx(10.5, rel=0.005), [])
    assert [(c.who, c.old, c.new, c.reason) for c in report.corrections] == [
        ("maria", "105 kg", "10.5 kg", "a slip")
    ]


def test_corrected_times_move_items_between_lots_and_never_count_them_twice(plant):
    plant.at("2027-01-04 23:00").start()
    plant.feed(70, every_ms=60_000).close()
    plant.start()
    plant.feed(10, every_ms=60_000)
    with pytest.raises(UserError, match="overlap Lot 1"):
        plant.correct(2, started="23:45")
    plant.correct(1, closed="23:45")
    plant.correct(2, started="yesterday 11:45 pm")
    assert plant.counted() == {1: 4.5, 2: 3.5}
    with pytest.raises(UserError, match="close before it started"):
        plant.correct(1, closed="22:00")
    plant.correct(2, void=True)
    assert plant.correct(1, closed="none").is_open
    assert plant.counted()[1] == 8
    with pytest.raises(UserError, match="overlap"):
        plant.correct(2, void=False)


def test_mistakes_name_their_remedy(plant):
    plant.start(name="Bale 7")
    for attempt, message in [
        (plant.start, r"Lot 1 \(Bale 7\) is open at cans. Close it first"),
        (lambda: plant.start("can"), "Use one of: cans, rest"),
        (lambda: plant.start("rest", "bale 7"), "has that name already"),
        (lambda: plant.start("rest", "\x1b[2J"), "printable"),
        (lambda: plant.close("rest"), "No lot is open at rest"),
        (lambda: plant.correct(1, weight="3"), "still open"),
        (lambda: plant.correct(1), "nothing would change"),
        (lambda: plant.report(lot="9"), "no lot '9'"),
    ]:
        with pytest.raises(UserError, match=message):
            attempt()


def test_weights_as_people_type_them():
    typed = ["412", "412,5", "412.5 KG", "0.4t", "1 250", "1.250,5", "100 lb", ""]
    assert list(map(parse_weight, typed)) == [412, 412.5, 412.5, 400, 1250, 1250.5, 45.359, None]
    for text in ("1,250", "0", "-4", "nan", "inf", "1e30", "4 stone", "kg"):
        with pytest.raises(
            UserError, match="could be 1250 or 1.2500" if text == "1,250" else "not a lot's weight"
        ):
            parse_weight(text)
