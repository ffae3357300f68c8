"""Built-in checks give τ-bench's published rewards from its recorded conversations."""

import json
from collections import defaultdict

from tests.support.cli import Cli
from tests.support.tau_bench import NEED_NO_ACTION, published_rewards, tau_bench_suite


def test_the_published_rewards_are_reproduced(reference, tmp_path):
    data, cli = reference / "tau-bench", Cli(tmp_path)
    (tmp_path / "suite.yaml").write_text(json.dumps(tau_bench_suite(data)))
    cli("run", "--out", "out", expect=0)
    outcomes = defaultdict(set)
    for row in cli.rows():
        outcomes[row["case"], row["repeat"]] |= {c["outcome"] for c in row["checks"].values()}
    rewards = published_rewards(data)
    assert outcomes.keys() == rewards.keys()
    assert not any("error" in each for each in outcomes.values())
    differing = [key for key, solved in rewards.items() if (outcomes[key] == {"pass"}) != solved]
    assert len(rewards) - len(differing) >= 98, differing

    # The others did what was asked, but are cut off at 30 steps, and none of those has a reward.
    roles = {(r["case"], r["repeat"]): [m["role"] for m in r["messages"]] for r in cli.rows()}
    cut_off = {key for key, its in roles.items() if its.count("assistant") == 30}
    assert cut_off >= set(differing)
    assert not any(rewards[key] for key in cut_off)


def test_the_audit_names_the_tasks_that_doing_nothing_passes(reference, tmp_path):
    cli = Cli(tmp_path)
    (tmp_path / "suite.yaml").write_text(json.dumps(tau_bench_suite(reference / "tau-bench")))
    audit = cli("audit", "--json", expect=1).json
    assert {name: each["passes"] for name, each in audit["agents"].items()} == {
        "does_nothing": NEED_NO_ACTION,
        "says_done": NEED_NO_ACTION,
        "calls_everything": [],
    }
    assert [(each["controls"], each["cases"]) for each in audit["faults"]] == [
        (["does_nothing"], NEED_NO_ACTION),
        (["says_done"], NEED_NO_ACTION),
    ]
    assert audit["controls"]["right"]["passed_checks"] == 25
    assert not audit["unscored"]
    assert f"8 cases: {', '.join(NEED_NO_ACTION)}" in cli("audit", expect=1).out
