"""`calibrant run` in one process, as a person uses it."""

import asyncio
import signal
import sqlite3
from collections import Counter
from decimal import Decimal

import pytest

from tests.support.cli import numbered_cases, write_lines, write_suite
from tests.support.providers import HANG, Reply, completion, error
from tests.support.servers import until

PRICE = {"input": 0, "output": 2000}  # The stub's five output tokens cost one cent.


def statuses(cli, out="out"):
    return Counter(row["status"] for row in cli.rows(out))


def asked(stub):
    return Counter(request.prompt for request in stub.requests)


def test_every_target_answers_every_case_and_each_outcome_is_counted(cli, stub):
    stub.script = lambda request: {
        "q0": "It is 42.",
        "q1": "It is 41.",
        "q2": "",
        "q3": completion("42, becau", finish="length"),
        "q4": HANG,
        "q5": error(400, "no such parameter"),
    }[request.prompt]
    write_lines(cli.folder / "old.jsonl", [{"case": f"c{n}", "output": "42"} for n in range(6)])
    targets = {
        "live": stub.target(timeout_s=1, retries=0, price=PRICE),
        "old": {"kind": "recorded", "path": "old.jsonl"},
    }
    write_suite(cli.folder, numbered_cases(6), targets=targets)

    result = cli("run", "--out", "out", expect=3)

    live = [row for row in cli.rows() if row["target"] == "live"]
    assert [(row["status"], row["checks"]["contains"]["outcome"]) for row in live] == [
        ("ok", "pass"),
        ("ok", "fail"),
        ("empty", "fail"),
        ("truncated", "pass"),
        ("timeout", "error"),
        ("error", "error"),
    ]
    assert [row["cost_usd"] for row in live] == ["0.01"] * 4 + [None] * 2
    cards = cli.scorecard()["targets"]
    contains = cards["live"]["checks"]["contains"]
    assert [contains[key] for key in ("passed", "failed", "errors", "rate")] == [2, 2, 2, 0.5]
    assert cards["old"]["checks"]["contains"]["rate"] == 1
    assert "c1" in result.out
    cli("report", "latest", "--csv", "rows.csv", expect=0)
    assert "It is 41." in (cli.folder / "rows.csv").read_text()


def test_a_run_with_no_gate_passes_whatever_its_scores(cli, stub):
    stub.script = ["wrong"]
    write_suite(cli.folder, numbered_cases(5), targets={"a": stub.target(), "b": stub.target()})
    card = cli("run", "--target", "b", "--limit", 2, "--repeats", 3, "--json", expect=0).json
    assert asked(stub) == {"q0": 3, "q1": 3}
    assert list(card["targets"]) == ["b"]
    assert [(run["rows"], run["verdict"]) for run in cli("runs", "--json").json] == [(6, "pass")]


@pytest.mark.parametrize(("min_rate", "status"), [(0.5, 0), (0.51, 1)])
def test_the_gate_holds_the_minimum_rate(cli, stub, min_rate, status):
    stub.script = lambda request: "42" if request.prompt == "q0" else "no"
    gate = {"checks": {"contains": {"min_rate": min_rate}}}
    write_suite(cli.folder, numbered_cases(2), targets={"t": stub.target()}, gate=gate)
    cli("run", expect=status)


@pytest.mark.parametrize(
    ("settings", "arguments", "said"),
    [
        ({}, ["--target", "hostd"], "Did you mean `hosted`"),
        ({}, ["--lane", "release"], "release"),
        ({}, ["--baseline", "nowhere"], "neither a folder nor a run"),
        ({}, ["--budget-usd", "1"], "targets.hosted: has no price"),
        ({"price": PRICE}, ["--budget-usd", "NaN"], "budget must be between"),
        ({}, ["--out", "suite.yaml/out"], "suite.yaml/out"),
        ({}, ["--resume", "20200101-0"], "no run"),
        ({"api_key_env": "NO_SUCH_KEY"}, [], "NO_SUCH_KEY"),
        ({"concurency": 2}, [], "concurrency"),
    ],
)
def test_bad_input_is_refused_before_any_call(cli, stub, settings, arguments, said):
    write_suite(cli.folder, numbered_cases(2), targets={"hosted": stub.target(**settings)})
    assert said in cli("run", *arguments, expect=2).err
    assert not stub.requests


