"""Named baselines and changed checks over the API, and from `run --server`."""

import asyncio

import msgspec
import pytest

from calibrant.client import BadInput, Forbidden, NotFound
from calibrant.shared.scorecard.baseline_folder import read_baseline
from tests.support.api import answers, request, serving, tokens
from tests.support.cli import numbered_cases, write_suite
from tests.support.gated import CONTAINS, RELEASE, Project
from tests.support.servers import eventually

EQUALS = {"name": "answer", "kind": "equals"}
WORSE = {"agent": answers(4, "no")}


@pytest.fixture
def suite(tmp_path):
    def write(check=CONTAINS):
        return write_suite(tmp_path / "server", numbered_cases(4), checks=[check], gate=RELEASE)

    return write


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request):
    return request.getfixturevalue("postgres") if request.param == "postgresql" else None


@pytest.fixture
async def api(tmp_path, suite, monkeypatch, url):
    monkeypatch.setenv("TOKEN_releaser", "secret-releaser")
    releaser = {"name": "releaser", "token_env": "TOKEN_releaser", "scopes": ["publish", "read"]}
    known = [*tokens(monkeypatch), releaser]
    async with serving(tmp_path, suite(), database_url=url, tokens=known) as served:
        yield served


async def release(api, output="42"):
    run = (await api.decide("ci", answers={"agent": answers(4, output)})).run
    async with api.client("releaser") as client:
        return await client.set_baseline("example", "main", run)


async def test_no_request_gets_round_a_lanes_baseline(api):
    bad = (await api.decide("ci", answers=WORSE)).run
    outcomes = {"checks": {"answer": {"cases": [0, 1, 2, 3], "values": [0] * 4}}}
    forged = {
        "name": "main",
        "cases": [[f"c{n}"] for n in range(4)],
        "targets": {"agent": outcomes},
        "origin": {"named": "main"},
    }

    async def decisions():
        asked = (
            api.decide("ci", answers=WORSE, lane="release", baseline=b) for b in (None, bad, forged)
        )
        return {verdict.verdict for verdict in await asyncio.gather(*asked)}

    assert await decisions() == {"inconclusive"}
    await release(api)
    assert await decisions() == {"blocked"}
    assert (await api.decide("ci", answers=WORSE, baseline="main")).verdict == "blocked"
    assert (await api.submit("ci", answers=WORSE, baseline="mian"))[0] == 404


async def test_only_a_publisher_names_a_baseline_and_only_a_whole_run_of_that_suite(api):
    first, second = await release(api), await release(api)
    limited = (await api.decide("ci", answers={"agent": answers(4)}, limit=2)).run
    async with api.client("ci") as ci, api.client("releaser") as releaser:
        with pytest.raises(Forbidden, match="publish"):
            await ci.set_baseline("example", "main", first.run)
        with pytest.raises(BadInput, match="partial"):
            await releaser.set_baseline("example", "main", limited)
        with pytest.raises(BadInput, match="is of the suite example"):
            await releaser.set_baseline("support-safety", "main", first.run)
        with pytest.raises(NotFound):
            await ci.baseline("example", "other")
        assert await ci.baseline("example", "main") == second
        history = [(entry.run, entry.current) for entry in await ci.baselines("example")]
        assert history == [(second.run, True), (first.run, False)]
        assert (await ci.suite("example")).lanes["release"].baseline == "main"
    assert second.set_by == "token:releaser"


async def test_the_server_regrades_its_baseline_and_says_so_in_the_event(api, suite):
    await release(api, "It is 42.")
    suite(EQUALS)
    accepted = await api.publish(
        request(answers={"agent": answers(4, "It is 42.")}, lane="release")
    )
    async with api.client("reader") as client:
        verdict = await client.wait(accepted["run"])
    assert (verdict.verdict, [note.code for note in verdict.notes]) == ("pass", ["checks_changed"])

    def event():
        return [e for e in api.node.bus.events if e.get("notes") and e["run"] == verdict.run]

    await eventually(event)
    assert event()[0]["notes"][0]["code"] == "checks_changed"


async def test_the_command_brings_its_faults_and_regrades_its_folder(api, cli, suite):
    cli.env["CALIBRANT_TOKEN"] = "secret-root"
    server = ("--server", api.url)
    project = Project(cli, RELEASE, count=4)
    project.behave("It is 42.", range(4))
    await asyncio.to_thread(cli, "run", *server, "--out", "base", expect=0)
    first = cli.scorecard("base")["run"]
    await asyncio.to_thread(cli, "baseline", "set", "main", first, *server, expect=0)
    listed = await asyncio.to_thread(cli, "baseline", "list", "--suite", "example", *server)
    assert first in listed.out

    suite(EQUALS)
    outcomes = msgspec.to_builtins(read_baseline(cli.folder / "base"))
    alone = await api.decide("ci", answers={"agent": answers(4)}, baseline=outcomes)
    assert (alone.verdict, alone.notes[0].code) == ("inconclusive", "checks_changed")
    project.edit(checks=[EQUALS])
    for name in ("base", "main"):
        verdict = await asyncio.to_thread(
            project.verdict, "run", *server, "--baseline", name, expect=0
        )
        assert verdict["notes"][0]["code"] == "checks_changed"

    project.behave("crash", [0])
    card = await asyncio.to_thread(project.scorecard, "run", *server, expect=3)
    assert card["targets"]["agent"]["faults"]["crashes"] == 1
