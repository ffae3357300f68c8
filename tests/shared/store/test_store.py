"""The same queries keep the same promises on SQLite and PostgreSQL."""

import asyncio
import datetime
from decimal import Decimal

import msgspec
import pytest
from sqlalchemy import func, insert, select, update

from calibrant.shared.cases import Case
from calibrant.shared.errors import Conflict, NotFound
from calibrant.shared.gate.verdict import Verdict
from calibrant.shared.messages import Listener, RunAccepted, RunDecided
from calibrant.shared.pipeline.run_setup import new_run
from calibrant.shared.pipeline.scoring import tally
from calibrant.shared.rows import Answer, JudgedBy, Recorded, Row
from calibrant.shared.runs import Plan, Stage
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.spend import OVER_BUDGET, Purchase
from calibrant.shared.spool import Spool
from calibrant.shared.store import Store, tables
from calibrant.shared.store.pruning import prune
from calibrant.shared.suite.spec import Suite
from calibrant.shared.suite.targets import RecordedTarget
from tests.support.pushing import push

CASES = Spool(Case, (Case(f"c{n}", f"q{n}\0") for n in range(6)))
SUITE = Suite(name="example", cases="cases.jsonl", targets={"t": RecordedTarget(path="t.jsonl")})
SNAPSHOT = Snapshot(suite=SUITE, folder="/", cases=CASES.hash, case_count=len(CASES))


async def planned(store, **plan):
    await store.content.pin_cases(CASES)
    snapshot = await store.content.pin(SNAPSHOT)
    return Plan(suite="example", snapshot=snapshot, targets=("t",), cases=6, **plan)


def up_to(window):
    return lambda pace, under_way: window - under_way


async def started(store, window=6, **plan):
    run, _ = await store.runs.create(
        new_run(await planned(store, **plan), store.now(), served=True)
    )
    await store.work.plan(run, 0, up_to(window))
    return run


async def claim(store, run, numbers, holder="a", stage=Stage.ANSWER):
    return await store.work.claim(run, SNAPSHOT, stage, numbers, holder, 2)


def numbers_of(claimed):
    return [task.number for task in claimed.tasks]


def row(number, **fields):
    return Row(f"c{number}", "t", **fields)


async def decide(store, run):
    await store.results.put_scorecard(run, await tally(store, run, SNAPSHOT))
    return await store.results.put_verdict(run, Verdict(verdict="pass", suite="example"))


async def test_a_window_is_refilled_only_as_rows_finish(store):
    run = await started(store, window=4)
    assert (await store.work.plan(run, 0, up_to(4))).numbers == []
    await store.rows.finish(run, {1: row(1)})
    assert (await store.work.plan(run, 0, up_to(4))).numbers == [4]
    assert (await store.work.plan(run, 0, up_to(100))).numbers == [5]
    assert (await store.work.plan(run, 0, up_to(100))).unfinished
    await store.rows.finish(run, {n: row(n) for n in range(6)})
    assert not (await store.work.plan(run, 0, up_to(100))).unfinished


async def test_of_many_claims_on_a_row_one_wins(store):
    run = await started(store)
    claims = await asyncio.gather(*(claim(store, run, [0, 1, 2], f"w{n}") for n in range(5)))
    assert sorted(n for one in claims for n in numbers_of(one)) == [0, 1, 2]
    assert [t.case.input for one in claims for t in one.tasks if t.number == 2] == ["q2\0"]


async def test_an_answered_row_is_not_claimed_for_answering_again(store):
    run = await started(store)
    await claim(store, run, [0])
    body = msgspec.json.encode(row(0, output="paid for"))
    await store.work.advance(run, Stage.ANSWER, [(0, Stage.GRADE, body)])
    again = await claim(store, run, [0])
    assert (again.tasks, [entry.stage for entry in again.others]) == ([], [Stage.GRADE])
    assert (await claim(store, run, [0], stage=Stage.GRADE)).tasks[0].row.output == "paid for"


