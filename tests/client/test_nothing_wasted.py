"""`run --server` pays for no answer that the server refuses, and loses none that it has bought."""

import re
from base64 import b64encode
from decimal import Decimal

import pytest

from calibrant.client import BadInput, Client, OverBudget, Unavailable
from calibrant.services.engine.core import Observer, open_engine
from calibrant.services.engine.remote import Remote, evaluate_on_server, run_on_server
from calibrant.services.engine.runs import Invocation, evaluate
from calibrant.shared.pipeline.run_setup import Options
from calibrant.shared.settings import Settings
from calibrant.shared.suite.loading import load_suite
from tests.support.api import request, serving, tokens
from tests.support.cli import numbered_cases, write_suite
from tests.support.providers import completion
from tests.support.teams import teams

GATE = {"checks": {"contains": {"min_rate": 1}}, "lanes": {"release": {}}}
FREE = {"input": 0, "output": 0}
LIMITS = {"body_bytes": 4000, "answers_bytes": 100_000}


def suite_in(folder, cases=4, **sections):
    return write_suite(folder, numbered_cases(cases), gate=GATE, **sections)


@pytest.fixture
async def api(tmp_path, stub, monkeypatch):
    suite_in(tmp_path / "mine", targets={"mine": stub.target(price=FREE)})
    server = suite_in(tmp_path / "server")
    async with serving(tmp_path, server, tokens=tokens(monkeypatch), limits=LIMITS) as served:
        yield served


@pytest.fixture
def settings(tmp_path):
    return Settings(database_url=f"sqlite:///{tmp_path}/here.db")


@pytest.fixture
def run(api, settings, tmp_path):
    async def run(token="ci", baseline=None, resume=None, **options):
        suite, choices = load_suite(tmp_path / "mine"), (Options(**options), baseline, resume, None)
        async with api.client(token, patience_s=0) as client:
            remote = Remote(client, api.url, settings, Observer())
            return (await evaluate_on_server(remote, lambda: suite, *choices))[1]

    return run


def kept_by(raised):
    return re.search(r"without paying again.*--resume (\S+)`", str(raised.value))[1]


async def test_the_server_is_asked_before_the_first_call(api, run, stub, tmp_path, subtests):
    judge = {"dimensions": {"tone": {"description": "Is it kind?"}}, "chain": [stub.target()]}
    theirs = (await api.decide("other", suite="support-safety", limit=1)).run
    for sections, options, reason in [
        ({}, {"token": "reader"}, "the submit scope"),
        ({}, {"baseline": theirs}, "not a finished evaluation on example"),
        ({}, {"targets": ("mine", "nope")}, "has no target `nope`"),
        ({}, {"lane": "nope"}, "offers no lane `nope`"),
        ({}, {"failed": "nope"}, "no run with the id `nope`"),
        ({}, {"tags": ("nope",)}, "nope"),
        ({}, {"cases": ("c1",) * 1000}, "over the limit of 4,000 bytes"),
        ({}, {"budget_usd": Decimal("1e-50")}, "at most 40 decimals"),
        ({"judge": judge}, {"budget_usd": Decimal(1)}, "has no price"),
    ]:
        with subtests.test(reason):
            suite_in(tmp_path / "server", **sections)
            with pytest.raises(BadInput, match=reason):
                await run(**options)
            assert stub.requests == []


async def test_a_team_out_of_budget_hears_so_first(tmp_path, stub, settings, monkeypatch):
    paid = stub.target(price={"input": 1, "output": 1})
    server = suite_in(tmp_path / "server", targets={"hosted": paid})
    mine = suite_in(tmp_path / "mine", targets={"mine": stub.target(model="newer")})
    sections = teams(monkeypatch, search={"suites": ["example"], "monthly_budget_usd": 0})
    async with serving(tmp_path, server, **sections) as api, api.client("search") as client:
        remote, both = Remote(client, api.url, settings, Observer()), ("hosted", "mine")
        with pytest.raises(OverBudget):
            await run_on_server(remote, load_suite(mine), Options(targets=both), None, None)
    assert stub.requests == []


async def test_a_check_starts_nothing(api):
    body = request(answers={"mine": []}, repeats=2)
    status, said = await api.call("POST", "/v1/checks", body, "ci")
    assert said.pop("dry_run")["calls"][0]["most"] == 0
    assert (status, said) == (200, {"targets": ["mine"], "rows": 8})
    assert await api.node.store.runs.page(limit=1) == []


async def test_answers_that_are_each_larger_than_a_body_arrive_whole(api, run, stub):
    stub.script = [long := "é" * 5000 + " 42"]
    verdict = await run()
    async with api.client("ci") as client:
        assert [row.output async for row in client.rows(verdict.run)] == [long] * 4
    assert verdict.verdict == "pass"


async def test_a_part_is_its_senders_alone(api):
    _, stored = await api.call("POST", "/v1/answers", {"data": "eyJtaW5lIjogW119"}, "ci")
    for token, part, status in [("ci", stored["part"], 202), ("other", stored["part"], 404)]:
        assert (await api.submit(token, answers_in=part))[0] == status
    [started] = await api.node.store.runs.page(limit=2)
    assert (await api.submit("ci", answers_in=started.plan.snapshot))[0] == 404


