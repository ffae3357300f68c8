"""From a monitor's decided windows to its rates, alarms and events, on both databases."""

import asyncio

import msgspec
import pytest
from sqlalchemy import delete

from calibrant.shared.drift_settings import DriftSettings
from calibrant.shared.errors import BadInput, NotFound
from calibrant.shared.messages import type_of
from calibrant.shared.ownership import TeamView
from calibrant.shared.store import monitored_rates, tables
from tests.support.rates import CHECK, add_window, marks, scored
from tests.support.scoring import calibrated, rows, snapshot, standing

OTHER = {"kind": "refusal"}
JUDGE = {"dimensions": {"tone": {"description": "Kind?"}}}


def said(events):
    return [(type_of(e), e.measure, getattr(e, "cause", None)) for e in events]


async def rate(store, measure="check:answer"):
    found = await store.monitored_rates.of_monitor("example", "live", 100)
    return next(each for each in found.rates if each.measure == measure)


async def drifted(store, pinned=None, **window):
    """Two good windows, and a third that raises the alarm."""
    for number, passed in enumerate((190, 190, 60), 1):
        events = await add_window(store, number, marks(passed), pinned, **window)
    assert said(events) == [("monitor.drifted", "check:answer", None)]
    return events[0]


async def test_an_alarm_fires_once_and_ends_once(store):
    event = await drifted(store)
    assert (event.window, event.rate, event.reference, event.advisory) == (3, 0.3, 0.95, False)
    assert await add_window(store, 4, marks(60)) == []
    assert (await rate(store)).drifted_in == 3
    later = [e for n in range(5, 9) for e in await add_window(store, n, marks(195))]
    assert said(later) == [("monitor.recovered", "check:answer", "recovered")]
    assert later[0].drifted_in == 3
    assert [p.alarm for p in (await rate(store)).windows][:5] == [False, False, True, True, False]
    waiting = [letter.event for letter in await store.outbox.unsent(-1) if letter.public]
    assert waiting == [event, *later]


async def test_crashes_lower_the_share_answered_and_no_checks_rate(store):
    await add_window(store, 1, marks(200))
    crashed = rows("!" * 100, 100, target="live", status="error")
    stopped = rows("!" * 50, 200, target="live", status="cancelled")
    [event] = await add_window(store, 2, marks(100, 100) + crashed + stopped)
    assert (event.measure, event.rate, event.scored, event.unscored) == ("answered", 0.5, 200, 50)
    assert ((latest := (await rate(store)).latest).rate, latest.unscored) == (1, 150)


async def test_a_judge_that_is_down_is_no_drop_though_empty_answers_still_fail(store):
    pinned = snapshot(standing(), judge=JUDGE)
    empty = rows("-" * 20, 180, target="live", status="empty")
    for number in range(1, 8):
        scores = {"tone": 5} if number < 4 else {}
        assert await add_window(store, number, marks(180, 180, scores=scores) + empty, pinned) == []
    assert (await rate(store, "judge:tone")).latest.unscored == 180


@pytest.mark.parametrize("trust", ["unmeasured", "failed", "calibrated"])
async def test_a_judged_alarm_has_its_calibration_and_ends_with_its_judge(store, trust):
    known = calibrated({(5, 5): 20, (1, 1): 20}, holds=trust == "calibrated")
    known = {} if trust == "unmeasured" else {"tone": known}
    pinned = snapshot(standing(**known), judge=JUDGE)
    await add_window(store, 1, marks(200, scores={"tone": 5}), pinned)
    [event] = await add_window(store, 2, low := marks(200, scores={"tone": 1}), pinned)
    assert (event.measure, event.calibration) == ("judge:tone", trust)
    assert event.advisory == (await rate(store, "judge:tone")).advisory == (trust != "calibrated")
    events = await add_window(store, 3, low, snapshot(standing("another"), judge=JUDGE))
    assert said(events) == [("monitor.recovered", "judge:tone", "changed")]
    assert (await rate(store, "judge:tone")).afresh == "the judge or the rubric changed"
    assert (await rate(store)).afresh is None


async def test_a_rate_starts_afresh_with_its_own_check_and_no_other(store):
    await drifted(store)
    assert await add_window(store, 4, marks(60), snapshot(checks=[CHECK, OTHER], cases="x")) == []
    assert (await rate(store)).state == "drifted"
    edited = snapshot(checks=[CHECK | {"pattern": "43"}])
    events = await add_window(store, 6, marks(60), edited)
    assert said(events) == [("monitor.recovered", "check:answer", "changed")]
    assert await add_window(store, 5, marks(200)) == []  # Late, and by the old check.
    await add_window(store, 7, marks(60), edited)
    now = await rate(store)
    assert (now.state, now.reference) == ("learning", 0.3)
    assert [p.afresh for p in now.windows[3:]] == [None, None, "its check changed", None]


