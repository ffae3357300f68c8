"""An embedding is a paid call: made once, kept with its row, priced and held to the budget."""

from decimal import Decimal

import pytest

import calibrant
from tests.support.api import answers, serving
from tests.support.cli import numbered_cases, write_lines, write_suite
from tests.support.gated import codes
from tests.support.judging import reply
from tests.support.providers import Reply, embeddings, error

PRICE = {"input": 500, "output": 0}  # An answer and one reference cost one cent.
CLOSE = {"name": "close", "kind": "similarity", "metric": "embedding", "min_score": 0.9}
GATE = {"checks": {"close": {"min_mean": 0.5}}}


@pytest.fixture
def write(cli, stub):
    """A suite whose cases expect "listen". To the stub, "silent" means just the same."""
    stub.script = embeddings

    def write(outputs=("silent",) * 4, model=(), expected="listen", **sections):
        lines = ({"case": f"c{n}", "output": output} for n, output in enumerate(outputs))
        write_lines(cli.folder / "answers.jsonl", lines)
        defaults = {
            "targets": {"agent": {"kind": "recorded", "path": "answers.jsonl"}},
            "embeddings": stub.target(**{"price": PRICE, "retries": 0} | dict(model)),
            "checks": [CLOSE],
            "gate": GATE,
        }
        cases = numbered_cases(len(outputs), expected=expected)
        write_suite(cli.folder, cases, **defaults | sections)

    return write


def agent(result):
    return result.json["targets"]["agent"]


def test_each_answer_is_embedded_once_for_all_its_checks_and_priced(cli, stub, write):
    unlike = {"name": "unlike", "kind": "not", "check": CLOSE | {"value": "wow"}}
    write(["silent", "tinsel", "wow", ""], checks=[CLOSE, unlike])
    assert "embeddings' cost" in cli("run", "--out", "out", expect=0).out
    assert [row["checks"]["close"]["score"] for row in cli.rows()] == [1, 1, 0, 0]
    assert [row["checks"]["unlike"]["outcome"] for row in cli.rows()] == ["pass"] * 2 + ["fail"] * 2
    sent = sorted(request.body["input"] for request in stub.requests)
    assert sent == [["silent", "listen", "wow"], ["tinsel", "listen", "wow"], ["wow", "listen"]]
    assert Decimal(cli.scorecard()["targets"]["agent"]["embedding_cost"]["usd"]) == Decimal("0.04")


def test_a_regrade_pays_only_if_the_model_or_the_reference_has_changed(cli, stub, write):
    write()
    cli("run", expect=0)
    write(checks=[CLOSE | {"min_score": 0.5}])
    cost = agent(cli("regrade", "latest", "--json", expect=0))["embedding_cost"]
    assert (len(stub.requests), Decimal(cost["new_usd"]), cost["replayed"]) == (4, 0, 4)
    write(expected="wow")
    assert agent(cli("regrade", "latest", "--json", expect=1))["checks"]["close"]["mean"] == 0
    write(expected="wow", model={"model": "another"})
    assert codes(cli("gate", "--run", "latest", "--json", expect=1).json) >= {"stale"}
    cost = agent(cli("regrade", "latest", "--json", expect=1))["embedding_cost"]
    assert (len(stub.requests), Decimal(cost["new_usd"])) == (12, Decimal("0.04"))


def test_a_baseline_is_never_embedded_again(cli, stub, write):
    gate = {"checks": {"close": {"max_mean_drop": 0.6}}}
    write(gate=gate)
    cli("run", "--out", "base", expect=0)
    write(gate=gate, checks=[CLOSE | {"min_score": 0.5}])
    assert cli("run", "--baseline", "base", "--json", expect=0).json["comparison"]["regraded"]
    write(gate=gate, model={"model": "another"})
    verdict = cli("run", "--baseline", "base", "--json", expect=3).json["verdict"]
    assert (codes(verdict), len(stub.requests)) == ({"insufficient_evidence"}, 12)


def test_an_outage_is_an_error_and_a_resume_buys_only_what_is_missing(cli, stub, write):
    def script(request):
        if "input" not in request.body:
            return reply(tone=5)
        return error(503) if down and "tinsel" in request.body["input"] else embeddings(request)

    stub.script, down = script, True
    judge = {"chain": [stub.target()], "dimensions": {"tone": {"description": "Polite?"}}}
    write(["silent", "tinsel"], judge=judge, gate=None)
    cli("run", "--out", "out", expect=3)
    result = cli.rows()[1]["checks"]["close"]
    assert (result["outcome"], "score" in result, "503" in result["reason"]) == (
        "error",
        False,
        True,
    )
    down = False
    card = agent(cli("run", "--resume", "latest", "--json", expect=0))
    assert (card["checks"]["close"]["passed"], card["dimensions"]["tone"]["passed"]) == (2, 2)
    assert len(stub.requests) == 2 + 2 + 1


