"""`prices: list` through whole runs, from Python, the command and the API."""

import json
import subprocess
import sys
from decimal import Decimal
from importlib.metadata import version

import pytest

import calibrant
from calibrant.client import BadInput
from tests.support.api import serving
from tests.support.cli import numbered_cases, write_lines, write_suite
from tests.support.judging import reply
from tests.support.prices import list_cost, price_as_hosted, upgrade
from tests.support.providers import completion, embeddings, error

SOURCE = f"genai-prices {version('genai-prices')}"
CALL = {"input_tokens": 10, "output_tokens": 5}
CLOSE = {"kind": "similarity", "metric": "embedding", "min_score": 0}
TONE = {"dimensions": {"tone": {"description": "Kind?"}}, "allow_same_family": True}


@pytest.fixture
def hosted(stub, monkeypatch):
    def script(request):
        if request.path.endswith("embeddings"):
            return embeddings(request)
        return reply(tone=5) if request.body["model"] == "gpt-4.1" else "it is 42"

    stub.script = script
    price_as_hosted(monkeypatch, stub)
    return stub


def suite(hosted, **keys):
    usual = {
        "name": "example",
        "cases": numbered_cases(1, expected="is 42"),
        "checks": [{"kind": "contains"}],
        "targets": {"m": hosted.target(model="gpt-4o-mini")},
        "prices": "list",
    }
    return calibrant.Suite(**usual | keys)


def test_variants_judges_and_embeddings_are_priced_and_the_reports_say_by_what(hosted, tmp_path):
    result = calibrant.evaluate(
        suite(
            hosted,
            variants={"plain": {}, "rushed": {"params": {"service_tier": "priority"}}},
            checks=[CLOSE],
            embeddings=hosted.target(model="text-embedding-3-small"),
            judge=TONE | {"chain": [hosted.target(model="gpt-4.1")]},
        )
    )
    plain, rushed = result.scorecard.targets.values()
    assert (plain.cost.usd, rushed.cost.usd) == (list_cost("gpt-4o-mini", **CALL), None)
    assert plain.judge_cost.usd == list_cost("gpt-4.1", **CALL)
    assert plain.embedding_cost.usd == list_cost("text-embedding-3-small", input_tokens=20)
    assert SOURCE in plain.price.source
    assert plain.price.checked
    result.write("out")
    reports = [*(tmp_path / "out").glob("*.md"), *(tmp_path / "out").glob("*.html")]
    assert len(reports) >= 2
    for report in reports:
        text = report.read_text().replace("\\", "")
        assert text.count(f"list price from {SOURCE}") == 3, report
        assert f"(installed {plain.price.checked})" in text
        assert "m.rushed: no list price" in text


def test_budgets_and_ceilings_are_kept_at_list_prices(hosted):
    one = list_cost("gpt-4o-mini", **CALL)
    targets = {"m": hosted.target(model="gpt-4o-mini", concurrency=1)}
    keys = {"cases": numbered_cases(20), "targets": targets}
    result = calibrant.evaluate(suite(hosted, **keys, budget_usd=one * 2))
    assert 2 <= len(hosted.requests) < 20
    assert result.scorecard.targets["m"].statuses["cancelled"]
    verdicts = [
        calibrant.evaluate(suite(hosted, gate={"max_cost_usd": most})).verdict.verdict
        for most in (one, one / 2)
    ]
    assert verdicts == ["pass", "blocked"]
    with pytest.raises(BadInput, match=r"has no `gpt-99` at OpenAI.*budget cannot be kept"):
        calibrant.evaluate(
            suite(hosted, targets={"m": hosted.target(model="gpt-99")}, budget_usd=1)
        )


def test_the_cache_outlasts_turning_it_on_and_an_upgrade(hosted, monkeypatch):
    def cost(**keys):
        return calibrant.evaluate(suite(hosted, cache=True, **keys)).rows()[0].cost_usd

    assert [cost(prices=None), cost()] == [None, list_cost("gpt-4o-mini", **CALL)]
    upgrade(monkeypatch)
    assert (cost(), len(hosted.requests)) == (15, 1)


def test_a_call_in_another_class_of_service_has_no_list_price(hosted, tmp_path):
    usage = CALL | {"service_tier": "batch"}
    hosted.script = [completion(usage=usage)]
    write_lines(tmp_path / "then.jsonl", [{"case": "c0", "output": "42", "usage": usage}])
    then = {"kind": "recorded", "path": "then.jsonl", "model": "gpt-4o"}
    targets = {
        "model": hosted.target(model="gpt-4o"),
        "agent": {"function": lambda _: {"output": "42", "usage": usage}, "model": "gpt-4o"},
        "recording": then,
        "own": then | {"price": {"input": 100_000, "output": 0}},
    }
    without = calibrant.evaluate(suite(hosted, targets=targets, prices=None, cache=True))
    with pytest.warns(UserWarning, match="list prices do not cover"):
        result = calibrant.evaluate(suite(hosted, targets=targets, cache=True))
    assert ([row.cost_usd for row in result.rows()], len(hosted.requests)) == ([*[None] * 3, 1], 1)
    assert ["`service_tier: batch`" in n.detail for n in result.scorecard.notices] == [True] * 3
    assert not without.scorecard.notices


