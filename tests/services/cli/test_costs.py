"""Tokens cost the same from a model, an agent and a recording, and whenever they are replayed."""

import json

from tests.support.cli import numbered_cases, write_lines, write_suite
from tests.support.providers import completion, error

CACHED = [
    {"prompt_tokens": 1000, "prompt_cache_hit_tokens": 900, "completion_tokens": 100},
    {"input_tokens": 1000, "cache_read_tokens": 900, "output_tokens": 100},
    {"input_tokens": 1000, "input_token_details": {"cache_read": 900}, "output_tokens": 100},
    {"input": 100, "input_cached_tokens": 900, "output": 100},
]
STRANGE = {"prompt_tokens": 1000, "from_cache": 900, "completion_tokens": 100}
WRITTEN = {
    "input_tokens": 100,
    "cache_creation_input_tokens": 1000,
    "cache_creation": {"ephemeral_5m_input_tokens": 400, "ephemeral_1h_input_tokens": 600},
    "output_tokens": 10,
}
PRICE = {"input": 1, "cached_input": 0.1, "cache_write": 1.25, "output": 2}
WRITTEN_COST = "0.00182"  # 100 * 1 + 400 * 1.25 + 600 * 2 + 10 * 2


def three_kinds(cli, stub, usages, price=PRICE, **sections):
    stub.script = lambda request: completion(usage=usages[int(request.prompt[1:])])
    agent = f"def answer(r): return dict(output='42', usage={usages}[int(r['id'][1:])])"
    (cli.folder / "agent.py").write_text(agent)
    lines = [{"case": f"c{n}", "output": "42", "usage": usage} for n, usage in enumerate(usages)]
    write_lines(cli.folder / "then.jsonl", lines)
    targets = {
        "model": stub.target(price=price),
        "agent": {"kind": "python", "function": "agent.py:answer", "price": price},
        "recording": {"kind": "recorded", "path": "then.jsonl", "price": price},
    }
    write_suite(cli.folder, numbered_cases(len(usages)), targets=targets, **sections)


def claude(stub, **settings):
    message = {"content": [{"type": "text", "text": "42"}], "stop_reason": "end_turn"}
    stub.script = [message | {"usage": WRITTEN}]
    return {"kind": "anthropic", "base_url": stub.url, "model": "m", **settings}


def costs(cli):
    return [row["cost_usd"] for row in cli.rows()]


def test_every_shape_costs_the_same_from_every_kind_of_target(cli, stub):
    three_kinds(cli, stub, [*CACHED, WRITTEN, STRANGE], checks=[{"kind": "max_cost", "usd": 1}])
    cli("run", "--out", "out")
    assert costs(cli) == [*["0.00039"] * 12, *[WRITTEN_COST] * 3, *[None] * 3]
    assert all("usage.from_cache" in r["checks"]["max_cost"]["reason"] for r in cli.rows()[-3:])
    notices = cli.scorecard()["notices"]
    assert [notice["target"] for notice in notices] == ["model", "agent", "recording"]
    assert all("usage.from_cache" in notice["detail"] for notice in notices)


def test_an_hours_writes_keep_their_cost_in_the_cache_a_regrade_and_an_export(cli, stub):
    write_suite(cli.folder, numbered_cases(1), targets={"m": claude(stub)}, cache=True)
    cli("run", "--out", "unpriced", expect=0)
    cli("report", "latest", "--csv", "unpriced/rows.csv", expect=0)
    targets = {"m": claude(stub, price=PRICE | {"cache_write_1h": 10})}
    write_suite(cli.folder, numbered_cases(1), targets=targets, cache=True)
    for command in (("run",), ("regrade", "latest")):
        cli(*command, "--out", "out", expect=0)
        [row] = cli.rows()
        assert (row["cost_usd"], row["cache_write_1h"]) == ("0.00662", 600)
        assert row["usage"] == {"input": 100, "cached_input": 0, "cache_write": 1000, "output": 10}
    assert len(stub.requests) == 1
    assert "cache_write_1h" not in cli.scorecard()["targets"]["m"]["price"]

    targets = {
        kind: {"kind": "recorded", "path": f"unpriced/rows.{kind}", "price": PRICE}
        for kind in ("jsonl", "csv")
    }
    write_suite(cli.folder, numbered_cases(1), targets=targets)
    cli("run", "--out", "out", expect=0)
    assert costs(cli) == [WRITTEN_COST] * 2


def test_a_long_prompt_pays_its_tier_where_it_is_known_to_be_one_call(cli, stub):
    price = PRICE | {"tiers": [{"above": 1000, "input": 10, "output": 20}]}
    three_kinds(cli, stub, [{"input": 1000, "output": 1}, {"input": 1001, "output": 1}], price)
    cli("run", "--out", "out", expect=0)
    assert costs(cli) == [*["0.001002"] * 3, "0.01003", None, None]
    assert [notice["code"] for notice in cli.scorecard()["notices"]] == ["unknown_cost"] * 2
    assert "several prompts" in cli("run", "--target", "agent", "--budget-usd", 1).err


def test_a_failed_attempts_hour_is_paid_for(cli, stub):
    failed = completion(finish="error", usage=WRITTEN)
    stub.script = [failed, error(401)]
    write_suite(cli.folder, numbered_cases(1), targets={"m": stub.target(price=PRICE)})
    cli("run", "--out", "out")
    [row] = cli.rows()
    assert (row["status"], row["cost_usd"], row["cache_write_1h"]) == ("error", WRITTEN_COST, 600)


def test_a_failure_of_unknown_cost_is_not_under_a_ceiling(cli):
    reports = [{"output": "42", "usage": CACHED[0]}, {"error": "no", "usage": STRANGE}]
    (cli.folder / "agent.py").write_text(f"def answer(r): return {reports}[r['id'] == 'c1']")
    targets = {"agent": {"kind": "python", "function": "agent.py:answer", "price": PRICE}}
    gate = {"max_cost_usd": 1, "max_crashes": 1, "min_coverage": 0.1}
    write_suite(cli.folder, numbered_cases(2), targets=targets, gate=gate)
    assert "its cost is unknown" in cli("run", "--out", "out", expect=3).out


def test_a_judges_strange_count_is_named(cli, stub):
    scores = json.dumps({"scores": {"tone": {"reason": "Kind.", "score": 5}}})
    stub.script = [completion(scores, usage=STRANGE)]
    judge = {"chain": [stub.target(price=PRICE)], "dimensions": {"tone": {"description": "Kind?"}}}
    targets = {"agent": {"kind": "command", "argv": ["echo", "42"]}}
    write_suite(cli.folder, numbered_cases(1), targets=targets, judge=judge)
    cli("run", "--out", "out")
    [notice] = cli.scorecard()["notices"]
    assert (notice["code"], cli.rows()[0]["judged_by"]["cost_usd"]) == ("unknown_cost", None)
    assert "usage.from_cache" in notice["detail"]


def test_a_recording_cannot_keep_more_for_an_hour_than_it_wrote(cli):
    line = {"case": "c0", "output": "42", "usage": {"cache_write": 1}, "cache_write_1h": 2}
    write_lines(cli.folder / "then.jsonl", [line])
    targets = {"then": {"kind": "recorded", "path": "then.jsonl"}}
    write_suite(cli.folder, numbered_cases(1), targets=targets)
    assert "is a part of `usage.cache_write`" in cli("run", expect=2).err