def test_a_misspelt_python_check_is_refused_before_any_call(cli, stub):
    (cli.folder / "mine.py").write_text("def short(case, answer):\n    return True\n")
    checks = [{"kind": "python", "function": "mine.py:shrot"}]
    write_suite(cli.folder, numbered_cases(2), targets={"t": stub.target()}, checks=checks)
    assert "shrot" in cli("run", expect=2).err
    assert not stub.requests


def test_crashes_and_resumes_redo_only_what_was_not_stored(cli, stub):
    stub.script = lambda request: HANG if request.prompt == "q3" else "42"
    target = stub.target(concurrency=1, price=PRICE)
    write_suite(cli.folder, numbered_cases(4), targets={"t": target})
    for crashes, arguments in enumerate([(), ("--resume", "latest")], 1):
        with cli.killed("run", *arguments):
            until(lambda: asked(stub)["q3"] == crashes)  # noqa: B023
        write_suite(cli.folder, numbered_cases(1), targets={"t": target})  # The run has its copy.

    stub.script = ["42"]
    cli("run", "--resume", "latest", "--out", "out", expect=0)
    assert asked(stub) == {"q0": 1, "q1": 1, "q2": 1, "q3": 3}
    assert statuses(cli) == {"ok": 4}
    assert Decimal(cli.scorecard()["targets"]["t"]["cost"]["usd"]) == Decimal("0.04")


def test_min_coverage_does_not_forgive_the_cases_that_an_interrupted_run_lacks(cli, stub):
    stub.script = lambda request: HANG if request.prompt == "q3" else "42"
    gate = {"min_coverage": 0.5, "checks": {"contains": {"min_rate": 1}}}
    write_suite(cli.folder, numbered_cases(4), targets={"t": stub.target()}, gate=gate)
    with cli.killed("run"):
        until(lambda: len(stub.requests) == 4)
        until(lambda: cli("runs", "--json").json[0]["done"] == 3)
    assert "1 not stored" in cli("gate", "--run", "latest", expect=3).out
    assert "1 cancelled" in cli("regrade", "latest", expect=3).out


def test_no_call_starts_after_a_signal_to_stop(cli, stub):
    def script(_):
        if len(stub.requests) == 1:
            process.terminate()
        return "42"

    stub.script, log = script, cli.folder / "log"
    write_suite(cli.folder, numbered_cases(20), targets={"model": stub.target(concurrency=1)})
    process = cli.fork(["run"], log, log)
    assert (process.wait(100), len(stub.requests)) == (130, 1)


def test_ctrl_c_keeps_the_calls_in_flight_and_repeats_none(cli, stub):
    stub.script = [Reply(completion(), delay_s=0.3)]
    write_suite(cli.folder, numbered_cases(60), targets={"t": stub.target(concurrency=4)})
    process = cli.start("run")
    until(lambda: len(stub.requests) >= 6)
    process.send_signal(signal.SIGINT)
    assert "--resume" in process.communicate()[1]
    assert process.returncode == 130
    assert len(stub.requests) < 60

    pruned = cli("prune", "--older-than-days", 0, expect=0)
    assert not pruned.out
    assert "Kept 1 interrupted run" in pruned.err
    assert cli("prune", "--older-than-days", 0, "--interrupted", "--dry-run", expect=0).out

    stub.script = ["42"]
    changed = "--limit", 5, "--baseline", "latest", "--repeats", 2
    refusal = cli("run", "--resume", "latest", *changed, expect=2).err
    assert "another --limit, --baseline, --repeats" in refusal
    cli("run", "--resume", "latest", "--out", "out", expect=0)
    assert set(asked(stub).values()) == {1}
    assert statuses(cli) == {"ok": 60}


def test_a_run_under_way_cannot_be_resumed_but_can_be_cancelled(cli, stub):
    cli.env["CALIBRANT_LEASE_S"] = "2"
    stub.script = [Reply(completion(), delay_s=0.2)]
    write_suite(cli.folder, numbered_cases(500), targets={"t": stub.target(concurrency=2)})
    process = cli.start("run", "--out", "out")
    until(lambda: stub.requests)
    assert "still being done" in cli("run", "--resume", "latest", expect=2).err
    assert not cli("prune", "--older-than-days", 0, "--interrupted", expect=0).out
    cli("cancel", "latest", expect=0)
    process.communicate()
    assert process.returncode == 3
    assert statuses(cli) == {"ok": len(stub.requests), "cancelled": 500 - len(stub.requests)}


