"""Runs that today's server makes and every released client must read. A feature adds an entry."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Feature:
    """One run of a suite of eight sums, whose target is `agent` and whose check is `contains`."""

    status: int
    """What `calibrant run` exits with."""
    shows: Callable
    """Given the run's `rows`, `scorecard` and `verdict` as JSON, whether it used the feature."""
    suite: dict = field(default_factory=dict)
    """Sections of suite.yaml."""
    before: tuple[str, ...] = ()
    """Today's commands, run first and while the agent is right. `{suite}` is the suite's name."""
    earlier: dict = field(default_factory=dict)
    """Sections that the suite has in place of its own while those run."""
    faults: dict = field(default_factory=dict)
    """The cases, by number, in which the agent is then `wrong`, `failing` or `finishing` early."""
    labels: tuple[dict, ...] = ()
    """For labels.jsonl. With `judged` in `suite`, the judge passes a `tone` that says Gladly."""
    options: str = ""
    """For the released `calibrant run --server`."""


def _rule(**keys):
    return {"checks": {"contains": keys}}


def _program(*argv, **settings):
    return {"agent": {"kind": "command", "argv": argv, "retries": 0, **settings}}


def _agent(run):
    return run["scorecard"]["targets"]["agent"]


def _faults_on_rows(run, kind):
    return sum(row["faults"][kind] for row in run["rows"] if "faults" in row)


def _codes(findings):
    return [finding["code"] for finding in findings]


def _weighted_label(n):
    word, score, weight = ("Gladly", 5, 4) if n % 2 else ("Obviously", 1, 2.5)
    answer = {"input": f"What is {n} + 1?", "output": f"{word}. TOTAL: {n + 1}"}
    return {"id": f"l{n}", **answer, "labels": {"tone": score}, "weight": weight}


_FAILED_REPORT = '{"_meta": {"error": "no seats", "tool_calls": [{"name": "book"}], "steps": 3}}'
_UNKNOWN_USAGE = '<think>TOTAL: 4\n{"_meta": {"usage": {"input": 1, "from_cache": 9}}}'
_HOUR = 'TOTAL: 4\n{"_meta": {"usage": {"cache_write": 10, "cache_write_1h": 4}}}'
_EPISODE = 'TOTAL: 4\n{"_meta": {"contexts": ["Sums add."], "state": {"total": 4}}}'
_HOUR_PRICE = {"input": 1, "output": 1, "cache_write_1h": 5}