async def test_a_caller_cannot_fill_the_store_with_parts(tmp_path):
    async with serving(tmp_path, suite_in(tmp_path / "s"), limits={"answers_bytes": 200}) as api:
        sent = [b64encode(b'{"mine%d": []}' % n).decode() for n in range(12)]
        parts = [(await api.call("POST", "/v1/answers", {"data": d}))[1]["part"] for d in sent]
        status, refusal = await api.submit(answers_in=parts[0])
        assert (status, "made room" in refusal["reason"]) == (404, True)
        assert (await api.submit(answers_in=parts[-1]))[0] == 202


async def test_answers_beyond_every_limit_are_kept(run, stub):
    stub.script = ["x" * 30_000]
    with pytest.raises(BadInput, match="`answers_bytes` of 100,000") as raised:
        await run()
    assert kept_by(raised)


async def test_answers_that_lose_a_race_are_sent_later_for_nothing(run, stub, settings, tmp_path):
    def change_the_servers_cases(_):
        (tmp_path / "server/cases.jsonl").write_text('{"id": "x", "input": "?", "expected": "1"}')
        return "42"

    stub.script = change_the_servers_cases
    with pytest.raises(BadInput, match="other cases") as raised:
        await run(subject="app@1")
    kept = kept_by(raised)
    suite_in(tmp_path / "server")

    with pytest.raises(BadInput, match="in their choice of cases, subject"):
        await run(resume=kept, subject="app@2", limit=2)
    async with open_engine(settings, Observer()) as engine:
        with pytest.raises(BadInput, match="only made answers"):  # Its own verdict has no gate.
            await evaluate(engine, Invocation(Options(), resume=kept))
    verdict = await run(resume=kept, subject="app@1")
    assert (verdict.verdict, verdict.gated, len(stub.requests)) == ("pass", True, 4)


async def test_a_request_whose_reply_was_lost_is_not_run_twice(api, run, stub, monkeypatch):
    submit = Client.submit

    async def lose_the_reply(*arguments, **options):
        await submit(*arguments, **options)
        raise Unavailable("Cannot reach the server.")

    with monkeypatch.context() as patch, pytest.raises(Unavailable) as raised:  # noqa: PT012
        patch.setattr(Client, "submit", lose_the_reply)
        await run()
    verdict = await run(resume=kept_by(raised))
    assert [each.id for each in await api.node.store.runs.page(limit=5)] == [verdict.run]
    assert len(stub.requests) == 4


async def test_answers_outlast_the_server_and_keep_their_lane(api, run, stub, monkeypatch):
    stub.script = ["42"]
    earlier = (await run()).run

    async def away(*_, **__):
        raise Unavailable("Cannot reach the server.")

    with monkeypatch.context() as patch, pytest.raises(Unavailable) as raised:  # noqa: PT012
        patch.setattr(Client, "submit", away)
        await run(lane="release", baseline=earlier)
    plan = (await api.node.store.runs.get((await run(resume=kept_by(raised))).run)).plan
    assert (plan.lane, plan.baseline_place, len(stub.requests)) == ("release", earlier, 8)


async def test_a_broken_target_is_told_before_the_first_call(tmp_path, stub, settings, monkeypatch):
    mine = suite_in(tmp_path / "mine", targets={"mine": stub.target()})
    sections = teams(monkeypatch, search={"suites": ["example"], "targets": ["old"]})
    sections["targets"] = {"old": {"kind": "recorded", "path": "gone.jsonl"}}
    server = suite_in(tmp_path / "server")
    async with serving(tmp_path, server, **sections) as api, api.client("search") as client:
        remote, both = Remote(client, api.url, settings, Observer()), ("old", "mine")
        with pytest.raises(BadInput, match=r"(?s)cannot run `old`.*gone\.jsonl"):
            await run_on_server(remote, load_suite(mine), Options(targets=both), None, None)
    assert stub.requests == []


@pytest.mark.parametrize("unknown_cost", [False, True])
async def test_answers_that_a_budget_cut_short_here_never_pass(run, stub, tmp_path, unknown_cost):
    """A higher budget on the server cannot buy the answers that are missing."""
    last = completion("42") | {"usage": None} if unknown_cost else "42"
    stub.script = lambda asked: {"q2": last, "q3": "wrong"}.get(asked.prompt, "42")
    mine = {"mine": stub.target(price={"input": 0, "output": 2000}, concurrency=1)}
    for folder, sections in {"mine": {"targets": mine}, "server": {}}.items():
        gate = GATE | {"min_coverage": 0.5}
        write_suite(tmp_path / folder, numbered_cases(4), gate=gate, **sections)
    first = await run(budget_usd=Decimal("0.03"))
    again = await run(resume=first.run, budget_usd=Decimal(1))
    assert (first.verdict, again.verdict, len(stub.requests)) == ("inconclusive", "inconclusive", 3)


@pytest.mark.parametrize(("depth", "erred"), [(43, []), (44, ["c2"])])
async def test_an_answer_too_deep_to_send_is_lost_alone(api, run, tmp_path, depth, erred):
    agent = f"""
def answer(call):
    state = 1
    for _ in range({depth} if "q2" in str(call) else 0):
        state = [state]
    return {{"output": "42", "state": state}}
"""
    name = f"deep{depth}"
    (tmp_path / "mine" / f"{name}.py").write_text(agent)
    suite_in(
        tmp_path / "mine", targets={"mine": {"kind": "python", "function": f"{name}.py:answer"}}
    )
    verdict = await run()
    async with api.client("ci") as client:
        rows = [row async for row in client.rows(verdict.run)]
    assert [row.case for row in rows if "nested deeper" in (row.error or "")] == erred
    assert (len(rows), verdict.verdict) == (4, "inconclusive" if erred else "pass")
