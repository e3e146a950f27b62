import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cards
from beltsort.clock import Clock
from beltsort.errors import UserError
from beltsort.ledger.explain import explain_item
from beltsort.ledger.reading import daily_totals_csv, find_item, last_items
from beltsort.ledger.rows import ItemRow
from beltsort.ledger.writer import LedgerWriter
from beltsort.recording.player import Player
from beltsort_tools.reports.build import build_report
from beltsort_tools.reports.lots import start_lot
from beltsort_tools.reports.spans import of_lot
from simulated_box import SimulatedBox


def row(number, result="fired", grade="paper"):
    return ItemRow(
        number,
        1_800_000_000_000 + 500 * number,
        True,
        grade,
        0.9,
        "fused",
        2.0,
        "out",
        result,
        "v1",
        True,
        {"pad": "x" * 150},
    )


def totals(path):
    with closing(sqlite3.connect(path)) as ledger:
        return dict(ledger.execute("SELECT result, sum(items) FROM totals GROUP BY result"))


def test_the_quota_drops_old_rows_and_keeps_their_totals(tmp_path):
    writer = LedgerWriter(path := tmp_path / "ledger.sqlite", 1e6, Clock())
    for number in range(1, 20_001):
        writer.add_item(row(number))
        if number % 1000 == 0:
            writer.flush()
    writer.close()
    assert path.stat().st_size < 1.3e6
    assert totals(path) == {"fired": 20_000}
    assert find_item(path, 20_000)["mass_g"] == 2
    with pytest.raises(UserError, match="older ones as totals"):
        find_item(path, 1)


@settings(max_examples=15)
@given(
    st.lists(st.one_of(st.tuples(st.integers(1, 9), st.sampled_from(["queued", "fired", "late"])), st.none()))
)
def test_totals_always_equal_the_rows(tmp_path_factory, steps):
    writer, results = LedgerWriter(path := tmp_path_factory.mktemp("l") / "ledger.sqlite", 1e9, Clock()), {}
    for step in steps:
        if step:
            writer.add_item(row(*step), replaces=step[0] in results)
            results[step[0]] = step[1]
        else:
            writer.flush()
    writer.close()
    LedgerWriter(path, 1e9, Clock()).close()
    final = [each.replace("queued", "interrupted") for _, each in sorted(results.items())]
    assert [each["result"] for each in last_items(path, 99)] == final
    assert totals(path) == {each: final.count(each) for each in final}


def test_a_grade_stays_text_in_queries_and_spreadsheets(tmp_path):
    writer = LedgerWriter(path := tmp_path / "ledger.sqlite", 1e9, Clock())
    for number, grade in enumerate(["=1+1", "a%", "ab", "a%/b"], 1):
        writer.add_item(row(number, grade=grade))
    writer.close()
    assert [each["item"] for each in last_items(path, 9, "a%")] == [2, 4]
    assert ",'=1+1," in daily_totals_csv(path)


def test_explain_follows_an_item_from_evidence_to_air(rig, beltsort):
    rig.grades = ["red", "green", "blue"]
    rig.run(4).stop()
    newest = {each["grade"]: each["item"] for each in beltsort("items", "--json", "--last", 12).records[:-3]}
    red, green, unknown = (beltsort("explain", newest[grade]).out for grade in ("red", "green", "unknown"))
    assert "reds, because that bank's eject names its grade" in red
    assert "fired: the air was fired." in red
    assert "rest, because no bank ejects its grade" in green
    assert "unlike anything taught" in unknown
    assert "has no item 9999" in beltsort("explain", 9999, fails=True).err


def test_an_item_of_a_taught_pile_says_so(rig):
    decision = rig.decisions[-1]
    rig.appliance.items.decided(replace(decision, item_id=9000), clock_trusted=True, teaching=True)
    *_, sorted_item, taught = rig.items()
    assert ["Teaching" in explain_item(each) for each in (sorted_item, taught)] == [False, True]


