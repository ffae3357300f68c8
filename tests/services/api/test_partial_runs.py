"""Requests that choose cases, over HTTP and AMQP and from `run --server`."""

import pytest

from calibrant.services.engine.core import Observer
from calibrant.services.engine.remote import Remote, run_on_server
from calibrant.shared.pipeline.run_setup import Options
from calibrant.shared.settings import Settings
from calibrant.shared.suite.loading import load_suite
from tests.support.api import answers, request, serving
from tests.support.cli import numbered_cases, write_suite
from tests.support.judging import reply
from tests.support.providers import StubServer

CASES = [case | {"tags": [f"t{n % 2}"]} for n, case in enumerate(numbered_cases(8))]
GATE = {"checks": {"contains": {"min_rate": 0}}}


def wrong_on(*numbers):
    return [line | {"output": "no"} if n in numbers else line for n, line in enumerate(answers(8))]


@pytest.fixture
async def api(tmp_path, stub):
    suite = write_suite(tmp_path / "server", CASES, targets={"hosted": stub.target()}, gate=GATE)
    async with serving(tmp_path, suite) as served:
        yield served


async def cases_of(api, run):
    async with api.client() as client:
        return list(dict.fromkeys([row.case async for row in client.rows(run)]))


async def test_failed_counts_the_targets_that_are_run_again(api):
    first = await api.decide(answers={"a": wrong_on(1), "b": wrong_on(2)[:-1]})
    for name, cases in {"a": ["c1"], "b": ["c2", "c7"], "new": ["c1", "c2", "c7"]}.items():
        verdict = await api.decide(answers={name: answers(8)}, failed=first.run)
        assert verdict.verdict == "inconclusive"
        assert await cases_of(api, verdict.run) == cases


async def test_a_low_score_from_the_judge_is_a_failure(tmp_path, stub):
    stub.script = lambda asked: reply(tone=1 if "q3" in asked.prompt else 5)
    judge = {"chain": [stub.target()], "dimensions": {"tone": {"description": "Polite?"}}}
    async with serving(tmp_path, write_suite(tmp_path / "server", CASES, judge=judge)) as api:
        first = await api.decide(answers={"a": answers(8)})
        again = await api.decide(answers={"a": answers(8)}, failed=first.run)
        assert await cases_of(api, again.run) == ["c3"]


async def test_a_bad_choice_is_refused_alike_on_both_transports(api, stub):
    refused = {
        "no case has the id `c9`": {"cases": ["c1", "c9"]},
        "no case has the tag `t2`": {"tags": ["t2"]},
        "no case is left": {"cases": ["c1"], "tags": ["t0"]},
        "a seed only chooses a sample": {"seed": 1},
        "no run with the id `latest`": {"failed": "latest"},
    }
    for message, fields in refused.items():
        status, body = await api.submit(**fields)
        assert status in (400, 404)
        assert message in body["reason"]
        assert message in (await api.publish(request(**fields)))["reason"]
    assert stub.requests == []


async def test_a_run_that_is_unfinished_or_of_another_suite_has_no_failures_to_give(tmp_path):
    suites = [write_suite(tmp_path / name, CASES, name=name) for name in ("example", "other")]
    async with serving(tmp_path, *suites, workers=()) as api:
        _, run = await api.submit(answers={"a": wrong_on(1)})
        for suite, message in {"example": "has not finished", "other": "not an evaluation"}.items():
            _, body = await api.submit(suite=suite, answers={"a": answers(8)}, failed=run["run"])
            assert message in body["reason"]


async def test_own_targets_and_the_servers_answer_the_same_cases(api, stub, tmp_path):
    first = await api.decide(answers={"old": wrong_on(0, 1, 3, 5, 7)})
    options = Options(failed=first.run, tags=("t1",), sample=2, seed=4)
    settings = Settings(database_url=f"sqlite:///{tmp_path}/here.db")
    with StubServer() as own:
        targets = {"hosted": stub.target(), "mine": own.target()}
        local = load_suite(write_suite(tmp_path / "local", CASES, targets=targets, gate=GATE))
        async with api.client() as client:
            remote = Remote(client, api.url, settings, Observer())
            card, verdict = await run_on_server(remote, local, options, None, None)

    asked = sorted(asked.prompt for asked in own.requests)
    assert asked == sorted(asked.prompt for asked in stub.requests)
    assert set(asked) < {"q1", "q3", "q5", "q7"}
    assert [target.overall.passed for target in card.targets.values()] == [2, 2]
    assert (card.selection.failed, verdict.verdict) == (first.run, "inconclusive")
