import csv
import json

import pytest

from calibrant.shared.report.whole_rows import whole_pages, whole_rows
from calibrant.shared.store import Store
from tests.support.cli import Cli, numbered_cases, write_lines, write_suite

CASES = [
    {"id": "text", "input": '=6 × 7, "please"}\n', "expected": "42"},
    {"id": "fields", "input": {"city": "São Paulo", "days": [1, 2]}, "expected": -42},
    {"id": "chat", "input": [{"role": "user", "content": "Hi"}]},
    *numbered_cases(300),
]
CHECKS = [{"kind": "contains", "value": "42"}]


def run_on(cli, cases, *options, **sections):
    write_lines(cli.folder / "said.jsonl", [{"case": c["id"], "output": "42"} for c in cases])
    targets = {name: {"kind": "recorded", "path": "said.jsonl"} for name in ("one", "two")}
    write_suite(cli.folder, cases, **{"targets": targets, "checks": CHECKS} | sections)
    cli("run", *options, expect=0)
    cli.env["CALIBRANT_DATABASE_URL"] = f"sqlite:///{cli.folder}/.calibrant/calibrant.db"
    return cli


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    cli = run_on(Cli(tmp_path_factory.mktemp("whole")), CASES, "--repeats", 2, "--out", "out")
    cli("report", "latest", "--csv", "rows.csv", expect=0)
    return cli


def test_every_line_of_rows_jsonl_has_its_own_cases_input_and_expected(ran):
    assert [(row["case"], row["input"], row["expected"]) for row in ran.rows()] == [
        (case["id"], case["input"], case.get("expected")) for case in CASES for _ in range(4)
    ]


def test_the_csv_has_text_as_text_and_structures_as_json(ran):
    with (ran.folder / "rows.csv").open(encoding="utf-8-sig", newline="") as file:
        text, fields, chat = list(csv.DictReader(file))[:12:4]
    assert (text["input"], text["expected"]) == (f"'{CASES[0]['input']}", "42")
    assert (json.loads(fields["input"]), fields["expected"]) == (CASES[1]["input"], "-42")
    assert (json.loads(chat["input"]), chat["expected"]) == (CASES[2]["input"], "")


async def test_the_store_keeps_no_copy_of_the_input_in_a_row(ran):
    store = await Store.open(ran.env["CALIBRANT_DATABASE_URL"])
    run = await store.runs.get("latest")
    stored = [body async for page in store.rows.pages(run) for body in page]
    inputs = [row.input async for row in whole_rows(store, run)]
    await store.close()
    assert not any(b'"input"' in body or b'"expected"' in body for body in stored)
    assert inputs[::4] == [case["input"] for case in CASES]


async def test_long_inputs_are_not_all_held_at_once(cli):
    run_on(cli, numbered_cases(3, input="x" * 300_000), "--repeats", 5)
    store = await Store.open(cli.env["CALIBRANT_DATABASE_URL"])
    pages = [page async for page in whole_pages(store, await store.runs.get("latest"))]
    await store.close()
    assert (sum(map(len, pages)), max(map(len, pages))) == (30, 4)


def test_exports_with_and_without_them_are_recordings_and_baselines(ran, cli):
    bare = [{k: v for k, v in row.items() if k not in ("input", "expected")} for row in ran.rows()]
    (cli.folder / "bare").mkdir()
    write_lines(cli.folder / "bare/rows.jsonl", bare)
    gate = {"checks": {"contains": {"min_rate": 1, "max_new_failures": 0}}}
    for recording, baseline in [
        (ran.folder / "out/rows.jsonl", "bare"),
        (cli.folder / "bare/rows.jsonl", ran.folder / "out"),
        (ran.folder / "rows.csv", "bare"),
    ]:
        targets = {"one": {"kind": "recorded", "path": str(recording)}}
        write_suite(cli.folder, CASES, targets=targets, checks=CHECKS, gate=gate)
        card = cli("run", "--baseline", baseline, "--json", expect=0).json
        assert card["comparison"]["targets"]["one"]["overall"]["cases"] == len(CASES)