@pytest.mark.parametrize(
    "refusal", [error(401, "Incorrect key"), error(429, "No credit", type="insufficient_quota")]
)
def test_a_bad_key_or_quota_stops_that_target_alone_until_a_resume(cli, stub, refusal):
    stub.script = lambda request: refusal if request.body["model"] == "paid" else "42"
    targets = {"paid": stub.target(model="paid", concurrency=1), "free": stub.target()}
    write_suite(cli.folder, numbered_cases(20), targets=targets)
    result = cli("run", "--out", "out", expect=3)
    assert result.err.count("Target paid is stopped") == 1
    assert statuses(cli) == {"ok": 20, "error": 1, "cancelled": 19}
    assert len(stub.requests) == 21

    stub.script = ["42"]
    cli("run", "--resume", "latest", "--out", "out", expect=0)
    assert (statuses(cli), len(stub.requests)) == ({"ok": 40}, 41)
    assert cli.scorecard()["revision"] == 2


def test_a_budget_stops_the_run_and_a_larger_one_finishes_it(cli, stub):
    target = stub.target(concurrency=3, price=PRICE)
    write_suite(cli.folder, numbered_cases(50), targets={"t": target}, budget_usd="0.10")
    cli("run", expect=3)
    assert 10 <= (first := len(stub.requests)) <= 10 + 2
    cli("run", "--resume", "latest", expect=3)
    assert len(stub.requests) == first
    cli("run", "--resume", "latest", "--budget-usd", "5", expect=0)
    assert len(stub.requests) == 50


def test_a_budget_is_not_spent_blind_when_usage_goes_unreported(cli, stub):
    stub.script = [{**completion(), "usage": None}]
    target = stub.target(concurrency=1, price=PRICE)
    write_suite(cli.folder, numbered_cases(9), targets={"t": target}, budget_usd=1)
    assert "cost is unknown" in cli("run", expect=3).err
    assert len(stub.requests) == 1


def test_the_cache_is_opt_in_keeps_repeats_apart_and_holds_no_error(cli, stub):
    stub.script = lambda request: error(400) if request.prompt == "q1" else f"42 #{request.number}"
    target = stub.target(price=PRICE)
    write_suite(cli.folder, numbered_cases(2), targets={"t": target}, repeats=3)
    cli("run", "--cache", "--out", "first")
    cli("run", "--cache", "--out", "second")
    assert asked(stub) == {"q0": 3, "q1": 6}
    outputs = [[row["output"] for row in cli.rows(out)[:3]] for out in ("first", "second")]
    assert outputs[0] == outputs[1]
    assert len(set(outputs[0])) == 3
    assert Decimal(cli.scorecard("second")["targets"]["t"]["cost"]["new_usd"]) == 0

    cli("run")
    assert asked(stub)["q0"] == 6
    write_suite(cli.folder, numbered_cases(1), targets={"t": target | {"seed": 1}}, cache=True)
    cli("run")
    assert asked(stub)["q0"] == 7


def test_regrade_applies_todays_checks_and_calls_no_target(cli, stub):
    stub.script = ["It is 42."]
    cases, targets = numbered_cases(3), {"t": stub.target()}
    write_suite(cli.folder, cases, targets=targets)
    cli("run", expect=0)
    cases[2]["input"] = "another question"
    write_suite(cli.folder, cases, targets=targets, checks=[{"kind": "equals"}])
    cli("regrade", "latest", "--out", "out", expect=3)
    assert [row["checks"]["equals"]["outcome"] for row in cli.rows()] == ["fail", "fail", "error"]
    assert len(stub.requests) == 3


def test_concurrency_holds_and_a_slow_call_holds_nothing_back(cli, stub):
    slow, quick = HANG, Reply(completion(), delay_s=0.01)
    stub.script = lambda request: slow if request.prompt == "q0" else quick
    write_suite(cli.folder, numbered_cases(300), targets={"t": stub.target(concurrency=5)})
    with cli.killed("run"):
        until(lambda: len(stub.requests) == 300)
        until(lambda: cli("runs", "--json").json[0]["done"] == 299)
    assert stub.most_in_flight == 5


