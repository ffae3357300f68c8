"""Whether a call's measured latency depends on what else Calibrant has to do."""

import asyncio
import json
import uuid
from contextlib import contextmanager

from calibrant.client import Client, RunRequest
from tests.bench.timing import stub
from tests.support.cli import Cli, write_lines, write_suite
from tests.support.deployment import Deployment, Service
from tests.support.servers import Namespace, fresh_database

CONCEPTS = {"kmp": ["Kotlin Multiplatform", "KMP"], "remote": ["remote", "remotely"]}
CHEAP = [{"kind": "contains"}]
COSTLY = [{"kind": "claims", "concepts": CONCEPTS}, {"kind": "no_unsourced_figures"}]


def suite(folder, target, checks=CHEAP, rows=400):
    claims = {"kmp": True, "remote": False} if checks is COSTLY else {}
    cases = (
        {"id": f"c{n}", "input": f"q{n}", "expected": f"Route q{n}", "claims": claims}
        for n in range(rows)
    )
    return write_suite(folder, cases, name=folder.name, checks=checks, targets={"stub": target})


def model(url):
    return {"kind": "openai", "base_url": url, "model": "stub", "concurrency": 32}


@contextmanager
def one_process(folder, *suites):
    (folder / "operator.yaml").write_text(json.dumps({"suites": [*map(str, suites)]}))
    service = Service("all", Cli(folder, CALIBRANT_CONFIG="operator.yaml"))
    try:
        yield service.wait_started().url
    finally:
        service.kill()


@contextmanager
def six_services(folder, *suites):
    with (
        fresh_database() as database,
        Namespace() as namespace,
        Deployment(folder, database, namespace) as deployment,
    ):
        deployment.configure(*suites)
        yield deployment.start()[0].url


async def decided(client, name):
    status = await client.submit(RunRequest(request_id=uuid.uuid4().hex, suite=name))
    await client.wait(status.run)
    return status.run


async def p95_of(client, name):
    card = await client.scorecard(await decided(client, name))
    return card.targets["stub"].latency.p95_ms


def embedded_p95(folder):
    cli = Cli(folder)
    cli("run", "--out", "out", expect=0)
    return cli.scorecard()["targets"]["stub"]["latency"]["p95_ms"]


def compare(name, usual, other, what):
    print(f"{name:32}p95 {usual:,} ms, and {other:,} ms {what}: {other / usual:.2f}", flush=True)


def grading(folder):
    """A 200 ms model with 15 KB answers, under a cheap check and under two costly ones."""

    async def served(url):
        async with Client(url) as client:
            return [await p95_of(client, name) for name in ("cheap", "costly")]

    with stub(0.2, length=15_000) as url:
        suites = suite(folder / "cheap", model(url)), suite(folder / "costly", model(url), COSTLY)
        compare("embedded", *map(embedded_p95, suites), "under costly checks")
        for name, host in {"serve all": one_process, "six services": six_services}.items():
            with host(folder, *suites) as api:
                compare(name, *asyncio.run(served(api)), "under costly checks")


def neighbours(folder):
    """The same model while its process takes in, scores and reports on a run of 20,000 rows."""

    async def large_run(client):
        run = await decided(client, "large")
        for name in ("report.html", "junit.xml", "rows.csv"):
            await client.download(run, name, folder / name)

    async def served(url):
        async with Client(url) as client:
            alone, beside = await p95_of(client, "small"), []
            large = asyncio.create_task(large_run(client))
            while not large.done():
                beside.append(await p95_of(client, "small"))
            await large
            return alone, max(beside)

    large = suite(folder / "large", {"kind": "recorded", "path": "answers.jsonl"}, rows=20_000)
    answers = ({"case": f"c{n}", "output": f"Route q{n}. " * 50} for n in range(20_000))
    write_lines(large / "answers.jsonl", answers)
    with (
        stub(0.2) as url,
        one_process(folder, suite(folder / "small", model(url)), large) as api,
    ):
        compare("serve all", *asyncio.run(served(api)), "at worst beside it")
