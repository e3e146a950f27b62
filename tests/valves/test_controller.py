from collections import Counter
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from beltsort.motion import Motion
from beltsort.valves.controller import ValveController
from beltsort.valves.messages import Limits, Nozzle, Shot, ValveSettings

MS = 1_000_000
LIMITS = Limits(5 * MS, 200 * MS, 50 * MS, max_duty=0.4, max_open=3, late_mm=8, long_stop_ns=2000 * MS)


def steady(ms):
    """One millimetre a millisecond."""
    return Motion(ms * MS, float(ms), 1000.0)


def play(shots, motion=steady, until_ms=3000, sent_ms=0):
    """Pulses as (nozzle, opened, closed) in ms, the counts, and the most nozzles open at once."""
    controller = ValveController(ValveSettings((Nozzle(6 * MS, 4 * MS),) * 6, LIMITS))
    opened, pulses, most_open, wake_ns = {}, [], 0, 0
    for ms in range(0, until_ms, 10):
        if reading := motion(ms):
            controller.receive(reading, shots if ms == sent_ms else [], ms * MS)
            wake_ns = ms * MS
        while wake_ns < (ms + 10) * MS:
            now_ns, wake_ns = wake_ns, controller.advance(wake_ns)
            assert wake_ns > now_ns
            for nozzle in sorted(controller.open_nozzles ^ opened.keys()):
                if nozzle in opened:
                    pulses.append((nozzle, opened.pop(nozzle), now_ns / MS))
                else:
                    opened[nozzle] = now_ns / MS
            most_open = max(most_open, len(opened))
    assert not opened
    return pulses, controller.counts, most_open


def test_lags_are_led_and_overlapping_pulses_merge():
    pulses, counts, _ = play([Shot(1, 0, 100, 150), Shot(2, 0, 140, 180), Shot(3, 1, 300, 301)])
    assert pulses == [(0, 94, 176), (1, 294, 299)]
    assert counts == Counter(fired=3)


def test_the_on_time_limit_applies_to_the_merged_pulse():
    pulses, counts, _ = play([Shot(n, 0, 100 + 90 * n, 200 + 90 * n) for n in range(4)])
    assert pulses == [(0, 94, 294), (0, 364, 466)]
    assert counts == Counter(fired=3, cut=1)


def test_a_late_shot_is_counted_and_never_fired():
    pulses, counts, _ = play([Shot(1, 0, 100, 400)], sent_ms=110)
    assert (pulses, counts) == ([], Counter(late=1))


def test_a_shot_follows_the_belt_when_it_changes_speed():
    pulses, _, _ = play(
        [Shot(1, 0, 300, 350)], lambda ms: steady(ms) if ms < 100 else Motion(ms * MS, 50 + ms / 2, 500)
    )
    assert pulses == [(0, 494, 596)]


def test_an_item_in_flight_keeps_the_speed_that_it_left_with():
    def slows(ms):
        return steady(ms) if ms < 210 else Motion(ms * MS, 105 + ms / 2, 500)

    assert play([Shot(1, 0, 300, 350, release_mm=200)], slows)[0] == [(0, 294, 346)]


@pytest.mark.parametrize(
    ("after", "closed_ms"),
    [
        (lambda ms: None, 110 + 75),
        (lambda ms: Motion(ms * MS, 120.0, 0.0), 120),
        (lambda ms: replace(steady(ms), measured=False), 120),
        (lambda ms: Motion(ms * MS, 240.0 - ms, -1000.0), 120),
    ],
    ids=["main goes quiet", "belt stops", "speed is only held", "belt reverses"],
)
def test_valves_close_in_mid_pulse_and_the_queue_is_cancelled(after, closed_ms):
    pulses, counts, _ = play(
        [Shot(1, 0, 100, 280), Shot(2, 1, 900, 950)], lambda ms: steady(ms) if ms < 120 else after(ms)
    )
    assert (pulses, counts) == ([(0, 94, closed_ms)], Counter(cut=1, cancelled=1))


def test_old_evidence_does_not_fire_however_often_it_is_sent():
    assert play([Shot(1, 0, 400, 450)], lambda ms: steady(min(ms, 100)))[0] == []


def test_queued_shots_outlast_a_short_stop():
    def pauses(ms):
        return Motion(ms * MS, min(ms, 100) + max(ms - 1100, 0), 0 if 100 <= ms < 1100 else 1000)

    assert play([Shot(1, 0, 300, 350)], pauses)[0] == [(0, 1294, 1346)]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 2000), st.integers(0, 600)), max_size=80))
def test_limits_always_win_and_every_shot_is_counted(wishes):
    shots = [Shot(n, nozzle, start, start + length) for n, (nozzle, start, length) in enumerate(wishes)]
    pulses, counts, most_open = play(shots)
    assert counts.total() == len(shots)
    assert most_open <= 3
    for nozzle in range(6):
        own = [(opened, closed) for each, opened, closed in pulses if each == nozzle]
        for opened, closed in own:
            assert closed - opened <= 200
            assert sum(max(min(end, closed) - max(start, closed - 1000), 0) for start, end in own) <= 400
            assert any(shot.nozzle == nozzle and 0 <= opened - (shot.start_mm - 6) <= 8 for shot in shots)
        assert all(
            after[0] - before[1] >= 50 for before, after in pairwise(own) if before[1] - before[0] == 200
        )
