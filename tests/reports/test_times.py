from dataclasses import replace
from datetime import date

import pytest

from beltsort.clock import local_time
from beltsort.errors import UserError
from beltsort_tools.reports.times import parse_when

TODAY = date(2027, 3, 17)
SHIFTS = ("early", "06:00", "14:00"), ("late", "2 pm", "22"), ("night", "22:00", "6.00")


@pytest.mark.parametrize(("day", "night_h"), [("2027-01-09", 8), ("2027-03-27", 7), ("2027-10-30", 9)])
def test_shifts_add_up_across_midnight_and_daylight_saving(plant, day, night_h):
    plant.table("shifts", *SHIFTS).at(f"{day} 21:53")
    blind = plant.ledger.add_event("blind", "camera-lost")
    for seconds in (100, 600, 1020):
        plant.ledger.put_event(replace(blind, seconds=seconds))
    plant.at(f"{day} 00:00").feed(12 * 60, every_ms=300_000)
    shifts = [plant.report(shift=name, day=day).line for name, *_ in SHIFTS]
    assert [each.items for each in shifts] == [96, 96, 12 * night_h]
    assert [round(each.blind_s) for each in shifts] == [0, 420, 600]
    whole = plant.report(since=f"{day} 06:00", until=f"{day[:8]}{int(day[8:]) + 1} 06:00")
    assert [each.items for each in whole.shifts] == [each.items for each in shifts]
    assert whole.line.items == sum(each.items for each in whole.timeline) == 12 * (16 + night_h)


@pytest.mark.parametrize(("day", "hours"), [("2027-03-28", 23), ("2027-10-31", 25)])
def test_shifts_that_change_within_the_skipped_or_repeated_hour(plant, day, hours):
    plant.table("shifts", ("a", "0", "2:30"), ("b", "2:30", "3:00"), ("c", "3:00", "20:00"))
    plant.at(f"{day} 00:00").feed(4 * 26, every_ms=900_000)
    singly = [plant.report(shift=name, day=day).line.items for name in "abc"]
    assert [each.items for each in plant.report(day=day).shifts] == [*singly, 16]
    assert sum(singly) + 16 == 4 * hours


def test_a_long_range_is_the_sum_of_its_days(plant):
    pending = plant.feed(90, every_ms=3_600_000).feed(1, result="queued").last
    plant.ledger.add_item(replace(pending, result="late"), replaces=True)
    plant.feed(60, "paper", every_ms=3_600_000)
    days = [plant.report(day=f"{day} Jan").line for day in range(5, 10)]
    whole = plant.report(since="5 Jan", until="9 Jan")
    assert whole.line.items == sum(each.items for each in days) == 5 * 24 + 1
    assert [(each.result, each.items) for each in whole.misses] == [("late", 1)]


def test_items_count_once_when_the_clock_is_set_back(plant):
    plant.table("shifts", *SHIFTS).at("2027-01-04 13:30").feed(60, every_ms=60_000)
    plant.at("2027-01-04 13:00").ledger.add_event("clock", "it jumped by -5400 s")
    report = plant.feed(90, every_ms=60_000).report()
    assert ([each.items for each in report.shifts], report.clock_trusted) == ([90, 60, 0], False)


def test_a_shift_without_a_day_is_the_last_that_began(plant):
    plant.table("shifts", ("night", "22:00", "06:00", "Mon to Fri"))
    assert plant.report(shift="Night").when == "Fri 1 Jan 2027 22:00 to Sat 2 Jan 2027 06:00"
    with pytest.raises(UserError, match="does not start on a Sunday"):
        plant.report(shift="night", day="yesterday")


def test_downtime_before_a_lot_is_not_the_lot_s(plant):
    plant.at("2027-01-05 08:00").start()
    down = plant.at("2027-01-05 09:00").ledger.add_event("down", "the sorter was not running")
    plant.ledger.put_event(replace(down, utc_ms=down.utc_ms - 11 * 3_600_000, seconds=11 * 3600))
    plant.feed(1)
    hours = [plant.report(**choice).line.down_s / 3600 for choice in ({"lot": "1"}, {}, {"day": "monday"})]
    assert hours == pytest.approx([1, 9, 2])


@pytest.mark.parametrize(
    ("texts", "since", "until"),
    [
        (
            ["2027-02-03", "2027/2/3", "20270203", "3 Feb", "Feb 3rd, 2027", "3.2.2027", "3-feb-27"],
            "2027-02-03",
            "2027-02-04",
        ),
        (["16/03/2027", "3/16/27", " Yesterday", "tue", "Tue 16 March"], "2027-03-16", "2027-03-17"),
        (["31 dec", "31.12.26"], "2026-12-31", "2027-01-01"),
        (["2027-02", "february", "Feb 2027", "last month"], "2027-02-01", "2027-03-01"),
        (["last week"], "2027-03-08", "2027-03-15"),
        (
            ["2027-03-17T14:00", "today at 2pm", "14:00", "17 Mar 14:00:00"],
            "2027-03-17 14:00",
            "2027-03-17 14:00",
        ),
    ],
)
def test_dates_as_people_type_them(texts, since, until):
    for text in texts:
        typed = parse_when(text, TODAY)
        assert (local_time(typed.since_ms)[: len(since)], local_time(typed.until_ms)[: len(until)]) == (
            since,
            until,
        ), text


def test_a_doubtful_date_is_not_guessed():
    for texts, message in [
        (["01/02/2027", "1-2-2027", "1/2"], "could be 2 January 2027 or 1 February 2027"),
        (["27-01-31"], "year"),
        (
            ["2027-02-30", "2027-13-01", "soon", "5", "9999-01-01", "9" * 30, "3 Feb 14:00 UTC"],
            "is not a date",
        ),
        (["today 14:10"], "quarter hour"),
    ]:
        for text in texts:
            with pytest.raises(UserError, match=message):
                parse_when(text, TODAY)