async def test_a_python_check_goes_by_its_own_code(store):
    pinned = snapshot(checks=[{"kind": "python", "name": "answer", "function": "a:f"}])
    await drifted(store, pinned, code={"a:f": "1", "b:g": "1"})
    assert await add_window(store, 4, marks(60), pinned, code={"a:f": "1", "b:g": "2"}) == []
    await add_window(store, 5, marks(60), pinned, code={"a:f": "2", "b:g": "2"})
    assert (await rate(store)).afresh == "its check's code changed"


async def test_an_alarm_ends_when_its_check_is_taken_out(store):
    await drifted(store)
    events = await add_window(store, 4, marks(200, check="refusal"), snapshot(checks=[OTHER]))
    assert said(events) == [("monitor.recovered", "check:answer", "removed")]
    assert (await rate(store)).state == "removed"
    assert await add_window(store, 5, marks(60)) == []
    assert (await rate(store)).afresh == "it is back in the suite"


async def test_an_accepted_level_is_the_one_that_the_next_drop_is_from(store):
    await drifted(store)
    [letter] = await store.monitored_rates.accept(
        "example", "live", "check:answer", "token:a", None
    )
    assert said([letter.event]) == [("monitor.recovered", "check:answer", "accepted")]
    assert [e for n in (4, 5, 6) for e in await add_window(store, n, marks(120))] == []
    assert (await rate(store)).windows[3].afresh == "its level was accepted"
    [event] = await add_window(store, 7, marks(20))
    assert event.reference == 0.6
    with pytest.raises(NotFound, match="It has answered, check:answer"):
        await store.monitored_rates.accept("example", "live", "answer", "token:a", None)


async def test_an_acceptance_is_told_to_the_team_that_has_the_suite_now(store):
    assert (await drifted(store, plan={"team": "red"})).team == "red"
    [letter] = await store.monitored_rates.accept("example", "live", "check:answer", "a", "blue")
    assert letter.event.team == "blue"


async def test_a_stated_reference_needs_no_learning_and_is_the_operators(store):
    stated = {"check:answer": {"reference": 0.9}, "check:typo": {"reference": 0.9}}
    drift = msgspec.convert({"rates": stated}, DriftSettings)
    [event] = await add_window(store, 1, marks(100), drift=drift)
    assert event.reference == 0.9
    assert (await store.monitored_rates.of_monitor("example", "live")).unknown == ("check:typo",)
    with pytest.raises(BadInput, match="operator has stated"):
        await store.monitored_rates.accept("example", "live", "check:answer", "token:a", None)


async def test_a_repeated_message_does_not_count_a_window_twice(store):
    for number in range(1, 11):
        await add_window(store, number, marks(180))
    odd = marks(140, 190)  # Twice, it would raise the alarm.
    decide = await scored(store, 11, odd + rows("!" * 10, 190, target="live"))
    assert await asyncio.gather(decide(), decide()) == [[], []]
    now = await rate(store)
    assert (len(now.windows), now.latest.passed, now.latest.unscored) == (11, 140, 10)
    assert len(await add_window(store, 12, odd)) == 1


async def test_windows_that_are_decided_at_once_and_backwards_all_count_and_alarm_once(store):
    good = [await scored(store, number, marks(180)) for number in range(5, 0, -1)]
    assert await asyncio.gather(*(decide() for decide in good)) == [[]] * 5
    late = await scored(store, 6, marks(200))
    bad = [await scored(store, number, marks(50)) for number in (9, 8, 7)]
    assert sum(map(len, await asyncio.gather(*(decide() for decide in bad)))) == 1
    assert await late() == []
    now = await rate(store)
    assert (now.state, now.latest.window) == ("drifted", 9)
    assert [point.window for point in now.windows] == list(range(1, 10))


async def test_the_verdict_is_not_stored_without_its_rates(store, monkeypatch):
    await add_window(store, 1, marks(200))
    decide = await scored(store, 2, marks(0))
    with monkeypatch.context() as patched:
        patched.setattr(monitored_rates, "post", None)
        with pytest.raises(TypeError):
            await decide()
    assert (await store.runs.get(decide.run.id)).state == "scored"
    assert len((await rate(store)).windows) == 1
    assert len(await decide()) == 1


async def test_the_history_is_paged_outlives_the_runs_and_is_its_teams_alone(store):
    await drifted(store)
    for table in tables.results, tables.runs:
        await store.database.write(lambda db, table=table: db.execute(delete(table)))
    [newest] = await store.monitored_rates.of_suite("example", 2)
    [oldest] = await store.monitored_rates.of_suite("example", 2, newest.next)
    pages = [[point.window for point in page.rates[0].windows] for page in (oldest, newest)]
    assert (pages, oldest.next) == ([[1], [2, 3]], None)
    other = store.seen_in(TeamView("blue", frozenset())).monitored_rates
    assert await other.of_suite("example", 2) == []
    assert (await other.of_monitor("example", "live")).rates == ()
