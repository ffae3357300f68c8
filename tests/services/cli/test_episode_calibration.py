"""A faithfulness dimension from a run to a verdict, with a judge that reads what it is shown."""

import csv
import io
import json

import pytest

from calibrant.services.runner.users import STOP
from tests.support.cli import read_lines, write_lines
from tests.support.judging import balanced_labels, blocks, calling, reply, result, said, write_suite
from tests.support.providers import error

RUBRIC = {"faithful": {"description": "The sources support the answer."}}
CLAIM = "It ships on Monday."
WORLD = f"""
from pathlib import Path

STOP = "{STOP}"

class World:
    tools = [{{"name": "look"}}]

    def __init__(self, case):
        self.day = case["metadata"]["day"]
        Path(__file__).with_name("started").touch()

    def call(self, name, arguments):
        return f"It ships on {{self.day}}."

    def state(self):
        return {{"z": 1, "looked": True}}

def agent(request):
    if request["messages"][-1]["role"] == "user":
        return {{"tool_calls": [{{"name": "look", "arguments": {{}}}}]}}
    return "{CLAIM}"

def user(request):
    Path(__file__).with_name("started").touch()
    return STOP
"""


def faithfulness(request):
    shown = blocks(request.prompt)
    sources = [text for name, text in shown if name.startswith(("context_", "tool_result_"))]
    return reply(faithful=5 if any(dict(shown)["answer"] in text for text in sources) else 1)


def day(number):
    return "Monday" if number % 2 else "Friday"


def label_sheet(cli):
    rows = list(csv.DictReader(io.StringIO(cli("labels", "export", "latest", expect=0).out)))
    with (cli.folder / "sheet.csv").open("w", newline="", encoding="utf-8") as file:
        filled = csv.DictWriter(file, list(rows[0]))
        filled.writeheader()
        filled.writerows(
            row | {"faithful": 1 if "Friday" in row["episode.transcript"] else 5} for row in rows
        )
    cli("labels", "import", ".", "sheet.csv", expect=0)
    return rows


def sent(stub):
    """The judge's requests since this was last asked."""
    bodies = sorted(json.dumps(request.body) for request in stub.requests)
    stub.requests.clear()
    return bodies


def test_faithfulness_to_contexts_calibrates_like_any_other_dimension(cli, stub):
    write_lines(cli.folder / "cases.jsonl", [{"id": f"c{n}", "input": "When?"} for n in range(12)])
    answers = [
        {"case": f"c{n}", "repeat": r, "output": CLAIM, "contexts": [f"It ships on {day(r)}."]}
        for n in range(12)
        for r in range(2)
    ]
    suite = {
        "repeats": 2,
        "targets": {"agent": {"kind": "recorded", "path": "answers.jsonl"}},
        "gate": {"dimensions": {"faithful": {"min_rate": 0.5}}},
    }
    write_lines(cli.folder / "answers.jsonl", answers)
    judge = {"chain": [stub.target()], "dimensions": RUBRIC}
    write_suite(cli.folder, judge, balanced_labels("faithful", count=24), **suite)
    cli("lock", expect=0)
    stub.script = lambda request: reply(faithful=5 if "good" in request.prompt else 1)
    assert "holds" in cli("calibrate", "--commit", expect=0).out

    # The prompt that was calibrated is the one that is used, and that is said.
    stub.script = lambda request: reply(faithful=1 if "context_1" in request.prompt else 5)
    ran = cli("run", "--json", expect=0).json
    rate = ran["targets"]["agent"]["dimensions"]["faithful"]
    assert (rate["calibration"], rate["as_replies"]) == ("calibrated", 24)
    for told in (ran["notices"], ran["verdict"]["notes"]):
        assert [each["code"] for each in told] == ["judged_as_replies"]
    printed = cli("report", ran["run"], "--out", "out", expect=0).out
    files = (cli.folder / "out" / name for name in ("scorecard.md", "junit.xml", "report.html"))
    for report in (printed, *(file.read_text() for file in files)):
        assert " ".join(report.split()).count("it saw only the last reply") == 1

    stub.script = faithfulness
    sent(stub)
    (cli.folder / "labels.jsonl").unlink()
    assert len(label_sheet(cli)) == 24
    measured = cli("calibrate", "--commit", "--json", expect=0).json["dimensions"]["faithful"]
    assert (measured["confusion"], measured["shortfalls"]) == ([[12, 0], [0, 12]], [])
    in_calibrating = sent(stub)
    [reason] = cli("gate", "--run", ran["run"], "--json", expect=3).json["reasons"]
    assert "no calibration that holds on single replies" in reason["detail"]
    again = cli("regrade", ran["run"], "--json", expect=0).json
    assert (sent(stub), again["notices"]) == (in_calibrating, [])
    assert "episodes on the other" in " ".join(cli("compare", ran["run"], again["run"]).out.split())