async def test_a_death_is_charged_to_the_row_and_a_clean_release_is_not(store):
    run = await started(store)
    await store.work.release(run, await claim(store, run, [0]), charge=False)
    await claim(store, run, [1], "doomed")
    await store.work.evict(run, {"doomed"})
    due = await store.work.unheld(run, sent_before=1)
    assert [(entry.number, entry.tries) for entry in due] == [(0, 0), (1, 1)]


async def test_a_row_that_arrives_twice_is_stored_once(store):
    run = await started(store)
    both = await asyncio.gather(*(store.rows.finish(run, {0: row(0), 1: row(1)}) for _ in "ab"))
    assert sorted(both[0] + both[1]) == [0, 1]
    assert [r.case async for r in store.rows.stream(run)] == ["c0", "c1"]
    assert (await store.runs.get(run.id)).done == 2


async def test_spending_stops_the_run_exactly_at_its_budget(store):
    run = await started(store, budget_usd=Decimal("0.3"))
    bought = Purchase("target", "m", Decimal("0.1"))
    stops = [
        await store.work.advance(run, Stage.ANSWER, [(n, Stage.GRADE, b"{}")], [bought])
        for n in range(3)
    ]
    assert [each.stopped for each in stops] == [None, None, OVER_BUDGET]


async def test_a_resume_retries_only_what_failed_under_a_new_revision(store):
    run = await started(store)
    statuses = ["ok", "timeout", "empty", "error", "cancelled"]
    rows = {n: row(n, status=status) for n, status in enumerate(statuses)}
    await store.rows.finish(run, rows | {5: row(5, judged_by=JudgedBy(error="HTTP 503"))})
    await decide(store, run)

    again = await store.runs.resume(run, run.plan, served=True)
    assert (again.revision, again.state, again.done) == (2, "running", 2)
    assert (await store.work.plan(again, 0, up_to(100))).numbers == [1, 3, 4]
    assert numbers_of(await claim(store, again, [5], stage=Stage.JUDGE)) == [5]
    assert await store.rows.finish(run, {1: rows[1]}) == [], "a late message of revision 1"
    assert (await store.results.verdict(run)).verdict == "pass"
    assert await store.results.verdict(again) is None


async def test_a_resume_with_nothing_to_retry_keeps_the_verdict(store):
    run = await started(store)
    await store.rows.finish(run, {n: row(n) for n in range(6)})
    await decide(store, run)
    again = await store.runs.resume(run, run.plan, served=True)
    assert (again.revision, again.state) == (1, "decided")


async def test_a_request_id_names_one_run_and_every_listener_hears_its_one_verdict(store):
    plan = await planned(store)

    async def submit(body="same", caller="ci", listener=None):
        wanted = new_run(plan, store.now(), served=True, caller=caller, request_id="build\0-1")
        return await store.runs.create(wanted, body, listener and Listener(listener))

    (run, _), (twin, _) = await asyncio.gather(submit(listener="a"), submit(listener="b"))
    assert run.id == twin.id
    assert (await submit(caller="another"))[0].id != run.id
    with pytest.raises(Conflict):
        await submit("different")

    letter = await decide(store, run)
    assert {listener.reply_to for listener in letter.listeners} == {"a", "b"}
    assert await decide(store, run) is None
    _, late = await submit(listener="c")
    assert [(type(one.event), one.public) for one in late] == [
        (RunAccepted, False),
        (RunDecided, False),
    ]
    assert letter in await store.outbox.unsent(older_than_s=0)
    await store.outbox.sent(letter)
    assert letter not in await store.outbox.unsent(older_than_s=0)


