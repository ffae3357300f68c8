"""Waiting traces stay with the team that sent them, wherever their monitor is pointed."""

import time

import pytest

from calibrant.services.api.monitors.service import WATCHERS
from tests.support.api import serving
from tests.support.exports import ACCEPTED, export, stored, whole
from tests.support.otlp import Tracing
from tests.support.teams import teams
from tests.support.traces import conversation


async def send(api, team):
    tracing = Tracing()
    trace = conversation(tracing, "Why?", f"For {team} alone.")
    assert await export(api, tracing.take(), team) == ACCEPTED
    return trace


async def info(api):
    return await api.app[WATCHERS][0].info()


@pytest.mark.parametrize(
    "url", ["sqlite", pytest.param("postgres", marks=pytest.mark.soak)], indirect=True
)
async def test_a_monitor_that_goes_to_another_team_leaves_its_traces_behind(
    tmp_path, suite, url, monkeypatch
):
    now = [time.time()]
    sections = teams(monkeypatch, red={"suites": ["example"]}, blue={})

    def up(**monitor):
        live = {"quiet_s": 0.1, "window": {"minutes": 1e6}, **monitor}
        options = {"monitors": {"live": live}, "database_url": url, "clock": lambda: now[0]}
        return serving(tmp_path, suite, **sections, **options)

    async with up(suite="example") as red:
        await send(red, "red")
        now[0] += 1
        await whole(red, 1)
        await send(red, "red")
        assert (await export(red, b"no export", "red")).status == 400

    async with up(suite="theirs", team="blue") as blue:
        assert ((await info(blue)).waiting, (await info(blue)).dropped) == (0, {})
        # During a rollout, a replica with the earlier file goes on taking the first team's.
        async with up(suite="example") as red:
            await send(red, "red")
        own = await send(blue, "blue")
        now[0] += 1
        assert own in await whole(blue, 2)
        assert ((await info(blue)).waiting, (await info(blue)).dropped) == (1, {})
        assert len({row.trace for row in await stored(blue, "spans")}) == 2

    async with up(suite="another", team="red") as red:
        await whole(red, 4)
        assert (await info(red)).waiting == 3
        assert (await info(red)).dropped == {"requests": {"undecodable": 1}}