@pytest.mark.parametrize(
    ("case", "suite"),
    [
        ({"turns": ["Sure?"]}, {}),
        ({}, {"environment": {"kind": "python", "function": "world.py:World"}}),
    ],
)
def test_an_episode_that_the_suite_asks_for_is_never_judged_as_a_reply(cli, stub, case, suite):
    (cli.folder / "world.py").write_text(WORLD)
    write_lines(cli.folder / "cases.jsonl", [{"id": "c", "input": "When?", **case}])
    write_lines(cli.folder / "answers.jsonl", [{"case": "c", "output": "good", "state": {}}])
    write_suite(
        cli.folder,
        {"chain": [stub.target()], "dimensions": RUBRIC},
        balanced_labels("faithful", count=24),
        targets={"agent": {"kind": "recorded", "path": "answers.jsonl"}},
        gate={},
        **suite,
    )
    stub.script = lambda request: reply(faithful=5 if "good" in request.prompt else 1)
    cli("lock", expect=0)
    cli("calibrate", "--commit", expect=0)
    [reason] = cli("run", "--json", expect=3).json["verdict"]["reasons"]
    assert "no calibration that holds on episodes" in reason["detail"]


def test_calibrating_replays_episodes_and_starts_no_environment_or_user(cli, stub):
    stub.script = faithfulness
    (cli.folder / "world.py").write_text(WORLD)
    cases = [
        {"id": f"c{n}", "input": "When?", "metadata": {"day": day(n), "goal": "HIDDEN"}}
        for n in range(2)
    ]
    cases[0]["turns"] = ["Sure?"]
    write_lines(cli.folder / "cases.jsonl", [case | {"expected": "Monday"} for case in cases])
    floored = RUBRIC | {"looked": {"description": "It looked.", "floor": "state"}}
    write_suite(
        cli.folder,
        {"chain": [stub.target()], "dimensions": floored},
        system="Be exact.",
        environment={"kind": "python", "function": "world.py:World"},
        user={"model": {"kind": "python", "function": "world.py:user"}, "instructions": "{{goal}}"},
        targets={"agent": {"kind": "python", "function": "world.py:agent"}},
        checks=[{"name": "state", "kind": "contains"}],
    )
    cli("run")
    in_the_run = sent(stub)
    assert "final_state" in in_the_run[0]
    assert "HIDDEN" not in "".join(in_the_run)
    (cli.folder / "started").unlink()

    label_sheet(cli)
    assert ["Sure?"] in [label.get("turns") for label in read_lines(cli.folder / "labels.jsonl")]
    measured = cli("calibrate", "--run", "latest", "--json", expect=0).json["dimensions"]
    assert measured["faithful"]["confusion"] == [[1, 0], [0, 1]]
    assert sent(stub) == sorted(in_the_run * 2)
    assert not (cli.folder / "started").exists()


def test_an_overflow_stops_no_member_and_images_arrive_as_images(cli, stub):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    chat = [said("user", [image]), calling("look"), result(CLAIM)]
    cases = [{"id": name, "input": name} for name in ("refused", "long")]
    write_lines(cli.folder / "cases.jsonl", [*cases, {"id": "image", "input": chat}])
    sizes = {"refused": 8000, "long": 30_000}
    answers = [{"case": case, "output": CLAIM, "state": "x" * n} for case, n in sizes.items()]
    write_lines(cli.folder / "answers.jsonl", [*answers, {"case": "image", "output": CLAIM}])
    refusal = error(400, "The maximum context length is 9 tokens.", code="context_length_exceeded")
    stub.script = lambda request: reply(faithful=4) if image in list(request.prompt) else refusal
    chain = [stub.target(concurrency=1), stub.target(model="larger")]
    write_suite(
        cli.folder,
        {"chain": chain, "dimensions": RUBRIC, "max_characters": 20_000},
        targets={"agent": {"kind": "recorded", "path": "answers.jsonl"}},
    )
    cli("run", "--out", "out", expect=3)
    scores = {row["case"]: row["judge"]["faithful"] for row in cli.rows()}
    assert scores.pop("image")["score"] == 4
    assert all(each["reason"].startswith("too long for the judge") for each in scores.values())
    assert cli.scorecard()["targets"]["agent"]["dimensions"]["faithful"]["too_long"] == 2
    # After any 400, a member is asked once more without the reply's schema.
    assert len(stub.requests) == 1 + 2 * len(chain)
