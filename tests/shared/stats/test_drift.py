"""The detector's error rates, in seeded simulation."""

import math
import statistics

import numpy as np
import pytest

from calibrant.shared.stats.drift import RUN_LENGTH, Detector, alarm_line, observe, start
from tests.support.drift import (
    STEADY,
    Traffic,
    alarms,
    declines,
    delays,
    false_alarms,
    recoveries,
)


def after(*windows, reference=None, **options):
    detector = start(reference)
    for passed, failed in windows:
        detector = observe(detector, passed, failed, **options)
    return detector


def test_a_steady_rate_alarms_less_than_once_in_a_thousand_windows():
    count, watched = false_alarms(Traffic(rates=1), 20)
    assert count < watched / RUN_LENGTH / 4


@pytest.mark.parametrize("steady", [5, 20])
def test_a_drop_of_ten_points_alarms_within_three_windows_even_among_ten_rates(steady):
    assert statistics.median_high(delays(Traffic(), 0.8, 200, steady)) <= 3


@pytest.mark.soak
@pytest.mark.parametrize("name", STEADY)
def test_the_bound_of_a_whole_monitor_holds_at_every_rate_and_size(name):
    traffic, _ = STEADY[name]
    count, watched = false_alarms(traffic, 200)
    assert count * traffic.rates < watched / RUN_LENGTH


@pytest.mark.soak
@pytest.mark.parametrize("traffic", [Traffic(spread=0.03), Traffic(daily=0.03)])
def test_traffic_that_varies_by_three_points_seldom_alarms(traffic):
    count, watched = false_alarms(traffic, 200)
    assert count < watched / RUN_LENGTH


def test_traffic_that_varies_by_five_points_from_hour_to_hour_seldom_alarms():
    count, watched = false_alarms(Traffic(spread=0.05), 50)
    assert count < watched / RUN_LENGTH


def test_a_larger_smallest_drop_quiets_traffic_that_swings_with_the_day():
    for min_drop, is_quiet in (None, False), (0.1, True):
        count, watched = false_alarms(Traffic(daily=0.05, min_drop=min_drop), 40)
        assert (count < watched / RUN_LENGTH) == is_quiet


def test_neither_a_repair_nor_an_outage_nor_the_drop_itself_numbs_the_detector():
    steady, drop = [(178, 22), (182, 18)] * 5, [(160, 40)] * 3
    assert after(*steady, *[(170, 30), (160, 40)] * 2).alarmed
    assert after((20, 180), *steady).scatter.dispersion < 1.5
    recovered = [*steady, *[(0, 200), *steady] * 5]
    assert not after(*recovered).alarmed
    assert after(*recovered, *drop).alarmed


@pytest.mark.parametrize(("rate", "size"), [(0.9, 200), (0.5, 200), (0.995, 40), (0.9, 10)])
def test_a_learnt_floor_is_seldom_above_the_true_rate(rate, size):
    drawn = np.random.default_rng(2026).binomial(size, rate, (100, 2000 // size)).tolist()
    floors = [after(*((n, size - n) for n in each), min_drop=0.999).floor for each in drawn]
    assert sum(floor > rate for floor in floors) <= 5
    assert statistics.median(floors) > rate - 0.04


def test_a_slow_decline_is_not_learnt_away():
    assert declines(0.002, 40)[0] > 0.78


def test_an_alarm_stays_on_while_the_rate_is_down_and_ends_when_it_is_back():
    random = np.random.default_rng(2026)
    for _ in range(10):
        on = list(alarms(Traffic(), random, 300, lambda n: 0.9 if n < 10 else 0.8))
        assert all(on[on.index(True) :])
    assert recoveries(40)[-1] < 30


def test_one_odd_window_raises_no_alarm_however_large_unless_its_drop_is():
    steady = [(180, 20)] * 10
    assert not after(*steady, (78_000, 22_000)).alarmed
    assert after(*steady, (100, 100)).alarmed


def test_a_rate_that_never_failed_forgives_a_failure_and_not_an_outage():
    assert not after((3, 0), (0, 1), (1, 0), (0, 1)).alarmed
    assert not after(*[(200, 0)] * 10, *[(199, 1)] * 500).alarmed
    assert after(*[(200, 0)] * 10, (180, 20)).alarmed
    assert after((200, 0), (0, 20)).alarmed


@pytest.mark.parametrize("reference", [0.9, 1])
def test_a_stated_reference_holds_from_the_first_window(reference):
    assert after((100, 100), reference=reference).alarmed
    assert not after((100, 100), *[(200, 0)] * 6, reference=reference).alarmed
    assert not after((100, 100)).alarmed


def test_an_empty_window_changes_nothing_and_a_rate_of_nothing_cannot_drop():
    assert after((0, 0)) == Detector()
    nothing = after(*[(0, 200)] * 20)
    assert (nothing.reference, nothing.alarmed, alarm_line(nothing)) == (0, False, None)
    assert math.isclose(alarm_line(start(0.9)), 0.85)