def test_a_resume_keeps_its_prices_after_an_upgrade(hosted, monkeypatch):
    script, hosted.script = hosted.script, [error(400)]
    first = calibrant.evaluate(suite(hosted))
    hosted.script = script
    upgrade(monkeypatch)
    resumed = calibrant.evaluate(suite(hosted), resume=first.scorecard.run)
    assert resumed.rows()[0].cost_usd == list_cost("gpt-4o-mini", **CALL)
    assert resumed.scorecard.prices == first.scorecard.prices
    assert calibrant.evaluate(suite(hosted)).rows()[0].cost_usd == 15


def test_a_recording_is_priced_by_its_answers_model_and_a_regrade_agrees(cli):
    usage = {"input": 1000, "output": 100}
    models = ["gpt-4o-2024-08-06", "gpt-4o", "gpt-4o-mini", None]
    lines = [
        {"case": f"c{n}", "output": "42", "model": model, "usage": usage}
        for n, model in enumerate(models)
    ]
    write_lines(cli.folder / "then.jsonl", lines)
    targets = {"then": {"kind": "recorded", "path": "then.jsonl"}}
    write_suite(cli.folder, numbered_cases(4), targets=targets, prices="list")
    shown = " ".join(cli("run", "--out", "out").out.split())
    assert f"then: list price from {SOURCE}" in shown
    assert "and the answer names `gpt-4o-mini`" in shown
    cost = list_cost("gpt-4o", input_tokens=1000, output_tokens=100)
    assert [r["cost_usd"] and Decimal(r["cost_usd"]) for r in cli.rows()] == [
        cost,
        cost,
        None,
        None,
    ]

    own = {"prices": {models[0]: {"input": 1000, "output": 0}}}
    (cli.folder / "own.yaml").write_text(json.dumps(own))
    write_suite(cli.folder, numbered_cases(4), targets=targets, prices=["list", "own.yaml"])
    cli("regrade", "latest", "--out", "again")
    assert [row["cost_usd"] for row in cli.rows("again")] == [r["cost_usd"] for r in cli.rows()]
    assert cli.scorecard("again")["prices"] == cli.scorecard()["prices"]
    cli("run", "--out", "own")
    assert [row["cost_usd"] for row in cli.rows("own")] == ["1", None, None, None]


def test_init_turns_it_on_and_validate_says_what_has_no_price(cli, stub):
    write_lines(cli.folder / "mine.jsonl", numbered_cases(1))
    cli("init", "copied", expect=0)
    cli("init", "written", "--from", "mine.jsonl", expect=0)
    for name in ("copied", "written"):
        assert "\nprices: list\n" in (cli.folder / name / "suite.yaml").read_text()
    with (cli.folder / "written/suite.yaml").open("a") as file:
        file.write(f"targets: {json.dumps({'local': stub.target(model='gpt-4o')})}")
    [warning] = cli("validate", "written", "--json", expect=0).json["warnings"]
    assert "is not the address of a listed provider" in warning["message"]


def test_the_package_is_imported_only_when_a_model_is_looked_up(tmp_path, stub):
    write_suite(tmp_path, numbered_cases(1), targets={"local": stub.target()}, prices="list")
    code = "import calibrant, sys; calibrant.evaluate('.'); sys.exit('genai_prices' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0
    assert len(stub.requests) == 1


@pytest.mark.parametrize("asks", ["operator", "suite", "nobody"])
async def test_the_api_prices_the_operators_models(hosted, tmp_path, asks):
    operator, own = ({"prices": "list"} if asks == who else {} for who in ("operator", "suite"))
    targets = {
        "small": hosted.target(model="gpt-4o-mini"),
        "contract": hosted.target(model="gpt-4o-mini", price={"input": 100_000, "output": 0}),
    }
    registered = write_suite(tmp_path / "suite", numbered_cases(1), **own)
    upload = {"cases": numbered_cases(1), "checks": [{"kind": "contains"}], **own}
    expected = None if asks == "nobody" else list_cost("gpt-4o-mini", **CALL)
    async with serving(tmp_path, registered, targets=targets, **operator) as api:
        await api.call("PUT", "/v1/suites/mine", upload | {"targets": list(targets)})
        for asked in ({"suite": "mine"}, {"suite": "example", "targets": list(targets)}):
            verdict = await api.decide(**asked)
            async with api.client() as client:
                card = await client.scorecard(verdict.run)
            assert [target.cost.usd for target in card.targets.values()] == [expected, 1]
