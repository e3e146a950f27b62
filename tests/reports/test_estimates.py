from dataclasses import replace
from statistics import mean, median

import pytest

from beltsort_tools.reports.simulated import try_site
from report_site import ReportSite


def width(estimate):
    return estimate.high - estimate.low


def test_the_interval_holds_the_true_purity_of_simulated_lots():
    """Small lots, for speed. `beltsort bench report` scores larger ones on other seeds."""
    trials = [try_site(seed, 500) for seed in range(3000, 3100)]
    pairs = [(each.purity, each.reported.purity) for each in trials]
    assert sum(each.is_covered for each in trials) >= 90
    assert median(width(estimate) for _, estimate in pairs) < 0.25
    own_error = mean(abs(each.by_own_labels - each.purity) for each in trials)
    assert mean(abs(estimate.value - truth) for truth, estimate in pairs) < own_error


def test_the_confusion_is_weighed_by_the_stream_and_not_by_the_taught_piles(tmp_path):
    """A tenth of paper is taken for metal. Of 100 cans and 900 sheets, that ejects 100 and 90."""
    plant = ReportSite(tmp_path, confusion={"metal": {"metal": 300}, "paper": {"paper": 270, "metal": 30}})
    purity = plant.feed(190).feed(810, "paper").report().outlets[0].purity
    assert purity.low < 100 / 190 < purity.high < 0.85


def test_a_misgraded_item_weighs_what_it_really_is(tmp_path):
    plant = ReportSite(tmp_path, confusion={"metal": {"metal": 285, "paper": 15}, "paper": {"paper": 300}})
    plant.feed(950, mass_g=20, area_mm2=1e4).feed(1050, "paper", mass_g=2, area_mm2=1e4)
    # 50 cans of 20 g hide among 1,000 sheets of 2 g.
    assert plant.report().outlets[1].purity.value == pytest.approx(0.6, abs=0.1)


def test_audits_overrule_a_flattering_confusion(plant):
    plant.table("limits", ("cans", "strays", "", "", "8"), ("cans", "tin", "tin", "", "1")).start()
    clean = plant.feed(1000).feed(1000, "paper").report(lot="1")
    assert [each.verdict for each in clean.outlets[0].limits] == ["likely pass", "cannot tell"]
    assert any("names tin" in note for note in clean.notes)
    plant.feed(140, label="metal/cans").feed(60, label="glass").close()
    plant.box.audits.write_text(plant.box.audits.read_text() + "9999,17")
    audited = plant.report(lot="1")
    assert (audited.outlets[0].verdict, audited.evidence.audits_within) == ("likely fail", 200)
    assert audited.outlets[0].purity.low < 0.7 < audited.outlets[0].purity.high
    assert "1 unreadable row" in audited.notes[0]
    plant.start()
    later = plant.feed(1000).report(lot="2")
    assert later.evidence.audits_outside == 200
    assert later.outlets[0].purity.high < 0.9


def test_audits_from_another_time_replace_a_confusion_that_they_contradict(plant):
    plant.feed(100, label="metal").feed(25, label="paper").feed(75, "paper", label="paper").start()
    purity = plant.feed(1250).feed(750, "paper").report(lot="1").outlets[0].purity
    assert purity.low < 0.8 < purity.high < 0.92


def test_only_audits_can_show_a_tight_limit(plant):
    plant.table("limits", ("cans", "", "", "", "1")).table("banks", ("cans", "", "", "0.1"))
    assert plant.feed(1000).feed(1000, "paper").report().outlets[0].verdict == "cannot tell"
    assert plant.feed(1000, label="metal").report().outlets[0].verdict == "likely pass"


def test_an_unchecked_bundle_proves_nothing(tmp_path):
    plant = ReportSite(tmp_path, confusion={}).table("limits", ("cans", "", "", "", "10"))
    plant.confusion = {"metal": {}, "paper": {}}
    report = plant.feed(500).feed(500, "paper").report()
    assert (report.outlets[0].verdict, width(report.outlets[0].purity) > 0.5) == ("cannot tell", True)
    assert "Not checked on this belt: metal, paper" in report.notes[0]


def test_unseen_belt_widens_the_interval_and_the_scale_narrows_it(plant):
    plant.start("rest")
    plant.ledger.add_travel(1000, 1e6)
    seen = plant.feed(1000).feed(1000, "paper").report(lot="1").outlets[0]
    plant.ledger.add_travel(500, 5e5)
    plant.ledger.put_event(replace(plant.ledger.add_event("blind", "camera-lost"), seconds=500, belt_mm=5e5))
    blind = plant.feed(0).report(lot="1")
    assert (blind.line.blind_s, blind.outlets[0].purity.high < seen.purity.low) == (pytest.approx(500), True)
    assert width(blind.outlets[0].purity) > 3 * width(seen.purity)
    plant.close("rest", "110")
    assert plant.report(lot="1").outlets[0].purity.value > blind.outlets[0].purity.value + 0.03


def test_air_value_and_unverified_ejection(plant):
    plant.table("banks", ("cans", "120")).table("prices", ("cans", "900", "eur"), ("rest", "-100"))
    for _ in range(10):
        plant.ledger.add_pulse(("cans", 1), 300_000_000)
    report = plant.feed(1000).feed(1000, "paper").report()
    assert [(each.pulses, each.litres) for each in report.air] == [(10, pytest.approx(6))]
    assert (report.value.value, report.currency, report.notes) == (pytest.approx(80, rel=0.05), "EUR", [])
    unverified = plant.feed(1, air_checked=False).report()
    assert [each.outlets[0].ejection for each in (report, unverified)] == ["air pressure on", "unverified"]
    assert plant.table("banks", ("cans", "", "80")).report().outlets[0].recovery.value == pytest.approx(
        0.8, abs=0.02
    )


def test_a_higher_threshold_trades_recovery_for_purity(tmp_path):
    plant = ReportSite(tmp_path, confusion={"metal": {"metal": 300}, "paper": {"paper": 276, "metal": 24}})
    plant.feed(800, sure=0.995).feed(200, sure=0.65).feed(920, "paper", sure=0.995)
    rows = {each.min_confidence: each for each in plant.report().what_if if each.outlet == "cans"}
    assert [threshold for threshold, each in rows.items() if each.in_use] == [0.5]
    assert (rows[0.6].purity, rows[0.6].recovery) == pytest.approx((0.92, 1), abs=0.02)
    assert (rows[0.7].purity, rows[0.7].recovery) == pytest.approx((0.99, 0.87), abs=0.025)