async def test_runs_are_paged_newest_first(store):
    ids = [(await started(store)).id for _ in range(3)]
    first = await store.runs.page(limit=2)
    rest = await store.runs.page(limit=2, after=first[-1].id)
    assert [run.id for run in first + rest] == ids[::-1]
    assert (await store.runs.get("latest")).id == ids[-1]
    with pytest.raises(NotFound):
        await store.runs.get("'; --\0")


async def test_a_repeat_has_its_own_recorded_answer_or_else_the_cases(store):
    lines = [Recorded("c0", Answer(output="any")), Recorded("c0", Answer(output="second"), 1)]
    recording = Spool(Recorded, lines)
    await asyncio.gather(*(store.content.pin_recording(recording) for _ in "ab"))
    found = await store.content.recorded(recording.hash, [("c0", 0), ("c0", 1), ("c1", 0)])
    assert [answer and answer.output for answer in found] == ["any", "second", None]


async def test_a_lease_passes_on_only_when_it_has_lapsed(store):
    assert await store.leases.hold("lead", "a", 60)
    assert not await store.leases.hold("lead", "b", 60)
    assert await store.leases.hold("lead", "a", -1)
    assert await store.leases.hold("lead", "b", 60)
    assert await store.leases.live() == {"lead": "b"}


async def test_of_many_replicas_one_gets_the_turn(store):
    waits = await asyncio.gather(*(store.paces.take("target", 600, 0) for _ in range(5)))
    assert sorted(round(wait, -2) for wait in waits) == [0, 600, 600, 600, 600]


async def test_pruning_keeps_what_a_remaining_run_needs(store):
    old, unfinished = await started(store), await started(store)
    await store.rows.finish(old, {n: row(n) for n in range(6)})
    await decide(store, old)
    long_ago = datetime.datetime(2020, 1, 1).timestamp()
    await store.database.write(lambda db: db.execute(update(tables.runs), {"created_at": long_ago}))
    await store.database.write(
        lambda db: db.execute(update(tables.documents), {"used_at": long_ago})
    )

    async def count(table):
        return await store.database.read(
            lambda db: db.scalar(select(func.count()).select_from(table))
        )

    assert (await prune(store.database, 86400, dry_run=True)).deleted == [old.id]
    assert (await prune(store.database, 86400, interrupted=True)).deleted == [old.id]
    assert (await count(tables.rows), await count(tables.cases)) == (0, 6)
    await decide(store, unfinished)
    assert (await prune(store.database, 86400)).deleted == [unfinished.id]
    assert (await count(tables.documents), await count(tables.cases)) == (0, 0)


async def test_a_write_that_fails_takes_no_other_with_it(store):
    def upload(name):
        return lambda db: db.execute(insert(tables.uploads).values(name=name, body=b""))

    def half_done(db):
        upload("half")(db)
        raise Conflict("no")

    writes = (store.database.write(query) for query in (upload("a"), half_done, upload("b")))
    _, failure, _ = await asyncio.gather(*writes, return_exceptions=True)
    assert isinstance(failure, Conflict)
    names = await store.database.read(lambda db: db.scalars(select(tables.uploads.c.name)).all())
    assert sorted(names) == ["a", "b"]


async def test_a_write_is_seen_elsewhere_once_it_returns_though_another_caller_left(store, url):
    left, stayed = (asyncio.create_task(push(store, n, b"x")) for n in "ab")
    await asyncio.sleep(0)
    left.cancel()
    await stayed
    elsewhere = await Store.open(url)
    assert await elsewhere.suites.body("b", 1) == b"x"
    await push(elsewhere, "b", b"y", 2)
    await elsewhere.close()
    assert await store.suites.body("b", 2) == b"y"


async def test_a_late_message_of_a_pruned_run_finds_nothing_to_do(store):
    run = await started(store)
    await store.database.write(lambda db: db.execute(update(tables.runs).values(state="decided")))
    await prune(store.database, -60)
    assert (await claim(store, run, [0, 1])).tasks == []
    assert (await store.work.plan(run, 0, up_to(6))).numbers == []
