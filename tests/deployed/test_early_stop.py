"""Stopping early from the command, from Python, over HTTP and on six services."""

import csv
import json
import statistics

import pytest

import calibrant
from tests.support.api import answers, serving
from tests.support.cli import numbered_cases, read_lines, write_lines, write_suite
from tests.support.judging import reply
from tests.support.providers import Reply, completion
from tests.support.servers import until

GATE = {"checks": {"contains": {"min_rate": 0.5}}}


def mostly_right(request, slow_s=0.0):
    if int(request.prompt[1:]) % 5:
        return "42"
    return Reply(completion("wrong"), delay_s=slow_s)


def suite_in(folder, stub, gate=GATE, **settings):
    stub.script = mostly_right
    targets = {"model": stub.target(concurrency=64, **settings)}
    return write_suite(folder, numbered_cases(300), targets=targets, gate=gate)


def test_it_stops_at_the_same_case_each_time_and_a_resume_finishes_it(cli, stub):
    suite_in(cli.folder, stub)
    printed = cli("run", "--stop-early", "--out", "out", expect=0).out
    asked = [row["case"] for row in cli.rows()]
    assert len(asked) == len(stub.requests) == cli.scorecard()["cases"] < 150
    assert asked != sorted(asked, key=lambda case: int(case[1:]))
    assert f"stopped after {len(asked)} of 300 cases" in " ".join(printed.split())
    assert "stopped early" in (cli.folder / "out" / "report.html").read_text()

    stub.script = lambda request: mostly_right(request, slow_s=0.15)
    cli("run", "--stop-early", "--out", "again", expect=0)
    assert [row["case"] for row in cli.rows("again")] == asked

    run = cli.scorecard()["run"]
    assert "--resume" in cli("baseline", "set", "main", run, expect=2).err
    assert cli("runs", expect=0).out.count("pass, stopped early") == 2
    cli("gate", "--run", run, expect=0)
    assert cli("compare", run, "again", expect=0).err.count("stopped early") == 2
    assert f"{len(asked)} of 300" in cli("regrade", run, expect=3).out
    stub.requests.clear()
    verdict = cli("run", "--resume", run, "--out", "out", "--json", expect=0).json["verdict"]
    assert (verdict["revision"], verdict["notes"], len(cli.rows())) == (2, [], 300)
    assert len(stub.requests) == 300 - len(asked)
    cli("baseline", "set", "main", run, expect=0)
    cli("regrade", run, expect=0)


def test_a_regrade_of_an_early_stop_claims_no_more_than_the_run_did(cli, stub):
    stub.script = mostly_right
    targets = {"model": stub.target(), "other": stub.target(model="other")}
    write_suite(cli.folder, numbered_cases(100), targets=targets, gate=GATE)
    cli("run", "--out", "whole", expect=0)
    stub.script = lambda request: "42"
    printed = cli("run", "--stop-early", "--baseline", "whole", "--out", "out", expect=0).out
    assert "change in points" in printed
    assert printed.count("95% interval") == 1
    cli("regrade", "latest", "--out", "again", expect=3)
    early, again = cli.scorecard(), cli.scorecard("again")
    assert again["targets"]["model"]["checks"] == early["targets"]["model"]["checks"]
    change = again["comparison"]["targets"]["model"]["checks"]["contains"]
    assert change["difference"] > 0
    assert (change.get("interval"), change.get("p_value")) == (None, None)
    assert not again.get("leaderboard")
    for regrade in ("again", again["run"]):
        assert "stopped early" in cli("compare", "whole", regrade, expect=0).err


def test_a_run_that_went_to_the_end_is_no_early_stop_once_the_suite_has_grown(cli, stub):
    stub.script = lambda request: "42"
    write_suite(cli.folder, numbered_cases(5), targets={"model": stub.target()}, gate=GATE)
    cli("run", "--stop-early", expect=0)
    write_lines(cli.folder / "cases.jsonl", numbered_cases(6))
    card = cli("regrade", "latest", "--json", expect=3).json
    assert (card["cases"], card.get("selection")) == (6, None)


def test_show_and_a_dry_run_say_what_an_early_stop_left_unknown(cli, stub):
    suite_in(cli.folder, stub)
    assert "already made" not in cli("run", "--stop-early", "--out", "out", expect=0).out
    asked = {row["case"] for row in cli.rows()}
    unasked = next(case["id"] for case in numbered_cases(300) if case["id"] not in asked)
    said = " ".join(cli("show", "latest", unasked, expect=2).err.split())
    assert "stopped early" in said
    assert "Did you mean" not in said
    said = " ".join(cli("run", "--resume", "latest", "--dry-run", expect=0).out.split())
    assert "not all its costs are known" in said
    assert "Costs are those" not in said


