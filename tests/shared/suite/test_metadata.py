import pytest
from msgspec.structs import replace

from calibrant.shared.cases import Case
from calibrant.shared.hashing import digest
from calibrant.shared.suite.approval import content_hash
from calibrant.shared.suite.loading import load_suite
from calibrant.shared.suite.spec import Suite
from tests.support.suite_files import CASES, CHECKED, refusal, write_suite


def test_metadata_is_content_only_where_it_is_set():
    plain, spec = Case("a", "?", tags=("t",)), Suite(name="s", cases="")
    assert plain.content_hash() == digest({"id": "a", "input": "?", "tags": ["t"]})[:16]
    noted = replace(plain, metadata={"limit": 3})
    assert noted.pair_hash() == plain.pair_hash()
    assert content_hash(spec, [noted]) != content_hash(spec, [plain])


def test_metadata_in_yaml_is_data(tmp_path):
    cases = "- {id: a, input: hi, expected: x, metadata: {most: 1.50, codes: [7]}}\n"
    [case] = load_suite(write_suite(tmp_path, cases=cases, file="cases.yaml")).cases
    assert case.metadata == {"most": 1.5, "codes": [7]}


def test_metadata_must_be_an_object_and_is_out_of_the_prompts_reach(tmp_path):
    [problem] = refusal(load_suite, write_suite(tmp_path, cases=[CASES[0] | {"metadata": "x"}]))
    assert (problem.field, problem.line) == ("metadata", 1)
    suite = write_suite(
        tmp_path, CHECKED + "prompt: '{{ metadata }}'", [CASES[0] | {"metadata": {"a": 1}}]
    )
    assert "needs a field that the input lacks" in refusal(load_suite, suite)[0].message


@pytest.mark.parametrize("column", ["metadata", "Metadata", "metadata.source"])
def test_a_tables_metadata_column_stays_an_input_field_with_a_warning(tmp_path, column):
    table = f"id,question,expected,{column}\na,Why?,So.,wiki\n"
    suite = load_suite(write_suite(tmp_path, cases=table, file="cases.csv"))
    [case], [warning] = suite.cases, suite.warnings
    assert (case.input, case.metadata) == ({"question": "Why?", column: "wiki"}, {})
    assert f"`{column}` is an input field" in warning.message


def test_a_metadata_column_that_the_prompt_uses_is_meant_to_be_seen(tmp_path):
    body, table = CHECKED + "prompt: '{{ metadata }}'", "id,expected,metadata\na,So.,wiki\n"
    assert load_suite(write_suite(tmp_path, body, table, "cases.csv")).warnings == ()
