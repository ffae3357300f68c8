"""Closing a window, on both databases."""

from msgspec.structs import replace

from calibrant.shared.pipeline.run_setup import new_run
from calibrant.shared.runs import Monitored
from calibrant.shared.store.whole_traces import add_whole
from calibrant.shared.store.windows import Windows
from tests.shared.store.test_store import planned
from tests.support.windows import traced


async def test_a_window_takes_just_its_own_traces_and_only_if_all_still_wait(store):
    [one], now = traced("a"), store.now()
    many = [replace(one, case=replace(one.case, id=f"t{n:03}")) for n in range(260)]
    for key in "live", "other":
        await store.database.write(lambda db, key=key: add_whole(db, key, many, 0))
    windows, others = (Windows(store.database, key, key) for key in ("live", "other"))
    await windows.register(1)
    window = await windows.next(await windows.waiting(), 250, 60)
    assert [each async for page in windows.episodes(window) for each in page] == many[:250]

    monitored = Monitored(name="live", window=1, opened_at=now, closed_at=now)
    run = new_run(replace(await planned(store), monitor=monitored), now, served=True)
    assert await windows.close(window._replace(traces=[*window.traces, "gone"]), run, {}) is None
    assert await windows.close(window, run, {})
    assert [(await each.waiting()).episodes for each in (windows, others)] == [10, 260]
