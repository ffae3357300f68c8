import contextlib
import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from calibrant.shared.errors import BadInput
from calibrant.shared.files.records import read_records
from calibrant.shared.files.text import MAX_RECORD
from tests.support.suite_files import refusal, write

CLEAN = [{"id": "a", "input": "é, x"}, {"id": "b", "input": "y"}]
A, B = map(json.dumps, CLEAN)
seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def records(path):
    return [record for _, record in read_records(path, ("id", "input"))]


@pytest.mark.parametrize(
    ("name", "content", "lines"),
    [
        ("f.jsonl", f"{A}\n{B}", [1, 2]),
        ("f.JSONL", f"\ufeff{A}\r\n\r\n  {B} \r\n", [1, 3]),
        ("f.jsonl", f"[\n{A},\n{B}\n]", [2, 3]),
        ("f.jsonl", "\n".join(json.dumps(record, indent=1) for record in CLEAN), [1, 5]),
        ("f.json", f"[{A},\n\n{B}]", [1, 3]),
        ("f.json", f'{{"cases": [\n{A},\n{B}]}}', [2, 3]),
        ("f.json", f"{A}\n{B}\n", [1, 2]),
        ("f.yaml", "- {id: a, input: 'é, x'}\n# note\n- ID: b\n  input: y\n", [1, 3]),
        ("f.yml", f"cases:\r\n- {A}\r\n- {B}\r\n", [2, 3]),
        ("f.yaml", f"---\n{A}\n---\n{B}\n---\n", [2, 4]),
        ("f.csv", 'id,input\na,"é, x"\nb,y\n', [2, 3]),
        ("f.csv", '\ufeffID,Input \r\n\r\na,"é, x"\r\n,\r\nb,y', [3, 5]),
        ("f.csv", "id;input\ra;é, x\rb;y\r", [2, 3]),
        ("f.csv", "sep=;\nid;input\na;é, x\nb;y\n", [3, 4]),
        ("f.csv", "id\tinput\na\té, x\nb\ty\n", [2, 3]),
        ("f.tsv", '"id"\t"input"\t\na\té, x\t\nb\ty\n', [2, 3]),
        ("f.csv", 'id, input\na, "é, x"\nb , y \n', [2, 3]),
        ("f.csv", 'Golden set,\n# by us, today\nid,input\na,"é, x"\nb,y\n', [4, 5]),
        ("f.csv", ',id,input\n0,a,"é, x"\n1,b,y\n', [2, 3]),
        ("f.csv", 'id,input\na,"é, x"\nid,input\nb,y\n', [2, 4]),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, name, content, lines):
    found = read_records(write(tmp_path / name, content), ("id", "input"))
    assert list(found) == list(zip(lines, CLEAN, strict=True))


@pytest.mark.parametrize("text", ["007", "N/A", "1e3", "no", "1.10", "2024-01-02", "0x1F", "True"])
@pytest.mark.parametrize(("name", "form"), [("f.csv", "id,input\na,{}"), ("f.yaml", "input: {}")])
def test_text_that_looks_like_something_else_stays_text(tmp_path, name, form, text):
    assert records(write(tmp_path / name, form.format(text)))[0]["input"] == text


def test_a_cell_of_several_lines_is_one_cell_and_later_lines_are_still_counted(tmp_path):
    path = write(tmp_path / "f.csv", 'id,input\r\na,"one\r\ntwo"\r\nb,y\r\n')
    assert [(line, r["input"]) for line, r in read_records(path)] == [(2, "one\ntwo"), (4, "y")]


@pytest.mark.parametrize(
    ("name", "content", "line", "cause"),
    [
        ("f.jsonl", f"{A}\n{B[:-3]}", 2, "not valid JSON"),
        ("f.jsonl", f"{A} {B}", 1, "Extra data"),
        ("f.jsonl", '{"id": 1, "id": 2}', 1, "`id` is written twice"),
        ("f.jsonl", '{"id": 1, "ID": 2}', 1, "same name but for capitals"),
        ("f.jsonl", f'{A}\n"text"', 2, "must be an object"),
        ("f.jsonl", '{"a":' * 70 + "1" + "}" * 70, 1, "nested more than 64"),
        ("f.json", "[" * 100_000, 1, "nested more than 64"),
        ("f.json", f"[{A},\n{B}", 2, "Expecting ',' or ']'"),
        ("f.json", f'{{"cases": [{A}], "more": [{B}]}}', 1, "only key"),
        ("f.yaml", "- id: a\n  id: b\n", 2, "already on line 1"),
        ("f.yaml", "- id: a\n\tinput: b\n", 2, "not valid YAML"),
        ("f.yaml", "- input: !important\n", 1, "YAML tag"),
        ("f.yaml", "- id: a\n- id: \0\n", 2, "U+0000"),
        ("f.yaml", '- id: "\\UFFFFFFFF"\n', None, "not valid YAML"),
        ("f.yaml", "&a [*a]", 1, "names no anchor"),
        ("f.yaml", "- " * 5000 + "a", 1, "nested more than 64"),
        ("f.csv", "id,input\na,one, two\n", 2, "cell 3 has no name"),
        ("f.csv", 'id,input\na,"open\nb,y\n', 2, "starts with a quote"),
        ("f.csv", "id,input,input\na,b,c\n", 1, "two columns"),
        ("f.csv", "id,input\na,é\n".encode("cp1252"), None, "not in UTF-8"),
        ("f.csv", "id,input\na,b\n".encode("utf-16"), None, "not in UTF-8"),
        ("f.csv", "id,input\na,b\n".encode("utf-16-le"), None, "not in UTF-8"),
        ("f.json", '[{"id": "a"}]'.encode("utf-16-le"), 1, "Save it as UTF-8"),
        ("f.docx", "", None, "Save it as one of"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_broken_or_ambiguous_file_is_refused_with_its_cause(tmp_path, name, content, line, cause):
    [problem] = refusal(records, write(tmp_path / name, content))
    assert (problem.file, problem.line) == (str(tmp_path / name), line)
    assert cause in str(problem)


def test_a_missing_file_is_refused(tmp_path):
    assert "No such file" in refusal(records, tmp_path / "f.csv")[0].message


def test_every_bad_line_is_reported(tmp_path):
    path = write(tmp_path / "f.jsonl", f"{A}\nno\n{B}\n{{'id': 1}}\n")
    assert [problem.line for problem in refusal(records, path)] == [2, 4]


def test_a_file_that_is_wrong_throughout_is_given_up_on(tmp_path):
    *shown, rest = refusal(records, write(tmp_path / "f.jsonl", "no\n" * 50_000))
    assert (len(shown), rest.message) == (10, "… and at least 990 more")


def test_an_alias_bomb_is_refused_and_ordinary_aliases_are_not(tmp_path):
    levels = ["- &l0 {input: x}"]
    levels += [f"- &l{n + 1} {{input: [{f'*l{n}, ' * 10}]}}" for n in range(12)]
    assert len(records(write(tmp_path / "f.yaml", "\n".join(levels[:3])))) == 3
    [problem] = refusal(records, write(tmp_path / "f.yaml", "\n".join(levels)))
    assert "aliases repeat" in problem.message


def test_a_long_cell_is_read_and_a_line_past_the_limit_is_refused(tmp_path):
    [record] = records(write(tmp_path / "f.csv", "id,input\na," + "x" * 200_000))
    assert len(record["input"]) == 200_000
    [problem] = refusal(records, write(tmp_path / "f.jsonl", "x" * (MAX_RECORD + 1)))
    assert "limit of 16 MB" in problem.message


@pytest.mark.parametrize("name", ["f.jsonl", "f.json", "f.yaml"])
def test_half_a_character_is_replaced_and_whole_ones_and_nul_are_kept(tmp_path, name):
    path = write(tmp_path / name, r'{"input": "\ud83d\ude00 \ud83d \u0000"}')
    assert records(path) == [{"input": "😀 \ufffd \0"}]


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


def as_yaml(data):
    out = io.StringIO()
    yaml = YAML(typ="safe", pure=True)
    yaml.width, yaml.allow_unicode = 10_000, False
    yaml.dump(data, out)
    return out.getvalue()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("generated")


@seeded
@given(st.lists(st.fixed_dictionaries({"input": values}), max_size=3), st.booleans())
def test_whatever_a_library_writes_as_json_or_yaml_is_read_back(folder, data, escaped):
    lines = "\n".join(json.dumps(record, ensure_ascii=escaped) for record in data)
    assert records(write(folder / "f.jsonl", lines)) == data
    assert records(write(folder / "f.json", json.dumps(data, indent=2))) == data
    assert records(write(folder / "f.yaml", as_yaml(data))) == data


@seeded
@given(
    st.lists(st.text(st.sampled_from("a é,;\t\"'\n\\#\0\u2028")), max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_library_writes_as_a_table_is_read_back(folder, texts, delimiter, quoting):
    data = [{"id": str(number), "input": text} for number, text in enumerate(texts)]
    out = io.StringIO()
    writer = csv.DictWriter(out, ["id", "input"], delimiter=delimiter, quoting=quoting)
    writer.writeheader()
    writer.writerows(data)
    assert records(write(folder / "f.csv", out.getvalue())) == data


@settings(seeded, max_examples=200)
@given(st.text(st.sampled_from("{}[]:,\"'\\-?&*!|>%#<\n\t a1.\0u"), max_size=25))
def test_any_text_gives_records_or_a_refusal(folder, text):
    for suffix in ("jsonl", "json", "yaml", "csv"):
        with contextlib.suppress(BadInput):
            assert all(isinstance(r, dict) for r in records(write(folder / f"f.{suffix}", text)))
