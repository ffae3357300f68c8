"""The index finds what reading every row would, and lasts exactly as long as they do."""

import asyncio
import random
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import delete, func, insert, select, update

from calibrant.shared.cases import Case
from calibrant.shared.gate.verdict import Verdict
from calibrant.shared.pipeline.run_setup import new_run
from calibrant.shared.report.indexing import Scoring, index_of
from calibrant.shared.report.pages import search
from calibrant.shared.report.pages.listing import Listing
from calibrant.shared.report.pages.paging import find_cases
from calibrant.shared.report.pages.run_view import run_page
from calibrant.shared.report.selection import OVERALL, Selection, measured
from calibrant.shared.rows import to_json
from calibrant.shared.runs import Plan
from calibrant.shared.scorecard.baseline import baseline_of
from calibrant.shared.spool import Spool
from calibrant.shared.store import Store, migrations, tables
from calibrant.shared.store.pruning import prune
from calibrant.shared.store.sqlite_reader import SQLiteReader
from tests.support.scoring import rows, scored_rows, snapshot

FAILED = Selection(result="fail")


@pytest.fixture
def url(request, tmp_path):
    on_postgres = getattr(request, "param", "") == "postgresql"
    return request.getfixturevalue("postgres") if on_postgres else f"sqlite:///{tmp_path}/runs.db"


@pytest.fixture
async def store(url):
    opened = await Store.open(url)
    yield opened
    await opened.close()


async def put_rows(store, run, given):
    records = [{"run": run.id, "number": n, "body": to_json(row)} for n, row in enumerate(given)]
    await store.database.write(lambda db: db.execute(delete(tables.rows)))
    await store.database.write(lambda db: db.execute(insert(tables.rows), records))


async def begun(store, given, repeats=1, before=None):
    cases = Spool(Case, (Case(row.case, "asked") for row in given[::repeats]))
    await store.content.pin_cases(cases)
    plan = Plan(
        suite="example",
        snapshot=await store.content.pin(snapshot(cases=cases.hash, case_count=len(cases))),
        targets=("agent",),
        cases=len(cases),
        repeats=repeats,
        baseline=before and await store.content.pin(baseline_of("old", before)),
    )
    run, _ = await store.runs.create(new_run(plan, store.now(), served=True))
    await put_rows(store, run, given)
    return run


async def decided(store, run):
    scoring = await Scoring.begin(store, run, await store.content.snapshot(run.plan.snapshot))
    card = await scoring.finish(run)
    await store.results.put_scorecard(run, card)
    await store.results.put_verdict(run, Verdict(verdict="pass", suite="example"))
    return card


async def failed(store, run):
    return list((await index_of(store, run)).cases(FAILED).onward())


async def stored(store):
    count = select(func.count()).select_from(tables.row_indexes)
    return await store.database.read(lambda db: db.scalar(count))


async def test_it_has_every_case_that_the_scorecard_counts(store):
    rng = random.Random(1)
    before, after = (
        scored_rows([rng.choices([0.1, 0.4, 0.9, "!"], k=3) for _ in range(400)]) for _ in range(2)
    )
    run = await begun(store, after, 3, before)
    card, index = await decided(store, run), await index_of(store, run)
    against = card.comparison.targets["agent"]
    lists = {
        (measure, way): getattr(measured(against, measure), way)
        for measure in (OVERALL, "check:answer")
        for way in ("lost", "gained")
    }
    lists |= {("check:answer", w): getattr(against.means["answer"], w) for w in ("lower", "higher")}
    for (measure, way), cases in lists.items():
        found = {f"c{n}" for n in index.cases(Selection(measure=measure).having(way)).onward()}
        assert len(found) == cases.count > 100
        assert found > set(cases.ids)
    flaky = card.targets["agent"].overall.trials.flaky
    assert len(index.cases(Selection(result="flaky"))) == flaky > 100
    assert len(index.rows(FAILED)) == card.targets["agent"].overall.failed


@pytest.mark.parametrize("url", ["sqlite", "postgresql"], indirect=True)
async def test_it_is_made_on_first_use_replaced_on_a_resume_and_pruned(store):
    run = await begun(store, rows("+-+"))
    await decided(store, run)
    assert await stored(store) == 1
    await store.database.write(
        lambda db: db.execute(update(tables.row_indexes).values(version=0, body=b""))
    )
    assert await asyncio.gather(failed(store, run), failed(store, run)) == [[1], [1]]

    await store.database.write(lambda db: db.execute(update(tables.rows).values(retry_stage=0)))
    resumed = await store.runs.resume(run, run.plan, served=True)
    assert resumed.revision == 2
    await put_rows(store, resumed, rows("++-"))
    await decided(store, resumed)
    await store.row_indexes.put(run, 1, b"of the earlier revision")
    assert (await failed(store, resumed), await stored(store)) == ([2], 1)
    await prune(store.database, -1)
    assert await stored(store) == 0


async def test_a_read_only_store_from_before_the_index_is_filtered_and_keeps_its_baselines(
    store, tmp_path, monkeypatch
):
    async def read_only(_):
        return "it is read-only"

    run = await begun(store, rows("+-+"))
    await decided(store, run)
    with closing(sqlite3.connect(tmp_path / "runs.db")) as db, db:
        db.execute("DROP TABLE row_indexes")
        db.execute(f"UPDATE {migrations.VERSION_TABLE} SET version_num = '0002'")
        db.execute("INSERT INTO baselines VALUES ('example', 'main', 1, ?, NULL)", [run.id])
    monkeypatch.setattr(type(store.database), "why_read_only", read_only)
    reader = await Store.open(f"sqlite:///{tmp_path}/runs.db", reading=True)
    assert isinstance(reader.database, SQLiteReader)
    assert await failed(reader, run) == [1]
    assert (await reader.baselines.current("example", "main")).run == run.id


async def test_a_search_says_how_far_it_looked_and_can_go_on(store, monkeypatch):
    monkeypatch.setattr(search, "MOST_ROWS", 4)
    run = await begun(store, [*rows("++++++"), *rows("-", 6, output='A "Ñeedle"\nhere')])
    card, verdict = await decided(store, run), await store.results.verdict(run)
    listing = await Listing.of(store, run, card, verdict)

    async def said(whole=False, **fields):
        found = await find_cases(listing, Selection(text='"ñeedle" here', **fields), 0, whole=whole)
        return run_page(listing, card, verdict, None, *found)

    assert "0 cases among the first 4 of 7 to search." in await said()
    assert "search=all#cases" in await said()
    assert '"status">1 case.<' in await said(whole=True)
    assert '"status">1 case.<' in await said(result="fail")


async def test_a_run_under_way_is_filtered_without_an_index(store):
    run = await begun(store, rows("+--+"))
    await put_rows(store, run, rows("+--"))
    listing = await Listing.of(store, run, None, None)
    totals = [(await find_cases(listing, each, 0))[1].total for each in (Selection(), FAILED)]
    assert (totals, await stored(store)) == ([3, 2], 0)
