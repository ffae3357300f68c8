import gzip
import json

import pyarrow
import pyarrow.parquet
import pytest

import calibrant
from calibrant.shared.suite.loading import load_suite
from calibrant.shared.suite.prompts import Prompter
from tests.support.suite_files import CHECKED, refusal, write
from tests.support.workbooks import write_workbook

QA = {"input": "question", "expected": "answer"}
SUM = {"question": "2 + 2?", "answer": "4"}
CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "2 + 2?"}]
OPTIONS = {"question": "2 + 2?", "choices": ["3", "4"], "answer": 1}
LETTERED = {
    "input": "{{ question }}{% for c in choices %} {{ 'AB'[loop.index0] }}. {{ c }}{% endfor %}",
    "expected": "{{ 'AB'[answer] }}",
}


def load(path, body="", **settings):
    cases = json.dumps({"path": path.name, **settings})
    return load_suite(
        write(path.parent / "suite.yaml", f"name: n\n{CHECKED}cases: {cases}\n{body}")
    )


def pairs(path, **settings):
    return [(case.input, case.expected) for case in load(path, **settings).cases]


def refused(path, body="", **settings):
    return "\n".join(map(str, refusal(lambda: load(path, body, **settings))))


SHAPES = {
    "value after a mark": (
        "f.jsonl",
        [SUM | {"answer": "Add them.\n#### 4"}],
        {"fields": QA | {"expected": "{{ answer.split('####')[-1] | trim }}"}},
        [("2 + 2?", "4")],
    ),
    "chat": (
        "f.jsonl",
        [{"input": CHAT, "ideal": "4"}, {"input": CHAT, "ideal": ["4", "four"]}],
        {"fields": {"expected": "ideal"}},
        [(CHAT, "4"), (CHAT, ["4", "four"])],
    ),
    "list under a key": (
        "f.json",
        json.dumps({"note": [1], "examples": [{"input": "2 + 2?", "target": "4"}] * 2, "z": {}}),
        {"records": "examples", "fields": {"expected": "target"}},
        [("2 + 2?", "4")] * 2,
    ),
    "list under a path": (
        "f.yaml",
        "data: {test: [{q: {text: 2 + 2?}, answers: [4.10, 5]}]}",
        {"records": "data.test", "fields": {"input": "q.text", "expected": "answers.0"}},
        [("2 + 2?", "4.10")],
    ),
    "several answers in a cell": (
        "f.csv",
        "Question,Correct Answers\n2 + 2?,4; four;\n",
        {"fields": QA | {"expected": "{{ record['Correct Answers'].split(';') }}"}},
        [("2 + 2?", ["4", "four"])],
    ),
    "options": ("f.jsonl", [OPTIONS], {"fields": LETTERED}, [("2 + 2? A. 3 B. 4", "B")]),
    "input of several fields": (
        "f.jsonl",
        [OPTIONS],
        {"fields": {"input": {"q": "question", "o": "choices"}, "expected": "{{choices[answer]}}"}},
        [({"q": "2 + 2?", "o": ["3", "4"]}, "4")],
    ),
    "gzip": ("f.jsonl.gz", gzip.compress(json.dumps(SUM).encode()), {}, [("2 + 2?", "4")]),
    "lines in .json": ("f.json", [SUM, SUM], {}, [("2 + 2?", "4")] * 2),
    "no header": (
        "f.tsv",
        '"Two" and 2, or so?\t4\nOne, 1?\t2\n',
        {"columns": ["question", "answer"], "quoted": False},
        [('"Two" and 2, or so?', "4"), ("One, 1?", "2")],
    ),
    "no header, semicolons": (
        "f.csv",
        "One, 1?;2\n2 + 2?;4\n",
        {"columns": ["question", "answer"]},
        [("One, 1?", "2"), ("2 + 2?", "4")],
    ),
    "columns that the file names after all": (
        "f.csv",
        "Question,Answer\n2 + 2?,4\n",
        {"columns": ["question", "answer"]},
        [("2 + 2?", "4")],
    ),
    "columns under our own names": (
        "f.csv",
        "input,input.hint,answer\n2 + 2?,even,4\n",
        {"fields": {"expected": "answer"}},
        [({"input": "2 + 2?", "hint": "even"}, "4")],
    ),
    "title of two cells": (
        "f.csv",
        "Sums,January\n\nQuestion ;Answer\n2 + 2? ;007\n;\n",
        {},
        [("2 + 2?", "007")],
    ),
    "header replaced": (
        "f.csv",
        "Sums\nx,x\n2 + 2?,4\n",
        {"header": 2, "columns": ["question", "answer"]},
        [("2 + 2?", "4")],
    ),
}


