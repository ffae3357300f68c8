"""What the ledger counts, who sees it, and what a team's budget refuses and stops."""

import asyncio
from contextlib import asynccontextmanager
from decimal import Decimal

import pytest

from calibrant.client import OverBudget, RunRequest
from calibrant.services.api.gauges import measure_spend
from calibrant.shared.errors import BadInput
from calibrant.shared.spend import TEAM_OVER_BUDGET, UNKNOWN_TEAM_COST
from tests.support.api import answers, request, serving
from tests.support.cli import numbered_cases, write_suite
from tests.support.providers import completion
from tests.support.servers import eventually
from tests.support.teams import teams

PRICE = {"input": 1000, "output": 0}
"""A cent for each of the stub's answers."""
CENT = Decimal("0.01")
LENIENT = {"min_coverage": 0.1, "checks": {"contains": {"min_rate": 0.1}}}


@pytest.fixture
def served(tmp_path, monkeypatch, stub):
    @asynccontextmanager
    async def start(budget, cases=4, **sections):
        targets = {
            "paid": stub.target(price=PRICE, concurrency=2),
            "slow": stub.target(price=PRICE, concurrency=1, model="slow"),
            "free": stub.target(price={"input": 0, "output": 0}),
            "unpriced": stub.target(model="unpriced"),
        }
        suite = write_suite(tmp_path / "suite", numbered_cases(cases), targets=targets, **sections)
        red = {"suites": ["example"]} | ({} if budget is None else {"monthly_budget_usd": budget})
        given = teams(monkeypatch, red=red, blue={"suites": ["example"]})
        async with serving(tmp_path, suite, **given) as api:
            yield api

    return start


async def spend(api, token="root"):
    status, body = await api.call("GET", "/v1/spend", None, token)
    assert status == 200, body
    return body


async def test_a_team_sees_its_own_spend_and_the_gauges_agree(served):
    async with served(5) as api:
        await api.decide("red", targets=["paid"], answers={"mine": answers(4, cost_usd="9")})
        await api.decide("blue", targets=["paid", "unpriced"])
        everyone, own = await spend(api), await spend(api, "red-admin")
        await measure_spend(api.node)
        page = (await api.call("GET", "/spend", None, "red"))[1]
        async with api.client("blue") as client:
            blue = (await client.spend()).teams["blue"]
            assert (await client.spend("2020-01")).teams["blue"].calls == 0
    amount = {"usd": "0.04", "calls": 4, "unpriced_calls": 0}
    red = amount | {
        "budget_usd": "5",
        "suites": {"example": amount},
        "models": {"stub-model": amount},
        "lines": [amount | {"suite": "example", "model": "stub-model", "role": "target"}],
    }
    assert own["teams"] == {"red": red}
    assert list(everyone["teams"]) == ["blue", "red"]
    assert (blue.usd, blue.budget_usd, blue.calls, blue.unpriced_calls) == (4 * CENT, None, 8, 4)
    shown = page.partition("<main")[2].partition("</main>")[0]
    assert "$0.0400 of $5.00" in shown
    assert "blue" not in shown
    labels = {"team": "blue", "suite": "blue/example", "role": "target"}
    assert api.metric("month_spend_usd", model="stub-model", **labels) == 0.04
    assert api.metric("month_spend_usd", model="unpriced", **labels) is None
    assert api.metric("month_unpriced_calls", team="blue") == 4
    assert [api.metric("month_budget_usd", team=team) for team in ("red", "blue")] == [5, None]
    assert [api.metric("ledger_usd", team=team) for team in ("red", "")] == [0.04, 0]


async def test_a_team_out_of_budget_is_refused_what_costs_money(served, stub):
    async with served("0.04") as api:
        first = await api.decide("red", targets=["paid"], request_id="first")
        assert first.verdict == "pass"
        async with api.client("red") as client:
            with pytest.raises(OverBudget, match=r"red has spent 0\.04 of its 0\.04 USD"):
                await client.submit(RunRequest(**request(targets=("paid",))))
        assert (await api.submit("root", suite="red/example", targets=["paid"]))[0] == 402
        event = await api.publish(request(targets=["paid"]), user="red")
        assert (event["type"], event["team"]) == ("run.rejected", "red")
        status, again = await api.submit("red", targets=["paid"], request_id="first")
        assert (status, again["run"]) == (200, first.run)
        assert len(stub.requests) == 4
        for team, asked in [
            ("red", {"answers": {"mine": answers(4)}}),
            ("red", {"targets": ["free"]}),
            ("blue", {"targets": ["paid"]}),
        ]:
            assert (await api.decide(team, **asked)).verdict == "pass"
    async with served(1) as api:
        assert (await api.decide("red", targets=["paid"])).verdict == "pass"
        assert (await spend(api))["teams"]["red"]["usd"] == "0.08"


