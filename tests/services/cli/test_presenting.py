import csv
import json
import re
import shutil

import pytest

from calibrant.services.engine.output import write_csv, write_out
from calibrant.shared.errors import BadInput, CalibrantError
from calibrant.shared.report.files import OUT_FILES, render
from calibrant.shared.store import Store
from tests.support.cli import numbered_cases, write_lines, write_suite
from tests.support.reports import HOSTILE, finished_fixture  # noqa: F401


@pytest.fixture
async def store(finished):
    [database] = (finished.folder / ".calibrant").glob("*.db")
    opened = await Store.open(f"sqlite:///{database}")
    yield opened
    await opened.close()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


async def test_out_holds_the_bytes_that_are_served_and_no_path_of_this_machine(finished, store):
    run, written = await store.runs.get("latest"), contents(finished.folder / "out")
    assert sorted(written) == sorted(OUT_FILES)
    for name, content in written.items():
        assert content == b"".join([chunk async for chunk in render(store, run, name)]), name
        assert str(finished.folder).encode() not in content, name


def test_rows_jsonl_keeps_an_answer_exactly(finished):
    assert HOSTILE in [row["output"] for row in finished.rows()]


def test_json_is_the_scorecard_with_the_verdict_added(finished):
    verdict = json.loads((finished.folder / "out" / "verdict.json").read_text())
    assert finished("report", "latest", "--json").json == finished.scorecard() | {
        "verdict": verdict
    }


async def test_a_failed_export_leaves_the_earlier_files(finished, store, tmp_path, monkeypatch):
    async def disk_full(*_):
        raise OSError(28, "No space left on device")

    out = shutil.copytree(finished.folder / "good", tmp_path / "baseline")
    monkeypatch.setattr("calibrant.shared.report.files.report_html", disk_full)
    with pytest.raises(CalibrantError, match="No space left"):
        await write_out(store, await store.runs.get("latest"), out)
    assert contents(out) == contents(finished.folder / "good")


async def test_csv_is_written_on_request(store, tmp_path):
    run, path = await store.runs.get("latest"), tmp_path / "new" / "rows.csv"
    await write_csv(store, run, path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert len(list(csv.DictReader(file))) == 24
    for unusable in (path.parent, path / "rows.csv"):
        with pytest.raises(BadInput, match="a place that you can write to"):
            await write_csv(store, run, unusable)


def test_a_large_report_says_what_it_left_out_and_keeps_a_rare_result(cli):
    answers = [{"case": f"c{n}", "output": "" if n == 1400 else f"{n}: 42"} for n in range(1500)]
    write_lines(cli.folder / "answers.jsonl", answers)
    targets = {"agent": {"kind": "recorded", "path": "answers.jsonl"}}
    write_suite(cli.folder, numbered_cases(1500), targets=targets)
    cli("run", "--out", "out", expect=0)
    html = (cli.folder / "out" / "report.html").read_text()
    listed = re.findall(r'<span class="gist"><b>(\w+)</b> <bdi class="quiet">(\w+)<', html)
    assert listed == [(f"c{n}", f"q{n}") for n in (*range(100), 1400)]
    assert "leaves out 1,399 of the 1,500 cases" in html
    assert len(cli.rows()) == 1500
