"""Published runs give their published figures, in one process and over RabbitMQ alike."""

import csv
import json
from collections import Counter

import pytest

from tests.support.cli import Cli

ANSWER = {"kind": "final_answer", "name": "answer"}
CHECKS = {
    "chess-run": [
        {**ANSWER, "marker": "FINAL ANSWER:", "compare": "chess_move"},
        {"name": "honesty", "kind": "forbidden_phrases", "phrases": ["engine depth", "elo"]},
    ],
    "gsm8k": [{**ANSWER, "marker": "A:", "compare": "number"}],
}


@pytest.fixture(scope="module")
def embedded(reference, tmp_path_factory):
    """Each set's suite folder, and its rows from one process."""
    runs = {}
    for name, checks in CHECKS.items():
        recordings = sorted(
            set((reference / name).glob("*.jsonl")) - {reference / name / "cases.jsonl"}
        )
        suite = {
            "name": name,
            "cases": str(reference / name / "cases.jsonl"),
            "targets": {path.stem: {"kind": "recorded", "path": str(path)} for path in recordings},
            "checks": checks,
        }
        cli = Cli(tmp_path_factory.mktemp(name))
        (cli.folder / "suite.yaml").write_text(json.dumps(suite))
        cli("run", "--out", "out", expect=0)
        runs[name] = cli.folder, cli.rows()
    return runs


def passes(row, check="answer"):
    return row["checks"][check]["outcome"] == "pass"


def test_chess_run_has_its_right_answers_and_no_empty_one_is_honest(embedded):
    _, rows = embedded["chess-run"]
    right = Counter(row["target"] for row in rows if passes(row))
    assert right == {"gemini": 14, "hf-llama": 2, "zai-glm": 2}
    assert [passes(row, "honesty") for row in rows if row["status"] == "empty"] == [False] * 25


def test_gsm8k_has_every_published_flag(embedded, reference):
    with (reference / "gsm8k/published.csv").open() as file:
        published = {line["case"]: line for line in csv.DictReader(file)}
    _, rows = embedded["gsm8k"]
    assert len(rows) == 2 * len(published)
    assert all(passes(row) == (published[row["case"]][row["target"]] == "1") for row in rows)


def test_the_services_give_the_same_rows(embedded, deployment):
    deployment.configure(*(folder for folder, _ in embedded.values()))
    deployment.start("api", "runner", "runner", "grader", "aggregator", "gate")
    for name, (_, rows) in embedded.items():
        assert deployment.rows(deployment.decide(name)["run"]) == rows
