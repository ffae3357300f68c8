"""Brought answers, and the server's own, pass only on their own trials and their own past."""

import asyncio

import pytest

from tests.support.api import answers, serving
from tests.support.cli import numbered_cases, write_suite
from tests.support.gated import CONTAINS, NO_NEW_FAILURES, RELEASE, Project, codes


@pytest.fixture
def served(tmp_path):
    def serve(gate, **sections):
        folder = tmp_path / "server"
        suite = write_suite(folder, numbered_cases(10), checks=[CONTAINS], gate=gate, **sections)
        return serving(tmp_path, suite)

    return serve


def said(verdict):
    return verdict.verdict, {each.code for each in (*verdict.reasons, *verdict.notes)}


async def test_a_brought_answer_is_one_trial_and_none_is_dropped_in_silence(served):
    gate = {"checks": {"answer": {"min_reliability": {"k": 2, "rate": 1}}}}
    async with served(gate, repeats=2) as api:
        once = await api.decide(answers={"agent": answers(10)})
        thrice = [line for n in range(3) for line in answers(10, repeat=n)]
        assert said(once) == ("inconclusive", {"insufficient_evidence", "copied_answers"})
        assert said(await api.decide(answers={"agent": thrice})) == ("pass", {"unused_answers"})


async def test_brought_errors_timeouts_and_omissions_do_not_pass(served):
    gate = NO_NEW_FAILURES | {"min_coverage": 0.9, "max_p95_latency_ms": 500}
    async with served(gate) as api:
        good = answers(10, latency_ms=60)
        baseline = (await api.decide(answers={"agent": good})).run
        firsts = [{"error": "boom", "status": "ok"}, {"faults": {"timeouts": 1}}]
        for lines in (good[1:], *([good[0] | first, *good[1:]] for first in firsts)):
            verdict = await api.decide(answers={"agent": lines}, baseline=baseline)
            assert [reason.code for reason in verdict.reasons] == ["coverage"]


async def test_brought_answers_may_take_a_new_name_but_not_another_targets_baseline(served):
    agent = {"kind": "command", "argv": ["echo", "42"]}
    async with served(RELEASE, targets={"agent": agent, "weak": agent}) as api:
        weak = (await api.decide(targets=["weak"])).run
        async with api.client() as client:
            await client.set_baseline("example", "main", weak)
        new = await api.decide(answers={"candidate": answers(10)}, lane="release")
        assert said(new) == ("pass", {"other_target"})
        for asked in ({"targets": ["agent"]}, {"answers": {"agent": answers(10)}}):
            verdict = await api.decide(lane="release", **asked)
            assert said(verdict) == ("inconclusive", {"insufficient_evidence", "other_target"})


async def test_neither_the_servers_cache_nor_the_commands_answers_for_a_compared_agent(
    served, cli, tmp_path
):
    targets = {"agent": {"kind": "command", "argv": ["cat", "says"]}}
    serve = served(NO_NEW_FAILURES, targets=targets, cache=True)
    (tmp_path / "server/says").write_text("42")
    async with serve as api:
        baseline = (await api.decide()).run
        (tmp_path / "server/says").write_text("no")
        assert (await api.decide(baseline=baseline)).verdict == "blocked"

        project, command = Project(cli, count=10, cache=True), ("run", "--server", api.url)
        await asyncio.to_thread(project.verdict, *command, expect=0)
        project.behave("no", range(10))
        replayed = await asyncio.to_thread(project.verdict, *command, expect=0)
        assert codes(replayed, "notes") == {"cached_answers"}
        await asyncio.to_thread(project.verdict, *command, "--baseline", baseline, expect=1)
