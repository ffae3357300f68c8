"""`calibrant compare --prefer`, and people's preferences by sheet."""

import csv
import json
from decimal import Decimal

import pytest

from tests.support.cli import read_lines
from tests.support.judging import blocks, calling, result, said
from tests.support.preferring import always_first, choosing, is_good, mostly_better, write_sides
from tests.support.providers import StubServer

PREFER = ("compare", "old", "new", "--prefer", "helpful")


def codes(found):
    return [warning["code"] for warning in found["warnings"]]


def test_a_judge_that_goes_by_place_or_by_length_is_exposed_and_a_fair_one_is_not(cli, stub):
    write_sides(cli.folder, stub, *mostly_better(24))
    cli("run", "--no-judge")

    stub.script = choosing(is_good)
    fair = cli(*PREFER, "--json", expect=0).json
    assert (fair["win_rate"], fair["preferred"], codes(fair)) == (0.75, "B", [])
    assert fair["interval"] == pytest.approx([0.551006, 0.880006], abs=1e-5)  # Wilson's, of 18/24.
    assert (fair["longer_won"]["rate"], fair["order_changed"]["rate"]) == (1, 0)
    assert fair["calibration"] == "unmeasured"
    assert len(stub.requests) == 2 * (24 + 12)
    assert Decimal(fair["cost"]["usd"]) > 0

    stub.script = always_first
    first = cli(*PREFER, expect=0).out
    assert "warning: The judge prefers whichever answer comes first" in first
    assert "The order changed the choice in 24 of 24 pairs" in first
    assert "A and B cannot be told apart (unmeasured)" in first

    stub.script = choosing(len)
    longer = cli(*PREFER, "--json", expect=0).json
    assert (longer["win_rate"], longer["preferred"]) == (0.75, None)
    assert codes(longer) == ["prefers_longer"]
    again = cli("report", longer["run"], "--out", "out", expect=0).out
    assert "warning: The judge prefers the longer answer" in again
    assert "The judge prefers the longer answer" in (cli.folder / "out/report.html").read_text()
    listed = cli("runs", "--json").json[0]
    assert (listed["purpose"], listed["prefer"]) == ("calibration", "helpful")


def test_pairs_that_need_no_call_or_get_no_score_favour_no_side(cli, stub):
    old = ["", "bad", "", "same", "bad", "bad and unreadable", *["bad"] * 6, "bad"]
    new = ["bad", "", "", "same", None, "good", *["good"] * 6, "good"]
    write_sides(cli.folder, stub, old, new)
    cli("run", "--no-judge", "--target", "old", "--out", "a")
    cli("run", "--no-judge", "--target", "new")
    cases = (cli.folder / "cases.jsonl").read_text()
    (cli.folder / "cases.jsonl").write_text(cases.replace("q12", "another question"))
    fair = choosing(is_good)
    stub.script = lambda request: "Hm." if "unreadable" in request.prompt else fair(request)

    found = cli("compare", "a", "latest", "--prefer", "helpful", "--json", expect=0).json
    counts = [found[key] for key in ("b_wins", "a_wins", "ties", "unscored", "empty", "identical")]
    assert counts == [7, 1, 2, 2, 3, 1]
    assert (found["win_rate"], found["preferred"]) == (0.8, None)
    assert found["left_out"] == {"changed": 1}
    asked = {dict(blocks(request.prompt))["question"] for request in stub.requests}
    assert asked == {f"q{n}" for n in range(5, 12)}


def test_the_budget_stops_it_and_a_resume_buys_nothing_twice(cli, stub):
    stub.script = choosing(is_good)
    member = stub.target(model="the-judge", price={"input": 1000, "output": 0}, concurrency=1)
    write_sides(cli.folder, stub, *mostly_better(8), chain=[member])
    cli("run", "--no-judge")
    stopped = cli(*PREFER, "--json", "--budget-usd", "0.02", expect=3).json
    assert (stopped["unscored"], stopped["preferred"]) == (8, None)
    done = cli(*PREFER, "--json", "--resume", stopped["run"], "--budget-usd", "50", expect=0).json
    assert (done["run"], done["unscored"], done["win_rate"]) == (stopped["run"], 0, 0.75)
    assert len(stub.requests) == 2 * (8 + 8)