def test_a_rate_by_labels_says_that_its_interval_ignores_the_stop(cli, stub):
    stub.script = lambda request: reply(kind=5) if request.body["model"] == "judge" else "42"
    judge = {"dimensions": {"kind": {"description": "Is it?"}}}
    judge |= {"chain": [stub.target(model="judge")], "allow_same_family": True}
    targets, gate = {"model": stub.target()}, {"lanes": {"default": {"approval": True}}}
    write_suite(cli.folder, numbered_cases(100), targets=targets, gate=gate, judge=judge)
    cli("run", "--stop-early", "--out", "out", expect=1)
    assert cli.scorecard()["stopped_early"]
    cli("labels", "export", "latest", "--out", "sheet.csv", "--size", 10, expect=0)
    sheet = cli.folder / "sheet.csv"
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    with sheet.open("w") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"kind": 5} for row in rows)
    cli("labels", "import", ".", "sheet.csv", expect=0)
    said = cli("estimate", "latest", expect=0)
    assert "does not allow for that" in " ".join((said.out + said.err).split())


def test_the_suite_can_ask_for_it_and_a_flag_overrules_the_suite(cli, stub):
    suite_in(cli.folder, stub, GATE | {"early_stop": True})

    def cases(*flags, expect=0):
        return cli("run", *flags, "--json", expect=expect).json["cases"]

    assert cases() < 150
    assert cases("--no-stop-early") == 300
    assert cases("--limit", "200", expect=3) == 200
    assert "chooses the cases" in cli("run", "--stop-early", "--limit", "9", expect=2).err
    write_suite(cli.folder, numbered_cases(3), targets={"model": stub.target()})
    assert "no `gate:`" in cli("run", "--stop-early", expect=2).err


def test_a_killed_run_carries_on_to_the_same_stop(cli, stub):
    suite_in(cli.folder, stub)
    cli("run", "--stop-early", "--out", "whole", expect=0)
    stub.requests.clear()
    stub.script = lambda r: mostly_right(r) if len(stub.requests) < 40 else Reply({}, delay_s=30)
    with cli.killed("run", "--stop-early"):
        until(lambda: len(stub.requests) >= 40)
    stub.script = mostly_right
    assert "--no-stop-early" in cli("run", "--resume", "latest", "--no-stop-early", expect=2).err
    cli("run", "--resume", "latest", "--out", "out", expect=0)
    assert [row["case"] for row in cli.rows()] == [row["case"] for row in cli.rows("whole")]


def test_from_python(tmp_path, monkeypatch):
    monkeypatch.setenv("CALIBRANT_DATABASE_URL", f"sqlite:///{tmp_path}/here.db")
    checks = [{"kind": "contains"}]
    suite = calibrant.Suite(name="sums", cases=numbered_cases(300), checks=checks, gate=GATE)
    result = calibrant.evaluate(suite, {"mine": lambda call: "no"}, stop_early=True, repeats=2)
    assert (result.verdict.verdict, result.scorecard.cases) == ("blocked", 32)
    assert (len(list(result.rows())), result.scorecard.stopped_early.saved_rows) == (64, 536)


@pytest.mark.parametrize(
    ("check", "usual", "gap"),
    [
        ({"kind": "equals", "value": "42"}, {}, {"masked_parts": ["output"]}),
        ({"kind": "max_latency", "ms": 50}, {"latency_ms": 1}, {"latency_ms": None}),
        ({"kind": "state", "value": {"paid": 1}}, {"state": {"paid": 1}}, {"state": None}),
    ],
)
def test_a_recorded_answer_that_a_check_cannot_grade_is_not_passed_over(
    tmp_path, monkeypatch, check, usual, gap
):
    monkeypatch.setenv("CALIBRANT_DATABASE_URL", f"sqlite:///{tmp_path}/here.db")
    targets = {"mine": {"kind": "recorded", "path": "mine.jsonl"}}
    gate = {"checks": {check["kind"]: {"min_rate": 0.5}}}
    write_suite(tmp_path, numbered_cases(60), targets=targets, checks=[check], gate=gate)
    lines = [line | usual for line in answers(60)]
    write_lines(tmp_path / "mine.jsonl", lines)
    early = calibrant.evaluate(tmp_path, stop_early=True)
    asked = {row.case for row in early.rows()}
    next(line for line in lines if line["case"] not in asked).update(gap)
    write_lines(tmp_path / "mine.jsonl", lines)
    again = calibrant.evaluate(tmp_path, stop_early=True)
    assert (early.verdict.verdict, again.verdict.verdict) == ("pass", "inconclusive")