FEATURES = {
    "weighted-labels": Feature(
        suite={"judged": True},
        labels=tuple(map(_weighted_label, range(20, 70))),
        before=("lock --skill {suite}", "calibrate --skill {suite} --commit"),
        status=0,
        shows=lambda run: (
            run["scorecard"]["standing"]["dimensions"]["tone"]["members"][0]["weighted"]
            and _agent(run)["dimensions"]["tone"]["corrected"]
        ),
    ),
    "held-out-labels-and-separate-calls": Feature(
        suite={"judged": True, "judge": {"separate_calls": True, "agreement": {"held_out": 0.7}}},
        labels=tuple(map(_weighted_label, range(20, 70))),
        before=("lock --skill {suite}", "calibrate --skill {suite} --commit"),
        status=0,
        shows=lambda run: (
            run["scorecard"]["standing"]["dimensions"]["tone"]["held_out"]["uses"] == 1
            and run["rows"][0]["judged_by"]["dimensions"]
        ),
    ),
    "agreement-by-target": Feature(
        suite={"judged": True, "floor": "contains"},
        before=(
            "run --skill {suite} --no-judge",
            "lock --skill {suite}",
            "calibrate --skill {suite} --run latest --commit",
        ),
        status=0,
        shows=lambda run: (
            "agent" in run["scorecard"]["standing"]["dimensions"]["tone"]["members"][0]["targets"]
        ),
    ),
    "scores": Feature(
        suite={
            "embedded": True,
            "checks": [
                {"name": "contains", "kind": "similarity"},
                {"kind": "similarity", "metric": "embedding", "value": "total", "min_score": 0.1},
            ],
            "gate": _rule(min_mean=0.2, max_mean_drop=0.9)
            | {"lanes": {"release": {"baseline": "main"}}},
        },
        before=("run --skill {suite}", "baseline set main latest"),
        faults={"wrong": [1, 2, 3, 4, 5]},
        options="--lane release",
        status=1,
        shows=lambda run: (
            _codes(run["verdict"]["reasons"]) == ["below_minimum"]
            and _agent(run)["checks"]["similarity"]["mean_interval"]
            and run["scorecard"]["comparison"]["targets"]["agent"]["means"]["contains"]["lower"]
            and all(row["embedded"]["cosines"] for row in run["rows"])
        ),
    ),
    "math": Feature(
        suite={
            "checks": [{"kind": "final_answer", "marker": ["\\boxed", "TOTAL:"], "compare": "math"}]
        },
        status=0,
        shows=lambda run: _agent(run)["checks"]["final_answer"]["passed"] == 8,
    ),
    "plug-ins": Feature(
        suite={
            "targets": {"agent": {"kind": "faq", "answers": {"3 + 1": "4"}}},
            "checks": [{"kind": "word_count", "most": 1}],
        },
        status=0,
        shows=lambda run: _agent(run)["checks"]["word_count"]["passed"] == 1,
    ),
    "mapped-files": Feature(
        suite={
            "cases": {"path": "cases.jsonl", "fields": {"id": None}},
            "targets": {
                "agent": {
                    "kind": "recorded",
                    "path": "cases.jsonl",
                    "fields": {"output": "expected"},
                }
            },
        },
        status=0,
        shows=lambda run: all(len(row["case"]) == 12 and row["output"] for row in run["rows"]),
    ),
    "whole-rows": Feature(
        status=0, shows=lambda run: all(row["input"] and row["expected"] for row in run["rows"])
    ),
    "repeats": Feature(
        suite={"repeats": 2, "gate": _rule(min_rate=1)},
        faults={"wrong": [2], "failing": [3]},
        status=1,
        shows=lambda run: _agent(run)["overall"]["trials"],
    ),
    "variants": Feature(
        suite={"variants": {"plain": {}, "cold": {"system": "Be brief.", "temperature": 0}}},
        status=0,
        shows=lambda run: run["scorecard"]["variants"]["agent.cold"]["against"] == "agent.plain",
    ),
    "cached-answers": Feature(
        suite={"cache": True},
        before=("run --skill {suite}",),
        status=0,
        shows=lambda run: (
            _codes(run["verdict"]["notes"]) == ["cached_answers"]
            and all(row["cached_from"] for row in run["rows"])
        ),
    ),
    "crashes": Feature(
        suite={"targets": _program("false")},
        status=3,
        shows=lambda run: _faults_on_rows(run, "crashes") == 8,
    ),
    "agents-own-words": Feature(
        suite={"targets": _program("echo", _FAILED_REPORT)},
        status=3,
        shows=lambda run: (
            _agent(run)["error_messages"][0]["rows"] == 8
            and _codes(run["scorecard"]["notices"]) == ["unknown_fields"]
            and all(row["tool_calls"] for row in run["rows"])
        ),
    ),
    "timeouts": Feature(
        suite={"targets": _program("sleep", "60", timeout_s=0.1), "gate": {"max_timeouts": 0}},
        status=1,
        shows=lambda run: _faults_on_rows(run, "timeouts") == 8,
    ),
    "todays-baseline": Feature(
        suite={"gate": _rule(max_new_failures=0)},
        before=("run --skill {suite} --out baseline",),
        earlier={"repeats": 2},
        faults={"wrong": [4]},
        options="--baseline baseline",
        status=1,
        shows=lambda run: _codes(run["verdict"]["reasons"]) == ["regression"],
    ),
    "unknown-usage": Feature(
        suite={"targets": _program("echo", _UNKNOWN_USAGE), "gate": _rule(min_rate=0.5)},
        status=1,
        shows=lambda run: (
            _codes(run["scorecard"]["notices"]) == ["unknown_usage"]
            and {(row["status"], row["usage"]) for row in run["rows"]} == {("empty", None)}
        ),
    ),
    "finish-reasons": Feature(
        suite={"gate": _rule(min_rate=1)},
        faults={"finishing": {2: "length", 3: "tired"}},
        status=1,
        shows=lambda run: (
            _codes(run["scorecard"]["notices"]) == ["output_cap", "unknown_finish_reason"]
            and {row["finish_reason"] for row in run["rows"]} == {"stop", "length", "tired"}
        ),
    ),
    "streamed-responses": Feature(
        suite={"agent": {"api": "responses", "stream": True}},
        status=0,
        shows=lambda run: (
            _agent(run)["first_token_ms"]["rows"] == 8
            and all(row["first_token_ms"] <= row["latency_ms"] for row in run["rows"])
        ),
    ),
    "cache-lifetimes": Feature(
        suite={"targets": _program("echo", _HOUR, price=_HOUR_PRICE)},
        status=0,
        shows=lambda run: (
            {(row["cache_write_1h"], row["cost_usd"]) for row in run["rows"]} == {(4, "0.000026")}
        ),
    ),
    "list-prices": Feature(
        suite={"prices": "list", "targets": _program("echo", _HOUR, model="claude-sonnet-4-5")},
        status=0,
        shows=lambda run: (
            "genai-prices" in _agent(run)["price"]["source"] and _agent(run)["cost"]["usd"]
        ),
    ),
    "imported-checks": Feature(
        suite={
            "checks": [
                {"name": "contains", "kind": "regex", "pattern": "total", "lower_case": True},
                {"kind": "regex", "pattern": "TOTAL", "utf16": True},
                {"kind": "not", "check": {"kind": "json_schema", "bare": True}},
            ]
        },
        status=0,
        shows=lambda run: (
            {result["outcome"] for result in run["rows"][0]["checks"].values()} == {"pass"}
        ),
    ),
    "episodes": Feature(
        suite={
            "targets": _program("echo", _EPISODE),
            "user": {"model": _program("echo", "Go on.")["agent"], "instructions": "Ask."},
            "max_turns": 2,
            "gate": _rule(min_rate=1),
        },
        status=1,
        shows=lambda run: (
            _agent(run)["episodes"]["ended_by"] == {"max_turns": 8}
            and _agent(run)["user"]["calls"] == 16
            and all(row["messages"] and row["contexts"] and row["state"] for row in run["rows"])
        ),
    ),
    "max-crashes": Feature(
        suite={"targets": _program("false"), "gate": {"max_crashes": 7}},
        status=1,
        shows=lambda run: _agent(run)["faults"]["crashes"] == 8,
    ),
    "min-paired": Feature(
        suite={"gate": _rule(max_new_failures=0) | {"min_paired": 0.5, "min_coverage": 0.1}},
        before=("run --skill {suite} --out baseline",),
        faults={"failing": [1, 2, 3, 4, 5]},
        options="--baseline baseline",
        status=3,
        shows=lambda run: "min_paired" in run["verdict"]["reasons"][0]["detail"],
    ),
    "named-baseline": Feature(
        suite={
            "repeats": 4,
            "gate": _rule(max_broken_cases=0, min_reliability={"k": 4, "rate": 1})
            | {"lanes": {"release": {"baseline": "main"}}},
        },
        before=("run --skill {suite}", "baseline set main latest"),
        earlier={"checks": [{"name": "contains", "kind": "regex", "pattern": "."}]},
        faults={"wrong": [4]},
        options="--lane release",
        status=1,
        shows=lambda run: (
            _codes([*run["verdict"]["reasons"], *run["verdict"]["notes"]])
            == ["regression", "below_minimum", "checks_changed"]
        ),
    ),
}
