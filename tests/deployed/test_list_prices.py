"""List prices on six services."""

import json
from decimal import Decimal

from tests.support.cli import numbered_cases, write_suite
from tests.support.prices import list_cost


def test_workers_charge_the_prices_that_the_api_pinned(deployment):
    usage = {"input": 10, "cache_write": 1000, "cache_write_1h": 600, "output": 5}
    argv = ["echo", "42\n" + json.dumps({"_meta": {"usage": usage}})]
    agent = {"kind": "command", "argv": argv, "model": "claude-haiku-4-5"}
    sections = {"targets": {"agent": agent}, "prices": "list", "budget_usd": 1}
    deployment.configure(write_suite(deployment.folder / "suite", numbered_cases(3), **sections))
    deployment.start()
    decided = deployment.decide()
    tokens = {"cache_write_tokens": 1000, "cache_write_1h_tokens": 600}
    cost = list_cost("claude-haiku-4-5", "anthropic", input_tokens=1010, output_tokens=5, **tokens)
    assert [Decimal(row["cost_usd"]) for row in deployment.rows(decided["run"])] == [cost] * 3
