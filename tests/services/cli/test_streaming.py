"""Streams and the Responses API, from a suite to its reports."""

import csv

from tests.support.cli import numbered_cases, write_suite
from tests.support.judging import reply
from tests.support.streams import as_asked, response

THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed-thought"}


def script(request):
    judging = request.body["model"] == "judge-model"
    return as_asked(request, response(THOUGHT, reply(tone=4) if judging else "42"))


def test_a_streamed_target_and_judge_show_in_rows_and_reports(cli, stub):
    stub.script = script
    plain = stub.target(api="responses")
    judge = {
        "chain": [plain | {"model": "judge-model", "stream": True}],
        "dimensions": {"tone": {"description": "Is it polite?"}},
        "allow_same_family": True,
    }
    targets = {"streamed": plain | {"stream": True}, "plain": plain | {"model": "other"}}
    write_suite(cli.folder, numbered_cases(3), targets=targets, judge=judge, cache=True)
    assert "first token p50 / p95" in cli("run", "--out", "out", expect=0).out
    rows, cards = cli.rows(), cli.scorecard()["targets"]
    assert {(row["output"], row["judge"]["tone"]["score"]) for row in rows} == {("42", 4)}
    judged = [request.body for request in stub.requests if request.body["model"] == "judge-model"]
    assert {(body["stream"], body["text"]["format"]["strict"]) for body in judged} == {(True, True)}

    assert ["first_token_ms" in row for row in rows] == [True, False] * 3
    times = [row["first_token_ms"] for row in rows[::2]]
    figures = {"p50": sorted(times)[1], "p95": max(times), "rows": 3}
    assert [card["first_token_ms"] for card in cards.values()] == [figures, None]
    assert "first token p50 / p95" in (cli.folder / "out/scorecard.md").read_text()
    assert (cli.folder / "out/report.html").read_text().count("(first token ") == 3
    assert cli("show", "latest", "c0", expect=0).out.count("first token") == 1
    cli("report", "latest", "--csv", "rows.csv", expect=0)
    with (cli.folder / "rows.csv").open(encoding="utf-8-sig") as file:
        cells = [line["first_token_ms"] for line in csv.DictReader(file)]
    assert cells == [str(row.get("first_token_ms", "")) for row in rows]

    files = [path for path in cli.folder.rglob("*") if path.is_file()]
    assert any(".calibrant" in path.parts for path in files)
    assert not [path for path in files if b"sealed-thought" in path.read_bytes()]

    replay = {"streamed": {"kind": "recorded", "path": "out/rows.jsonl"}}
    write_suite(cli.folder, numbered_cases(3), targets=replay)
    cli("run", "--out", "again", expect=0)
    assert cli.scorecard("again")["targets"]["streamed"]["first_token_ms"] == figures