async def test_a_budget_needs_costs_that_are_known(served, stub):
    stub.script = [completion() | {"usage": None}]
    async with served(5, cases=20) as api:
        status, refused = await api.submit("red", targets=["unpriced"])
        assert status == 400
        assert "targets.unpriced: has no price, so the team's monthly" in refused["reason"]
        assert (await api.decide("red", targets=["paid"])).verdict == "inconclusive"
        assert (await spend(api))["teams"]["red"]["unpriced_calls"] == len(stub.requests) <= 2
        assert (await api.decide("red", targets=["free"])).verdict == "pass"


async def test_a_run_stopped_for_an_unknown_cost_cannot_pass(served, stub):
    stub.script = [*["42"] * 8, completion() | {"usage": None}]
    async with served(5, cases=20, gate=LENIENT) as api:
        verdict = await api.decide("red", targets=["slow"])
    assert (verdict.verdict, len(stub.requests)) == ("inconclusive", 9)
    assert [reason.detail for reason in verdict.reasons] == [
        f"slow was stopped: {UNKNOWN_TEAM_COST}.",
        "slow: 9 of 20 scored (11 cancelled), and all must be.",
    ]


async def test_a_stopped_run_cannot_pass_and_is_resumed_under_a_larger_budget(served, stub):
    async with served("0.3", cases=40, gate=LENIENT) as api:
        verdict, store = await api.decide("red", targets=["paid"]), api.node.store
        assert 30 <= len(stub.requests) <= 31
        assert verdict.verdict == "inconclusive"
        spent, uncovered = (reason.detail for reason in verdict.reasons)
        assert (spent, uncovered.endswith("and all must be.")) == (TEAM_OVER_BUDGET, True)
        run = await store.runs.get(verdict.run)
        assert run.stopped == TEAM_OVER_BUDGET
        await store.ledger.set_budgets({"red": Decimal(1)})
        await store.runs.resume(run, run.plan, served=True)
        async with api.client("red") as client:
            assert (await client.wait(run.id)).verdict == "pass"
        assert ((await spend(api))["teams"]["red"]["usd"], len(stub.requests)) == ("0.4", 40)


async def test_runs_that_share_a_target_overshoot_by_its_calls_in_flight_in_all(served, stub):
    async with served("0.2", cases=30) as api:
        sent = await asyncio.gather(*(api.submit("red", targets=["paid"]) for _ in range(8)))
        async with api.client("red") as client:
            verdicts = [await client.wait(run["run"]) for status, run in sent if status == 202]
        assert len(verdicts) > 1
        assert {each.verdict for each in verdicts} == {"inconclusive"}
        assert 20 <= len(stub.requests) <= 21


async def test_a_budget_that_is_lowered_stops_a_run_of_unknown_cost_too(served, stub):
    """Such a run makes no charge that could tell it."""

    async def script(_):
        await asyncio.sleep(0.05)
        return completion() | {"usage": None}

    stub.script = script
    async with served(None, cases=1000) as api, api.client("red") as client:
        _, run = await api.submit("red", targets=["slow"])
        await eventually(lambda: stub.requests)
        await api.node.store.ledger.set_budgets({"red": Decimal(0)})
        assert (await client.wait(run["run"])).verdict == "inconclusive"
        assert len(stub.requests) < 100


@pytest.mark.parametrize("budget", [-1, "NaN", "Infinity", "1e-999999999", 10**7])
async def test_a_budget_that_is_no_amount_is_named(served, budget):
    with pytest.raises(BadInput, match=r"teams\.red\.monthly_budget_usd"):
        async with served(budget):
            pass