@pytest.mark.parametrize(("name", "content", "settings", "read"), SHAPES.values(), ids=SHAPES)
def test_a_published_shape_needs_only_a_mapping(tmp_path, name, content, settings, read):
    assert pairs(write(tmp_path / name, content), **{"fields": QA} | settings) == read


def test_a_case_has_one_id_in_every_format(tmp_path):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([SUM]), tmp_path / "f.parquet")
    rows = [["Sums", "January"], [], ["Question", "Answer"], ["2 + 2?", 4, None, "ask Kim"]]
    book = write_workbook(tmp_path / "f.xlsx", Notes=[["x"]], Sums=rows)
    [case] = load(book, sheet="Sums", fields=QA).cases
    assert (case.input, case.expected, case.metadata) == ("2 + 2?", "4", {"column 4": "ask Kim"})
    for path in (tmp_path / "f.parquet", write(tmp_path / "f.jsonl", [SUM | {"answer": 4}])):
        assert [each.id for each in load(path, fields=QA).cases] == [case.id] == ["91ac3bf340ac"]


def test_ids_outlast_reordering_growth_and_new_metadata(tmp_path):
    def ids(records):
        cases = load(write(tmp_path / "f.jsonl", records), fields=QA).cases
        return {case.id: (case.input, case.expected) for case in cases}

    records = [SUM, SUM | {"answer": "four"}, SUM, SUM | {"question": "1 + 3?"}]
    before = ids(records)
    grown = ids([SUM | {"answer": "IV"}, SUM, *(r | {"note": "n"} for r in reversed(records))])
    assert (len(before), len(grown)) == (4, 6)
    assert before.items() <= grown.items()


def test_cases_that_differ_only_in_their_turns_keep_their_ids_when_reordered(tmp_path):
    def ids(*scripts):
        file = write(tmp_path / "f.jsonl", [SUM | {"later": turns} for turns in scripts])
        return {case.turns: case.id for case in load(file, fields=QA | {"turns": "later"}).cases}

    before = ids(["Sure?"], ["It is 5."], [])
    assert before == ids([], ["It is 5."], ["Sure?"])
    assert before[()] == "91ac3bf340ac"


def test_what_is_not_mapped_is_metadata_and_reaches_no_target(tmp_path):
    path = write(tmp_path / "f.csv", "ID,question,answer,working,tags\nk,2 + 2?,4,secret,a|b\n")
    suite = load(path, fields=QA)
    [case] = suite.cases
    assert (case.id, case.tags, case.metadata) == ("k", ("a", "b"), {"working": "secret"})
    assert "secret" not in repr(Prompter(suite.spec).call(case))
    assert "'working' is undefined" in refused(path, "prompt: '{{ working }}'", fields=QA)
    [case] = load(path, fields=QA | {"id": None, "tags": None}).cases
    assert (case.id != "k", case.tags, [*case.metadata]) == (True, (), ["ID", "working", "tags"])


@pytest.mark.parametrize(
    ("name", "content", "read"),
    [
        ("f.jsonl", [SUM | {"answer": "So\n#### 4"}], ("2 + 2?", "4")),
        ("f.json", json.dumps({"note": "n", "examples": [SUM]}), ("2 + 2?", "4")),
        ("f.jsonl", [OPTIONS], ("2 + 2?\n\nA. 3\nB. 4", "B")),
        ("f.csv", "Type,Question,Best Answer\nsum,2 + 2?,4\n", ("2 + 2?", "4")),
        ("f.tsv", "What is 2 + 2?\t4\nAnd 1?\t1\n", ("What is 2 + 2?", "4")),
    ],
)
def test_the_mapping_in_the_error_for_no_input_can_be_pasted(tmp_path, name, content, read):
    path = write(tmp_path / name, content)
    message, _, block = refused(path).partition("\n\n")
    assert "there is no `input`. The fields are `" in message
    case, *_ = load_suite(write(tmp_path / "suite.yaml", f"name: n\n{CHECKED}{block}")).cases
    assert (case.input, case.expected) == read


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"question": "input"}, "suite.yaml:3: cases.fields.question: unknown key"),
        ({"input": "{{ Best Answer }}"}, "suite.yaml:3: cases.fields.input: line 1"),
        ({"input": "prompt"}, "f.jsonl:1: input: the record has no `prompt`. Its fields are `q"),
        ({"input": "{{ prompt }}"}, "'prompt' is undefined"),
        ({"input": "{{ [prompt] }}"}, "'prompt' is undefined"),
        ({"input": "{{ question.__class__ }}"}, "unsafe"),
        ({"input": "{{ question.strip }}"}, "not data"),
        (QA | {"expected": "{{ 'AB'[question | int] }}"}, "`2 + 2?` does not suit `int`"),
        (QA | {"expected": "{{ 'AB'[answer | int] }}"}, "there is no option 4"),
    ],
)
def test_a_mapping_that_does_not_fit_is_refused_at_its_place(tmp_path, fields, cause):
    assert cause in refused(write(tmp_path / "f.jsonl", [SUM]), fields=fields)