def test_a_comparison_that_run_resumes_has_its_findings_on_its_page(cli, stub):
    stub.script = choosing(is_good)
    write_sides(cli.folder, stub, *mostly_better(8))
    cli("run", "--no-judge")
    run = cli(*PREFER, "--json", "--budget-usd", "0.02", expect=3).json["run"]
    cli("run", "--resume", run, "--budget-usd", "50", "--out", "out", expect=0)
    assert "A and B cannot be told apart" in (cli.folder / "out/report.html").read_text()


def test_episodes_are_shown_whole_to_a_judge_of_neither_family(cli, stub):
    def episode(word, model):
        messages = [said("user", "q0"), calling("look"), result(word), said("assistant", "Done.")]
        return {"messages": messages, "model": model, "state": {"is": word}}

    with StubServer() as kin:
        chain = [kin.target(model="claude-x"), kin.target(model="gpt-x"), stub.target()]
        sides = [episode("lost", "gpt-4")], [episode("found", "claude-3")]
        write_sides(cli.folder, stub, *sides, chain=chain)
        cli("run", "--no-judge")
        stub.script = always_first
        assert cli(*PREFER, "--json", expect=0).json["order_changed"]["count"] == 1
        assert not kin.requests
    shown = [dict(blocks(request.prompt)) for request in stub.requests]
    results = {(each["first_tool_result_1"], each["second_tool_result_1"]) for each in shown}
    assert results >= {("lost", "found"), ("found", "lost")}
    assert {each["second_final_state"] for each in shown} == {'{"is":"lost"}', '{"is":"found"}'}


def test_the_figure_is_unmeasured_until_people_have_labelled_and_the_judge_agrees(cli, stub):
    stub.script = choosing(is_good)
    write_sides(cli.folder, stub, *mostly_better(44))
    cli("run", "--no-judge")
    run = cli(*PREFER, "--json").json["run"]
    sheet = cli("labels", "export", run, "--size", 40, expect=0).out
    assert not [word for word in ("old", "new", "the-judge", "because") if word in sheet]
    rows = list(csv.DictReader(sheet.splitlines(keepends=True)))
    for row in rows:
        row["prefers"] = "First" if is_good(row["first.output"]) else "second"
    assert 12 < sum(row["prefers"] == "First" for row in rows) < 28

    def give_back(rows):
        with (cli.folder / "sheet.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        return cli("labels", "import", ".", "sheet.csv", "--by", "model")

    def standing():
        return cli("report", run, "--json").json["calibration"]

    assert "not what was drawn" in give_back([rows[0] | {"first.output": "other"}]).err
    assert "40 preferences" in give_back(rows).out
    assert "--replace" in give_back([rows[0] | {"prefers": "tie"}]).err
    assert standing() == "unmeasured"
    calibrate = ("calibrate", "--prefer", "helpful", "--commit")
    cli("lock", expect=0)
    (damaged := cli.folder / "preferences.calibration.json").write_text("{")
    stub.requests.clear()
    assert "is damaged" in cli(*calibrate, expect=2).err
    assert not stub.requests
    damaged.unlink()
    [measured] = cli(*calibrate, "--json", expect=0).json["runs"]
    assert standing() == "calibrated"
    cli("report", measured, "--out", "out")
    assert "is a tie unless both choose" in (cli.folder / "out/report.html").read_text()
    # Its pairs are the labelled ones under other ids, so they would count twice.
    assert "no target's own answers" in cli("labels", "export", measured, expect=2).err

    # Pairs that people skipped may be the very ones that the judge gets wrong.
    labels = read_lines(path := cli.folder / "preferences.jsonl")
    skipped = [each | {"prefers": None} if n % 4 == 0 else each for n, each in enumerate(labels)]
    path.write_text("".join(json.dumps(each) + "\n" for each in skipped))
    assert standing() == "stale"
    assert "like the skipped rows" in cli(*calibrate, expect=0).out
    assert standing() == "failed"

    write_sides(cli.folder, stub, *mostly_better(44), agreement={"threshold": 0.05})
    cli("lock", expect=0)
    assert "holds" in cli(*calibrate, expect=0).out
    assert "loosened" in cli("report", run).out