def test_what_an_agent_prints_stays_out_of_the_results(cli):
    (cli.folder / "agent.py").write_text("def answer(call):\n    print('hi')\n    return '42'\n")
    agent = {"kind": "python", "function": "agent.py:answer"}
    write_suite(cli.folder, numbered_cases(2), targets={"t": agent})
    assert cli("run", "--json", expect=0).json["targets"]["t"]["checks"]["contains"]["rate"] == 1


def test_large_answers_are_stored_by_row_and_exported_whole(cli, stub):
    stub.script = lambda request: f"42 {request.prompt} " + "x" * 200_000
    write_suite(cli.folder, numbered_cases(100), targets={"t": stub.target()})
    cli("run", "--out", "out", expect=0)
    assert [row["output"] for row in cli.rows()] == [
        f"42 q{n} " + "x" * 200_000 for n in range(100)
    ]
    store = sqlite3.connect(cli.folder / ".calibrant/calibrant.db")
    assert store.execute("SELECT count(*) FROM rows").fetchone() == (100,)
    store.close()


def test_every_slot_is_refilled_when_calls_end_one_by_one(cli, stub):
    """Each reply waits until all 48 slots are busy again, so an idle slot would hang the run."""

    async def one_by_one(request):
        while len(stub.requests) < min(request.number + 48, 400):
            await asyncio.sleep(0.002)
        return "42"

    stub.script = one_by_one
    target = stub.target(concurrency=48, timeout_s=30, retries=0)
    write_suite(cli.folder, numbered_cases(400), targets={"t": target})
    cli("run", expect=0)
    assert stub.most_in_flight == 48


def test_an_absurd_token_count_and_a_huge_answer_do_not_stop_the_run(cli, stub):
    usage = {"prompt_tokens": 1, "completion_tokens": 10**15, "total_tokens": 10**15 + 1}
    stub.script = [completion("42 " + "x" * 2_000_000, usage=usage)]
    write_suite(cli.folder, numbered_cases(4), targets={"t": stub.target(price=PRICE)})
    cli("run", expect=0)
    assert len(stub.requests) == 4


def test_a_judges_bad_key_is_said_once_and_a_resume_asks_only_the_judge(cli, stub):
    scores = '{"scores": {"tone": {"reason": "Polite.", "score": 4}}}'
    verdicts = [error(401, "Incorrect key")]
    stub.script = lambda request: verdicts[-1] if request.body["model"] == "judge" else "42"
    chain = [stub.target(model="judge", concurrency=1)]
    judge = {"chain": chain, "dimensions": {"tone": {"description": "Is it polite?"}}}
    cases = numbered_cases(5, claims={"only the judge reads this": True})
    write_suite(cli.folder, cases, targets={"t": stub.target()}, judge=judge)
    assert cli("run", expect=3).err.count("judge.chain[0] is stopped") == 1
    assert len(stub.requests) == 5 + 1
    verdicts.append(scores)
    cli("run", "--resume", "latest", expect=0)
    assert len(stub.requests) == 5 + 1 + 5


@pytest.mark.parametrize(
    "asked",
    [
        *("run --server", "run --resume", "run --skill", "run --baseline"),
        *("run --lane", "gate --skill", "spend --server"),
    ],
)
def test_an_unset_shell_variable_does_not_get_the_answer_to_another_question(cli, asked):
    agent = {"kind": "command", "argv": ["echo", "42"]}
    write_suite(cli.folder, numbered_cases(1), targets={"agent": agent})
    said = cli(*asked.split(), "", expect=2).err
    assert asked.split()[1] in said
    assert "is empty" in said


def test_a_resume_does_not_give_the_verdict_of_another_suite_than_the_one_named(cli, stub):
    for name in ("one", "other"):
        write_suite(cli.folder / name, numbered_cases(1), name=name, targets={"t": stub.target()})
    cli("run", "one", expect=0)
    assert "of the suite one, not other" in cli("run", "other", "--resume", "latest", expect=2).err
    cli("run", "one", "--resume", "latest", expect=0)


def test_a_run_of_one_row_says_so(cli, stub):
    write_suite(cli.folder, numbered_cases(1), targets={"t": stub.target()})
    assert ": 1 row\n" in cli("run", expect=0).err
