"""Why a reply ended reaches the person who reads the run."""

import csv

from calibrant.shared.files.problems import Problems
from calibrant.shared.suite.recordings import read_recording
from tests.support.cli import numbered_cases, write_lines, write_suite
from tests.support.providers import Reply, completion

REPLIES = {
    "q0": Reply({"error": "Content violates usage guidelines. SAFETY_CHECK_TYPE_BIO"}, 403),
    "q1": completion("", finish="length", reasoning="41?"),
    "q2": completion("42", finish="tired"),
    "q3": completion("42", finish="abort"),
    "q4": completion("42"),
}
REASONS = ["SAFETY_CHECK_TYPE_BIO", "length", "tired", "abort", "stop"]


def test_rows_reports_and_warnings_say_why_each_reply_ended(cli, stub):
    stub.script = lambda request: REPLIES[request.prompt]
    targets = {"m": stub.target(max_tokens=64, retries=0, concurrency=1)}
    write_suite(cli.folder, numbered_cases(5), targets=targets)
    shown = " ".join(cli("run", "--out", "out").out.split())
    rows, notices = cli.rows(), cli.scorecard()["notices"]
    assert [row["status"] for row in rows] == ["blocked", "empty", "truncated", "error", "ok"]
    assert [row["finish_reason"] for row in rows] == REASONS
    assert rows[3]["checks"]["contains"]["outcome"] == "error"
    assert "`max_tokens` from 64" in rows[1]["checks"]["contains"]["reason"]
    assert [notice["code"] for notice in notices] == ["output_cap", "unknown_finish_reason"]
    assert all(notice["detail"] in shown for notice in notices)
    assert "`tired`" in shown
    assert ">tired</span>" in (cli.folder / "out/report.html").read_text()
    assert "finish reason: tired" in cli("show", "latest", "c2", expect=0).out
    cli("report", "latest", "--csv", "rows.csv", expect=0)
    with (cli.folder / "rows.csv").open(encoding="utf-8-sig") as file:
        assert [line["finish_reason"] for line in csv.DictReader(file)] == REASONS

    replay = {"m": {"kind": "recorded", "path": "out/rows.jsonl"}}
    write_suite(cli.folder, numbered_cases(5), targets=replay)
    cli("run", "--out", "again")
    assert [row["finish_reason"] for row in cli.rows("again")] == REASONS
    assert cli.scorecard("again")["notices"] == notices


def test_another_tools_finish_reason_leaves_a_recordings_hash_alone(tmp_path):
    def hashed(**more):
        path = write_lines(tmp_path / "then.jsonl", [{"case": "c", "output": "42", **more}])
        return read_recording(path, "then", Problems()).hash

    assert hashed() == hashed(finish_reason="stop") == hashed(finish_reason={"type": "stop"})