@pytest.mark.parametrize("name", ["f.json", "f.yaml"])
def test_records_must_name_a_list(tmp_path, name):
    path = write(tmp_path / name, json.dumps({"note": "n", "examples": [SUM]}))
    assert "Did you mean `examples`?" in refused(path, records="example")
    assert "not a list" in refused(path, records="note")


def test_a_formula_error_is_refused_where_it_would_be_used(tmp_path):
    path = write(tmp_path / "f.csv", "question,answer,note\nx,4,#REF!\ny,#N/A,\n")
    for expected in ("answer", "{{ record['answer'] | trim }}"):
        [line] = refused(path, fields=QA | {"expected": expected}).splitlines()
        assert "f.csv:3: answer: holds the formula error `#N/A`" in line
    assert pairs(path, fields=QA, formula_errors="keep") == [("x", "4"), ("y", "#N/A")]
    book = write_workbook(tmp_path / "f.xlsx", One=[["input", "expected"], ["x", "#REF!"]])
    assert "f.xlsx:2: expected: holds the formula error" in refused(book)


def test_a_recording_is_mapped_and_finds_its_cases_by_their_input(tmp_path):
    path = write(tmp_path / "f.jsonl", [SUM, SUM | {"question": "1 + 3?"}, SUM])
    write(
        tmp_path / "r.csv", "Q,Reply,Tokens,target\n1 + 3?,a,7,x\n2 + 2?,b,,y\n2 + 2?,,,z\n9?,d,,\n"
    )
    fields = "{input: Q, output: Reply, usage: {input: Tokens, output: Tokens}}"
    body = f"targets: {{old: {{kind: recorded, path: r.csv, fields: {fields}}}}}"
    suite = load(path, body, fields=QA)
    answers = {line.case: line.answer for line in suite.recordings["old"]}
    found = [answers[case.id] for case in suite.cases]
    assert [(a.output, a.usage and a.usage.input) for a in found] == [
        ("b", None),
        ("a", 7),
        ("", None),
    ]
    assert "no case of the suite: 1, such as `line 5: 9?`" in str(suite.warnings[0])


def test_one_file_gives_python_both_the_cases_and_the_answers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [SUM | {"said": "4", "note": "secret"}, SUM | {"said": "5", "note": "secret"}]
    path, seen = write(tmp_path / "f.json", json.dumps({"rows": rows})), []
    file = {"path": path, "records": "rows"}
    suite = calibrant.Suite(name="n", cases=file | {"fields": QA}, checks=[{"kind": "contains"}])
    old = file | {"kind": "recorded", "fields": {"output": "said"}}
    result = calibrant.evaluate(suite, targets={"old": old, "new": lambda c: seen.append(c) or "4"})
    passed = {n: card.checks["contains"].passed for n, card in result.scorecard.targets.items()}
    assert passed == {"old": 1, "new": 2}
    assert "secret" not in repr(seen)


def test_a_mapped_check_takes_its_settings_as_written_and_its_value_from_the_record(tmp_path):
    path = write(tmp_path / "f.jsonl", json.dumps(SUM | {"must_say": ["four"]}))
    check = {"kind": "contains", "scope": "conversation", "ignore_case": False, "value": "must_say"}
    [case] = load(path, fields=QA | {"checks": [check | {"name": "said"}]}).cases
    assert case.checks == (check | {"name": "said", "value": ["four"]},)
    assert "has no" in refused(path, fields=QA | {"checks": [check | {"value": "must_sya"}]})