def test_a_lot_on_the_belt_agrees_with_the_items_and_the_valves(rig):
    rig.run(1.5).items()
    lot = start_lot(rig.box, "reds", clock=rig)
    before, since_ns, since_mm = len(rig.items()), rig.time_ns, rig.travel_mm
    rig.grades = ["red", "green", "blue"]
    rig.run(4).spoil = lambda picture: picture // 10
    rig.run(2).stop()
    items, report = last_items(rig.box.ledger, 1000)[before:], build_report(rig.box, of_lot(lot))
    fired = [each for each in items if (each["outlet"], each["result"]) == ("reds", "fired")]
    assert (report.line.items, report.outlets[0].items) == (len(items), len(fired))
    assert report.outlets[0].counted_kg == pytest.approx(sum(each["mass_g"] for each in fired) / 1000)
    assert sum(each.pulses for each in report.air) == pytest.approx(len(rig.pulses(since_ns)), abs=4)
    assert report.line.belt_m == pytest.approx((rig.travel_mm - since_mm) / 1000, abs=1.1)
    assert report.line.blind_s == pytest.approx(2, abs=0.6)
    confusion = rig.appliance.bundles.loaded.edition.confusion
    assert report.evidence.pictures == sum(sum(row.values()) for row in confusion.values()) > 0


def record(rig, seconds, during=lambda: None):
    reply = rig.desk.submit("record", {"seconds": seconds})
    rig.run_until(reply.done)
    with ThreadPoolExecutor(1) as pool:
        made = pool.submit(reply.result())
        during()
        rig.run_until(lambda: rig.appliance.recorder.has_ended or threading.Event().wait(0.001), most_s=60)
        return made.result()


def test_a_replay_reproduces_the_decisions_even_those_that_missed_the_network(rig, beltsort, tmp_path):
    def rough_ride():
        rig.grades = ["red", "green", "blue"]
        rig.run(2).network_runs = False
        rig.run(2).network_runs = True
        rig.spoil = lambda picture: picture // 10
        rig.run(0.5).spoil = lambda picture: picture

    made = record(rig, 10, rough_ride)
    on_belt = {each.item_id: each for each in rig.decisions}
    outcome = beltsort("replay", made["file"], "--json")
    assert len(outcome.records) >= made["items"] - 1 >= 20
    for again in outcome.records:
        then = on_belt[again["item"]]
        assert (again["grade"], again["outlet"], again["decided_by"]) == (
            then.verdict.grade,
            then.outlet,
            then.verdict.decided_by,
        )
        assert (again["confidence"], again["lead_mm"]) == pytest.approx(
            (then.verdict.confidence, then.footprint.lead_mm), abs=1e-4
        )
    assert {each["decided_by"] for each in outcome.records} == {"cases", "fused"}
    assert f"Of those, {len(outcome.records)} have" in outcome.err

    data = (rig.box.recordings / made["file"]).read_bytes()
    (cut := tmp_path / "cut.recording").write_bytes(data[: len(data) * 2 // 3])
    player = Player(cut, None)
    with pytest.raises(UserError, match="cut off"):
        list(player.run())
    assert 5 < player.items < len(outcome.records)


def test_recordings_stay_within_their_quota(folder):
    quota_bytes = max(each.stat().st_size for each in (folder / "bundles").iterdir()) + 1_500_000
    (folder / "site.toml").write_text(cards.SITE + f"[storage]\nrecordings_mb = {quota_bytes / 1e6}\n")
    rig = SimulatedBox(folder).until_it_fires()
    first, second = record(rig, 1), record(rig, 30)
    assert (first["cut_short"], "recordings_mb" in second["cut_short"]) == ("", True)
    assert [str(each) for each in rig.box.recordings.iterdir()] == [second["file"]]
    assert second["bytes"] <= quota_bytes
    assert list(Player(rig.box.recordings / second["file"], None).run())


def test_a_backup_moves_the_site_to_a_disarmed_box(rig, beltsort, tmp_path):
    rig.box.name_file.write_text("Line 2\n")
    rows = rig.run(1).items()
    beltsort("backup", "site.zip")
    (tmp_path / "cut.zip").write_bytes((tmp_path / "site.zip").read_bytes()[:-99])
    assert "cut off" in beltsort("restore", "cut.zip", "--state", "spare", fails=True).err
    assert "line 2, disarmed" in beltsort("restore", "site.zip", "--state", "spare").out
    spare = SimulatedBox(tmp_path / "spare").run(3)
    assert (spare.pulses(), spare.health().state) == ([], "watching")
    assert [each["item"] for each in spare.items()[: len(rows) + 1]] == [
        *(each["item"] for each in rows),
        rows[-1]["item"] + 1,
    ]
    spare.command("arm")
    spare.until_it_fires()
