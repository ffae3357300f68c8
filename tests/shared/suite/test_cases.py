import pytest

from calibrant.shared.cases import Case
from calibrant.shared.files.problems import Problems
from calibrant.shared.suite.case_records import read_cases
from tests.support.suite_files import refusal, write


def cases(path):
    problems = Problems()
    found = [case for _, case in read_cases(path, problems)]
    problems.raise_any()
    return found


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.jsonl", '{"ID": 7, "input": {"q": "007"}, "tags": "a, b", "claims": {"KMP": "yes"}}'),
        ("c.yaml", "- {id: 7, input: {q: 007}, tags: [a, b], claims: {KMP: True}, locale: }"),
        ("c.csv", "id,q,tags,claims.KMP,claims.other,expected\n7,007,a|b,TRUE,,\n"),
        ("c.csv", "Id;input.q;Tags;Claims.KMP\n 7 ;007;['a', 'b'];1\n"),
        ("c.tsv", 'id\tq\ttags\tclaims\n7\t007\t["a", "b"]\t{"KMP": true}\n'),
    ],
)
def test_one_case_reads_the_same_in_every_format(tmp_path, name, content):
    case = Case("7", {"q": "007"}, claims={"KMP": True}, tags=("a", "b"))
    assert cases(write(tmp_path / name, content)) == [case]


def test_a_case_with_no_id_gets_one_from_its_content(tmp_path):
    [line] = cases(write(tmp_path / "c.jsonl", '{"input": "x", "expected": "1"}'))
    assert line.id
    assert cases(write(tmp_path / "c.csv", "input,expected\nx,1\n")) == [line]


def test_an_input_column_alone_is_a_text_input(tmp_path):
    path = write(tmp_path / "c.csv", "id,input,expected\n007,N/A,1e3\n")
    assert cases(path) == [Case("007", "N/A", "1e3")]


@pytest.mark.parametrize("name", ["c.jsonl", "c.json", "c.yaml"])
def test_an_input_field_that_holds_a_list_is_one_case(tmp_path, name):
    path = write(tmp_path / name, '{"id": "a", "input": {"items": [1, 2]}}')
    assert cases(path) == [Case("a", {"items": [1, 2]})]


def test_yaml_keeps_the_spelling_of_texts_and_the_value_of_data(tmp_path):
    content = """
    - {id: 1.10, input: {version: 3.10, n: 3}, expected: 2.50, locale: no}
    - id: b
      input: 1e3
      expected: [{name: pay, arguments: {amount: 2.50}}]
      checks: [{kind: json_schema, schema: {minimum: 0.10}}]
    """
    first, second = cases(write(tmp_path / "c.yaml", content))
    assert first == Case("1.10", {"version": "3.10", "n": 3}, "2.50", locale="no")
    assert (second.input, second.expected[0]["arguments"]) == ("1e3", {"amount": 2.5})
    assert second.checks[0]["schema"] == {"minimum": 0.1}


@pytest.mark.parametrize(
    ("name", "content", "field", "words"),
    [
        ("c.jsonl", '{"id": "a", "input": "x", "expeted": 1}', "expeted", "`expected`?"),
        ("c.jsonl", '{"id": "a", "input": "x", "fen": 1}', "fen", "go under `input`"),
        ("c.jsonl", '{"id": null, "input": "x"}', "id", "is missing"),
        ("c.yaml", "- {id: a, input: x, checks: [{kind: contain}]}", "checks[0].kind", "contains"),
        ("c.json", '{"name": "n", "cases": []}', "cases", "other keys beside it"),
        ("c.yaml", "{cases: [], name: n}", "cases", "other keys beside it"),
        ("c.csv", "id,input,claims.kmp\na,x,maybe\n", "claims.kmp", "true or false"),
        ("c.csv", "id,input,checks\na,x,contains\n", "checks", "should be a list"),
        ("c.csv", "id,input,expected\na,,1\n", "input", "is missing"),
        ("c.csv", "name,input\na,x\nb,y\n", None, "no `id` column"),
    ],
)
def test_a_record_that_is_no_case_is_refused(tmp_path, name, content, field, words):
    [problem] = refusal(cases, write(tmp_path / name, content))
    assert problem.field == field
    assert words in str(problem)