def test_the_budget_stops_embedding_and_a_larger_one_finishes_it(cli, stub, write):
    write(["silent"] * 10, model={"concurrency": 1})
    cli("run", "--budget-usd", "0.03", expect=3)
    assert len(stub.requests) == 3
    card = agent(cli("run", "--resume", "latest", "--budget-usd", "1", "--json", expect=0))
    assert (len(stub.requests), Decimal(card["embedding_cost"]["usd"])) == (10, Decimal("0.1"))


def test_calls_keep_to_the_concurrency_and_a_refused_key_stops_them(cli, stub, write):
    stub.script = lambda request: Reply({"error": "no"}, 401, delay_s=0.05)
    write(["silent"] * 20, model={"concurrency": 2})
    assert "embeddings[stub-model] was stopped" in cli("run", expect=3).out
    assert (stub.most_in_flight, len(stub.requests)) == (2, 2)


@pytest.mark.parametrize(
    ("sections", "said"),
    [
        ({"embeddings": None}, "needs an embedding model"),
        ({"model": {"price": None}, "budget_usd": 1}, "has no price"),
        ({"model": {"api_key_env": "NO_SUCH_KEY"}}, "NO_SUCH_KEY is not set"),
    ],
)
def test_what_would_stop_every_call_is_refused_before_any(cli, stub, write, sections, said):
    write(**sections)
    assert said in cli("run", expect=2).err
    assert not stub.requests


def test_the_audit_embeds_its_controls(cli, write):
    write(expected="Penguins huddle together during Antarctic winters.")
    found = cli("audit", "--json", expect=1).json
    assert found["controls"]["right"]["means"] == {"close": 1}
    assert any("meets the `min_mean`" in fault["detail"] for fault in found["faults"])


def test_an_audit_stopped_by_its_budget_blames_neither_the_check_nor_the_right_answer(cli, write):
    write(model={"concurrency": 1})
    said = " ".join(cli("audit", "--budget-usd", "0", expect=3).out.split())
    assert "the right answer 0 of 0, 4 not scored" in said
    assert "budget" in said
    assert "Mend it" not in said


async def test_an_upload_names_the_operators_model_and_cannot_bring_cosines(tmp_path, stub):
    stub.script = embeddings
    (tmp_path / "prices.yaml").write_text("prices: {stub-model: {input: 500, output: 0}}")
    cases = numbered_cases(2, expected="listen")
    upload = {"cases": cases, "checks": [CLOSE], "gate": GATE, "embeddings": "small"}
    offered = {"embeddings": {"small": stub.target()}, "prices": "prices.yaml"}
    async with serving(tmp_path, **offered) as api, api.client() as client:
        assert (await api.call("PUT", "/v1/suites/example", upload))[0] < 300
        verdict = await api.decide(answers={"agent": answers(2, "wow")}, budget_usd=1)
        [row, _] = [row async for row in client.rows(verdict.run)]
        assert (verdict.verdict, row.embedded.cost_usd) == ("blocked", Decimal("0.01"))
        claimed = {"by": row.embedded.by, "cosines": dict.fromkeys(row.embedded.cosines, 1)}
        verdict = await api.decide(answers={"agent": answers(2, "wow", embedded=claimed)})
        assert verdict.verdict == "blocked"


def test_from_python_a_function_and_an_embedding_both_score(tmp_path, monkeypatch, stub):
    monkeypatch.chdir(tmp_path)
    stub.script = embeddings

    def length(case, answer):
        return len(answer["output"])

    suite = calibrant.Suite(
        name="example",
        cases=numbered_cases(2, expected="listen"),
        checks=[CLOSE, {"function": length, "min_score": 3, "scale": [0, 10]}],
        embeddings=stub.target(price=PRICE),
        gate={"checks": {"close": {"min_mean": 0.5}, "length": {"min_mean": 7}}},
    )
    result = calibrant.evaluate(suite, targets={"mine": lambda _: "silent"})
    assert [(r.code, r.check) for r in result.verdict.reasons] == [("below_minimum", "length")]
    record = result.records()[0]
    assert (record["checks.close.score"], record["checks.length.score"]) == (1, 6)
