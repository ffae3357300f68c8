"""What pruning keeps of a run that has no verdict yet."""

import msgspec
import pytest
from sqlalchemy import select, update

from calibrant.services.engine import reference_set
from calibrant.shared.errors import CalibrantError, NotFound
from calibrant.shared.pipeline.run_setup import new_run
from calibrant.shared.rows import Answer, Recorded, Score
from calibrant.shared.spool import Spool
from calibrant.shared.store import Store, tables
from calibrant.shared.store.pruning import Pruned, prune
from tests.shared.store.test_store import SNAPSHOT, planned

DAY = 86400


async def age(store, *, runs_at, content_at):
    await store.database.write(lambda db: db.execute(update(tables.runs), {"created_at": runs_at}))
    await store.database.write(
        lambda db: db.execute(update(tables.documents), {"used_at": content_at})
    )


async def interrupted_run(store):
    recording = Spool(Recorded, [Recorded(case="c0", repeat=None, answer=Answer(output="42"))])
    await store.content.pin_recording(recording)
    snapshot = msgspec.structs.replace(SNAPSHOT, recordings={"t": recording.hash})
    plan = msgspec.structs.replace(await planned(store), snapshot=await store.content.pin(snapshot))
    run, _ = await store.runs.create(new_run(plan, store.now(), served=False))
    return run


@pytest.mark.parametrize("pinned_at", [DAY, 100 * DAY], ids=["long before", "long after"])
async def test_an_interrupted_run_stays_with_what_it_pinned_and_nothing_else(store, pinned_at):
    run = await interrupted_run(store)
    unused = await store.content.pin(SNAPSHOT)
    await age(store, runs_at=50 * DAY, content_at=pinned_at)

    assert await prune(store.database, DAY) == Pruned(deleted=[], resumable=[run.id])
    snapshot = await store.content.snapshot((await store.runs.get(run.id)).plan.snapshot)
    assert len(await store.content.cases(snapshot, range(6))) == 6
    [answer] = await store.content.recorded(snapshot.recordings["t"], [("c0", 0)])
    assert answer.output == "42"
    with pytest.raises(NotFound):
        await store.content.snapshot(unused)


async def test_an_interrupted_run_goes_when_that_is_asked_for(store):
    run = await interrupted_run(store)
    await age(store, runs_at=DAY, content_at=DAY)
    assert await prune(store.database, DAY, interrupted=True) == Pruned([run.id], resumable=[])
    for table in (tables.runs, tables.tracks, tables.documents, tables.cases, tables.answers):
        assert not await store.database.read(lambda db, t=table: db.execute(select(t)).all())


async def test_the_store_goes_by_the_clock_that_it_is_given(url):
    now = [1_000_000.0]
    store = await Store.open(url, clock=lambda: now[0])
    run, _ = await store.runs.create(new_run(await planned(store), store.now(), served=False))
    await store.leases.hold("a lease", "me", 10)
    assert (run.created_at.timestamp(), await store.leases.live()) == (now[0], {"a lease": "me"})
    assert (await prune(store.database, DAY)).resumable == []
    now[0] += 2 * DAY
    assert await store.leases.live() == {}
    assert (await prune(store.database, DAY)).resumable == [run.id]
    await store.close()


async def test_sealed_scores_stay_as_long_as_their_run(store):
    waits, abandoned = await interrupted_run(store), await interrupted_run(store)
    for run in waits, abandoned:
        await store.sealed.put(run, 3, {"tone": Score(4, "")})
    await age(store, runs_at=DAY, content_at=DAY)

    await prune(store.database, 0)
    assert await store.sealed.take(waits) == {3: {"tone": Score(4, "")}}
    await prune(store.database, 0, interrupted=True)
    assert await store.sealed.take(abandoned) == {}


async def test_a_calibration_is_not_measured_on_what_is_left_of_a_pruned_run(store):
    run = await interrupted_run(store)
    await prune(store.database, -60, interrupted=True)
    with pytest.raises(CalibrantError, match="were pruned before"):
        await reference_set._rows(store, run)
