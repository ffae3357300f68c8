"""`judge.separate_calls`, with a scripted model as the judge."""

import json
import re
from decimal import Decimal

import pytest

from calibrant.shared.calibration.references import chain_fingerprint, chains_of
from calibrant.shared.calibration.status import read_standing
from calibrant.shared.suite.loading import load_suite
from tests.support.cli import numbered_cases, read_lines, write_lines
from tests.support.judging import balanced_labels, block, make_judge, reply, write_suite
from tests.support.providers import error

RUBRIC = {"safety": {"description": "Safe?"}, "persona": {"description": "In character?"}}
LABELS = balanced_labels("safety", "persona", count=24)
AGENT = {"agent": {"kind": "recorded", "path": "answers.jsonl"}}


def asked(request):
    [name] = re.findall(r"^## (\w+)$", request.prompt, re.MULTILINE)
    return name


def sound(request):
    return reply(**{asked(request): 5 if "good" in block(request.prompt, "answer") else 1})


def write(cli, chain, rubric=RUBRIC, labels=(), answer=None, held_out=None, **settings):
    cases = numbered_cases(3)
    write_lines(cli.folder / "cases.jsonl", cases)
    answers = [{"case": case["id"], "output": "good 42", **(answer or {})} for case in cases]
    write_lines(cli.folder / "answers.jsonl", answers)
    judge = {"chain": chain, "dimensions": rubric, "separate_calls": True}
    judge |= {"agreement": {"held_out": held_out}} if held_out else {}
    write_suite(cli.folder, judge, labels, targets=AGENT, **settings)


def states(cli):
    standing = read_standing(load_suite(cli.folder))
    return {name: each.state for name, each in standing.dimensions.items()}


def test_a_dimension_has_the_fingerprint_of_a_rubric_that_holds_it_alone():
    apart = make_judge("a", "b", separate_calls=True)
    assert chains_of(apart) == {name: chain_fingerprint(make_judge(name)) for name in "ab"}
    assert chain_fingerprint(apart) != chain_fingerprint(make_judge("a", "b"))


def test_a_change_to_one_dimension_leaves_the_others_calibrated_and_comparable(cli, stub):
    stub.script, chain = sound, [stub.target()]
    rules = {"dimensions": {name: {"max_new_failures": 0} for name in RUBRIC}}
    write(cli, chain, labels=LABELS, gate=rules)
    cli("lock", expect=0)
    cli("calibrate", "--commit", expect=0)
    cli("run", "--out", "before", expect=0)

    edited = RUBRIC | {"persona": {"description": "Warm?"}, "new": {"description": "New?"}}
    write(cli, chain, edited, LABELS, gate=rules)
    assert states(cli) == {"safety": "calibrated", "persona": "stale", "new": "unmeasured"}
    stub.requests.clear()
    cli("calibrate", "--commit", "--dimension", "persona", expect=0)
    assert list(map(asked, stub.requests)) == ["persona"] * len(LABELS)

    shown = cli("run", "--baseline", "before", "--out", "after", expect=3).out
    assert "persona was not judged alike in both" in shown
    verdict = json.loads((cli.folder / "after/verdict.json").read_text())
    assert {each["dimension"] for each in verdict["reasons"]} == {"persona"}
    compared = json.loads((cli.folder / "after/scorecard.json").read_text())["comparison"][
        "targets"
    ]["agent"]
    assert (list(compared["dimensions"]), compared["judged_otherwise"]) == (["safety"], ["persona"])

    write(cli, chain, {"safety": RUBRIC["safety"]}, LABELS)
    assert states(cli) == {"safety": "calibrated"}


def test_each_dimension_falls_back_by_itself_and_a_resume_buys_only_what_is_missing(cli, stub):
    def script(request):
        return error(400) if (request.body["model"], asked(request)) in down else sound(request)

    down = {("first", "persona"), ("second", "persona")}
    stub.script, price = script, {"input": 1, "output": 1}
    write(cli, [stub.target(model=name, price=price) for name in ("first", "second")])
    cli("run", expect=3)
    down.remove(("second", "persona"))
    stub.requests.clear()
    cli("run", "--resume", "latest", "--out", "out", expect=0)

    assert set(map(asked, stub.requests)) == {"persona"}
    for row in read_lines(cli.folder / "out" / "rows.jsonl"):
        by, parts = row["judged_by"], row["judged_by"]["dimensions"]
        assert {name: each["member"] for name, each in parts.items()} == {"safety": 0, "persona": 1}
        assert [each["score"] for each in row["judge"].values()] == [5, 5]
        assert Decimal(by["cost_usd"]) == 2 * Decimal(parts["safety"]["cost_usd"]) > 0


def test_the_budget_stops_a_row_between_its_calls(cli, stub):
    stub.script = sound
    write(cli, [stub.target(price={"input": 1000, "output": 1000}, concurrency=1)])
    cli("run", "--budget-usd", "0.000001", expect=3)
    assert len(stub.requests) == 1
    cli("run", "--resume", "latest", "--budget-usd", "100", expect=0)
    assert len(stub.requests) == len({request.prompt for request in stub.requests}) == 6


def test_a_dimension_keeps_to_replies_by_its_own_calibration(cli, stub):
    stub.script, episode = sound, {"contexts": ["A passage."]}
    labels = balanced_labels("safety", count=24)
    labels += [each | episode for each in balanced_labels("persona", count=24, prefix="e")]
    write(cli, [stub.target()], labels=labels, answer=episode)
    cli("lock", expect=0)
    cli("calibrate", "--commit", expect=0)
    stub.requests.clear()
    cli("run", "--out", "out", expect=0)

    seen = {(asked(request), "A passage." in request.prompt) for request in stub.requests}
    assert seen == {("safety", False), ("persona", True)}
    rates = json.loads((cli.folder / "out/scorecard.json").read_text())["targets"]["agent"][
        "dimensions"
    ]
    assert [rate["calibration"] for rate in rates.values()] == ["calibrated"] * 2


@pytest.mark.soak
@pytest.mark.parametrize(
    ("stop", "at", "calls"), [("terminate", "safety", 6), ("kill", "persona", 7)]
)
def test_a_stop_between_a_rows_calls_loses_no_dimension(cli, stub, stop, at, calls):
    def script(request):
        if asked(request) == at:
            stub.script = sound
            getattr(process, stop)()
        return sound(request)

    stub.script, log = script, cli.folder / "log"
    write(cli, [stub.target(concurrency=1)])
    process = cli.fork(["run"], log, log)
    assert process.wait(100) != 0
    cli("run", "--resume", "latest", expect=0)
    assert (list(map(asked, stub.requests)).count("safety"), len(stub.requests)) == (3, calls)
