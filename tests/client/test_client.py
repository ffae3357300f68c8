import asyncio
import re
from pathlib import Path

import msgspec
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

import calibrant.client
from calibrant.client import (
    BadInput,
    CalibrantError,
    Client,
    Conflict,
    Forbidden,
    NotFound,
    RecordedLine,
    RunRequest,
    SuiteUpload,
    Unavailable,
)
from tests.support.api import Relay, serving, tokens
from tests.support.cli import numbered_cases, write_suite
from tests.support.servers import eventually, free_port


@pytest.fixture
async def api(tmp_path, stub, monkeypatch):
    suite = write_suite(tmp_path / "suite", numbered_cases(3), targets={"t": stub.target()})
    async with serving(tmp_path, suite, tokens=tokens(monkeypatch)) as served:
        yield served


async def test_a_suite_is_uploaded_and_answers_to_it_are_graded(api, tmp_path):
    suite = {"cases": numbered_cases(1), "checks": [{"kind": "contains"}]}
    long = "42 " + "é\n" * 500_000
    request = RunRequest(
        request_id="r", suite="mine", answers={"agent": (RecordedLine(case="c0", output=long),)}
    )
    async with api.client("root") as client:
        about = await client.upload("mine", msgspec.convert(suite, SuiteUpload))
        assert (about, (await client.suites())["mine"]) == (await client.suite("mine"), "uploaded")
        run = (await client.submit(request)).run
        assert (await client.wait(run)).verdict == "pass"
        assert (await client.scorecard(run)).targets["agent"].checks["contains"].passed == 1
        assert [row.output async for row in client.rows(run)] == [long]
        assert [status async for status in client.runs("mine")] == [await client.cancel(run)]
        await client.download(run, "junit.xml", tmp_path / "junit.xml")
    assert "<testsuite" in (tmp_path / "junit.xml").read_text()


async def test_an_answer_with_half_a_character_is_graded(api):
    answers = {"agent": tuple(RecordedLine(case=f"c{n}", output="42 \ud83d") for n in range(3))}
    request = RunRequest(request_id="r", suite="example", answers=answers)
    async with api.client("root") as client:
        run = (await client.submit(request)).run
        assert (await client.wait(run)).verdict == "pass"
        assert {row.output async for row in client.rows(run)} == {"42 �"}


async def test_each_refusal_raises_its_own_error_with_the_reason(api):
    async with api.client("ci") as client, api.client("wrong") as stranger:
        await client.submit(RunRequest(request_id="r", suite="example"))
        for error, reason, call in [
            (Conflict, "different", client.submit(RunRequest(request_id="r", suite="other"))),
            (
                BadInput,
                "lane",
                client.submit(RunRequest(request_id="s", suite="example", lane="x")),
            ),
            (NotFound, "`a/b\\?c`", client.status("a/b?c")),
            (Forbidden, "read scope", anext(client.runs())),
            (Forbidden, "valid token", stranger.suites()),
        ]:
            with pytest.raises(error, match=reason):
                await call


async def test_waiting_outlasts_a_dropped_connection_but_not_a_lasting_outage(api, stub):
    answering = []

    async def when_told(_):
        await eventually(lambda: answering)
        return "42"

    stub.script = when_told
    async with Relay(api.url) as relay, Client(relay.url, "secret-ci", patience_s=1) as client:
        run, seen = await client.submit(RunRequest(request_id="r", suite="example")), []
        waiting = asyncio.create_task(client.wait(run.run, seen.append))
        await eventually(lambda: seen)
        relay.cut()
        answering.append(True)
        assert (await waiting).verdict == "pass"
        assert (seen[0].done, seen[-1].done) == (0, 3)

        relay.open = False
        relay.cut()
        with pytest.raises(Unavailable, match="Cannot reach"):
            await client.status(run.run)


async def test_a_wrong_url_is_told_at_once(stub):
    with pytest.raises(BadInput, match="must look like"):
        Client("127.0.0.1:8700")
    for url, reason in [(f"http://127.0.0.1:{free_port()}", "Cannot reach"), (stub.url, "not as")]:
        async with Client(url, patience_s=3600) as client:
            with pytest.raises(CalibrantError, match=reason):
                await client.suites()


async def test_waiting_gives_up_on_a_page_that_is_no_progress():
    async def sign_in(_):
        return web.Response(text="<h1>Sign in</h1>\n")

    app = web.Application()
    app.router.add_get("/{path:.*}", sign_in)
    async with TestServer(app) as proxy, Client(str(proxy.make_url("")), patience_s=0.1) as client:
        with pytest.raises(Unavailable, match="stopped reporting"):
            await asyncio.wait_for(client.wait("run"), 10)


def test_the_manual_names_everything_public():
    manual = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
    methods = [name for name in vars(Client) if not name.startswith("_")]
    assert {*calibrant.client.__all__, *methods} <= set(re.findall(r"`(\w+)[`(]", manual))
