from decimal import Decimal

import msgspec
import pytest

from calibrant.shared.files.problems import Problems
from calibrant.shared.rows import Answer, Recorded, Row, Usage
from calibrant.shared.suite.recordings import read_recording
from tests.support.suite_files import refusal, write


def recording(path, target="t"):
    problems = Problems()
    found = list(read_recording(path, target, problems))
    problems.raise_any()
    return found


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "r.jsonl",
            '{"case": 7, "output": 42, "usage": {"input": 3.0}, "cost_usd": 0.1, "latency_ms": 9}',
        ),
        ("r.csv", "Case,Output,usage.input,cost_usd,Latency ms,model\n7,42,3,0.10,9,\n"),
        ("r.yaml", "- {case: 7, output: 42, usage: {input: 3}, cost_usd: 0.10, latency_ms: 9}"),
    ],
)
def test_a_recording_reads_the_same_in_every_format(tmp_path, name, content):
    known = {"usage": Usage(input=3), "cost_usd": Decimal("0.1"), "latency_ms": 9}
    answer = Answer(output="42", replayed=True, **known)
    assert recording(write(tmp_path / name, content)) == [Recorded("7", answer)]


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ({"output": " \n\u200b"}, "empty"),
        ({"output": None}, "empty"),
        ({"output": "", "status": "ok"}, "empty"),
        ({"output": "", "status": "truncated"}, "empty"),
        ({"output": "x", "status": "truncated"}, "truncated"),
        ({"status": "timeout"}, "timeout"),
        ({"error": "HTTP 500"}, "error"),
        ({"tool_calls": [{"name": "search"}]}, "ok"),
    ],
)
def test_the_status_follows_from_the_line(tmp_path, line, status):
    [recorded] = recording(write(tmp_path / "r.jsonl", [{"case": "a", **line}]))
    assert recorded.answer.status == status


def test_of_the_rows_of_a_run_a_target_replays_its_namesake(tmp_path):
    rows = [Row(case="a", target=name, output=name, repeat=1) for name in ("old", "new")]
    path = write(tmp_path / "rows.jsonl", msgspec.to_builtins(rows))
    assert recording(path, "new") == [Recorded("a", Answer(output="new", replayed=True), 1)]
    assert "several targets" in refusal(recording, path, "other")[0].message


def test_the_rows_of_a_single_target_replay_under_any_name(tmp_path):
    path = write(tmp_path / "rows.jsonl", [{"case": "a", "target": "old", "output": "x"}])
    assert len(recording(path, "other")) == 1


@pytest.mark.parametrize(
    ("line", "field", "words"),
    [
        ({"case": "a", "output": "again"}, "case", "already answered on line 1"),
        ({"case": "b", "response": "x"}, "output", "is missing"),
        ({"case": "b", "output": "x", "usage": {"prompt": 1}}, "usage.prompt", "unknown key"),
        ({"case": "b", "output": "x", "latency_ms": -1}, "latency_ms", "out of range"),
        ({"case": "b", "output": "x", "cost_usd": "-1"}, None, "zero or more"),
    ],
)
def test_a_bad_line_is_refused(tmp_path, line, field, words):
    path = write(tmp_path / "r.jsonl", [{"case": "a", "output": "x"}, line])
    [problem] = refusal(recording, path)
    assert (problem.line, problem.field) == (2, field)
    assert words in problem.message