@pytest.mark.parametrize("gap", [None, {"status": "error"}, {"faults": {"crashes": 1}}])
async def test_a_gap_in_answers_already_made_is_not_passed_over(tmp_path, stub, gap):
    async with serving(tmp_path, suite_in(tmp_path / "suite", stub)) as api, api.client() as client:
        lines = answers(300)
        early = await api.decide(stop_early=True, answers={"mine": lines})
        asked = {row.case async for row in client.rows(early.run)}
        unasked = next(line for line in lines if line["case"] not in asked)
        lines.remove(unasked)
        lines += [unasked | gap] if gap else []
        verdict = await api.decide(stop_early=True, answers={"mine": lines})
    assert "no call to mine, whose answers were already made" in early.notes[0].detail
    assert (early.verdict, verdict.verdict) == ("pass", "inconclusive")


def test_a_cached_answer_in_a_recording_is_not_passed_over_beside_a_baseline(cli):
    lines = answers(300)
    targets = {"mine": {"kind": "recorded", "path": "mine.jsonl"}}
    write_suite(cli.folder, numbered_cases(300), targets=targets, gate=GATE)
    write_lines(cli.folder / "mine.jsonl", lines)
    cli("run", "--out", "whole", expect=0)
    run = ("run", "--stop-early", "--baseline", "whole", "--out", "out")
    cli(*run, expect=0)
    asked = {row["case"] for row in cli.rows()}
    next(line for line in lines if line["case"] not in asked)["cached_from"] = "agent"
    write_lines(cli.folder / "mine.jsonl", lines)
    cli(*run)
    assert len(cli.rows()) == 300


async def marks_in_the_lists(api, client):
    [run] = [run async for run in client.runs()]
    pages = [(await api.call("GET", path))[1] for path in ("/", "/suites/example")]
    return [run.stopped_early is True, *("<small>stopped early</small>" in each for each in pages)]


async def test_over_http(tmp_path, stub):
    async with serving(tmp_path, suite_in(tmp_path / "suite", stub)) as api, api.client() as client:
        early = await api.decide(stop_early=True)
        status = await client.status(early.run)
        assert status.rows == status.done == len(stub.requests) < 150
        assert [note.code for note in early.notes] == ["stopped_early"]
        assert await marks_in_the_lists(api, client) == [True] * 3
        assert (await client.resume(early.run)).rows == 300
        whole = await client.wait(early.run)
        assert await marks_in_the_lists(api, client) == [False] * 3
    assert (whole.verdict, whole.revision, len(stub.requests)) == ("pass", 2, 300)


def test_on_six_services_through_the_loss_of_the_aggregator(deployment, stub, cli):
    deployment.configure(suite_in(cli.folder, stub))
    cli("run", "--stop-early", "--out", "out", expect=0)
    deployment.start()
    stub.requests.clear()
    stub.script = lambda request: mostly_right(request, slow_s=0.3)
    request = deployment.request(stop_early=True)
    until(lambda: len(stub.requests) > 32)
    deployment.running("aggregator")[0].kill()
    deployment.start("aggregator")
    event = deployment.event("run.decided", request)
    assert (event["verdict"], event["notes"][0]["code"]) == ("pass", "stopped_early")
    asked = [row["case"] for row in deployment.rows(event["run"])]
    assert asked == [row["case"] for row in cli.rows()]
    assert len(stub.requests) == len(asked)


@pytest.mark.soak
@pytest.mark.timeout(900)
@pytest.mark.parametrize(("least", "code"), [(0.2, 0), (0.6, 1)])
def test_gsm8k_needs_a_tenth_of_its_calls_when_wrong_answers_are_slower(
    cli, stub, reference, least, code
):
    cases = read_lines(reference / "gsm8k" / "cases.jsonl")
    recorded = read_lines(reference / "gsm8k" / "6b_verification.jsonl")
    outputs = {line["case"]: line["output"] for line in recorded}
    by_question = {case["input"]: case for case in cases}

    def answer(request):
        case = by_question[request.prompt]
        right = outputs[case["id"]].rpartition("A:")[2].strip() == str(case["expected"])
        return Reply(completion(outputs[case["id"]]), delay_s=0 if right else 0.05)

    stub.script, calls = answer, []
    checks = [{"kind": "final_answer", "name": "answer", "marker": "A:", "compare": "number"}]
    gate = {"checks": {"answer": {"min_rate": least}}, "early_stop": True}
    write_suite(
        cli.folder, [], checks=checks, gate=gate, targets={"m": stub.target(concurrency=256)}
    )
    for order in range(21):
        # Any edit gives another order.
        write_lines(cli.folder / "cases.jsonl", [{**cases[0], "tags": [f"t{order}"]}, *cases[1:]])
        stub.requests.clear()
        cli("run", expect=code)
        calls.append(len(stub.requests))
    print(f"min_rate {least}: calls {json.dumps(sorted(calls))}")
    assert statistics.median(calls) < len(cases) / 10
