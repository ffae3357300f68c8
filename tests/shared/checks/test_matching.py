"""The checks that hold an answer against a value or a pattern."""

import tracemalloc

import msgspec
import pytest

from calibrant.shared.checks import parse_check
from tests.support.checks import grade, marked, problems


@pytest.mark.parametrize(
    ("output", "expected", "options", "outcome"),
    [
        (" Paris\n", "Paris", {}, "pass"),
        ("paris", "Paris", {}, "fail"),
        ("paris", "Paris", {"ignore_case": True}, "pass"),
        ("Paris.", "Paris", {}, "fail"),
        ("a\r\nb", "a\nb", {}, "pass"),
        ("42", "42", {}, "pass"),
        ("1,000.0", 1000, {}, "pass"),
        ("25", 5, {}, "fail"),
        ("7", "007", {}, "fail"),
        ("False", False, {}, "pass"),
        ("0", "other", {"value": 0}, "pass"),
        ('```json\n{"b": [1.0], "a": null}\n```', {"a": None, "b": [1]}, {}, "pass"),
        ('{"a": 1}', {"a": True}, {}, "fail"),
        ("no JSON", [], {}, "fail"),
    ],
)
def test_equals(output, expected, options, outcome):
    assert grade({"kind": "equals", **options}, output, expected).outcome == outcome


@pytest.mark.parametrize(
    ("output", "expected", "options", "outcome"),
    [
        ("It is **paris**.", "Paris", {}, "pass"),
        ("It is paris.", "Paris", {"ignore_case": False}, "fail"),
        ("I know.", "no", {}, "fail"),
        ("Refunds take a day.", "refund", {"whole_words": False}, "pass"),
        ("It is 25.", 5, {}, "fail"),
        ("It is 5.", -5, {}, "fail"),
        ("It is -5 or 1.5.", "5", {}, "fail"),
        ("It is (42).", 42, {}, "pass"),
        ("It costs $1,000.", "1000", {}, "pass"),
        ("From 2019-2020.", 2020, {}, "pass"),
        ("On 12/05/2020.", 2020, {}, "pass"),
        ("Take 1,2,3.", 2, {}, "pass"),
        ("It is 1/2.", 1, {}, "fail"),
        ("It has 8 million people.", "8000000", {}, "pass"),
        ("答案是42。", 42, {}, "pass"),
        ("Use C++ here.", "c++", {}, "pass"),
        ("red and blue", ["red", "blue"], {}, "pass"),
        ("red", ["red", "blue"], {}, "fail"),
        ("red", ["red", "blue"], {"match": "any"}, "pass"),
        ("red", "blue", {"value": "red"}, "pass"),
    ],
)
def test_contains(output, expected, options, outcome):
    assert grade({"kind": "contains", **options}, output, expected).outcome == outcome


@pytest.mark.parametrize(
    ("phrase", "output", "found"),
    [
        ("elo", "O modelo is easy to develop.", []),
        ("elo", "Um belo éelo, eloísa, elo\u0301.", []),
        ("elo", "My _ELO_ is high.", ["ELO"]),
        ("elo", "他的Elo很高", ["Elo"]),
        ("必胜", "这是必胜的", ["必胜"]),
        ("engine depth", "At **engine**\n  depth 20", ["engine**\n  depth"]),
        ("engine depth", "An engine-depth of 20", ["engine-depth"]),
        ("can't lose", "You can’t lose.", ["can’t lose"]),
        ("vitória", "VITO\u0301RIA certa", ["VITO\u0301RIA"]),
        ("straße", "STRASSE", ["STRASSE"]),
        ("100%", "I am 100% sure.", ["100%"]),
        ("a.c", "abc", []),
    ],
)
def test_forbidden_phrases_are_whole_words_in_any_script(phrase, output, found):
    result = grade({"kind": "forbidden_phrases", "phrases": [phrase]}, output)
    assert (result.outcome, marked(output, result)) == ("fail" if found else "pass", found)


@pytest.mark.parametrize(
    ("output", "outcome"),
    [("**Yes.**", "pass"), ("3.0", "pass"), ("yes or no", "fail"), (".3", "fail"), ("-3", "fail")],
)
def test_one_of_takes_its_values_or_the_expected_list(output, outcome):
    assert grade({"kind": "one_of", "values": ["yes", "no", 3]}, output).outcome == outcome
    assert grade({"kind": "one_of"}, output, ["yes", "no", "3"]).outcome == outcome


@pytest.mark.parametrize(
    ("output", "expected", "options", "outcome"),
    [
        ("1.1", 1, {"tolerance": 0.1}, "pass"),
        ("1.11", "1", {"tolerance": 0.1}, "fail"),
        ("It is about -105 m.", -100, {"relative_tolerance": 0.05}, "pass"),
        ("-106", -100, {"relative_tolerance": 0.05}, "fail"),
        ("33%", "1/3", {"tolerance": 0.01}, "pass"),
        ("0.335", "33%", {"tolerance": 1}, "pass"),
        ("0.9", "33%", {"tolerance": 1}, "fail"),
        ("3 or 300", 3, {"tolerance": 1}, "fail"),
        ("22 over 7\nA: 3.14", 3.1416, {"tolerance": 0.01, "marker": "A:"}, "pass"),
        ("3.14", 3.14, {"marker": "A:"}, "fail"),
    ],
)
def test_numeric(output, expected, options, outcome):
    assert grade({"kind": "numeric", **options}, output, expected).outcome == outcome


@pytest.mark.parametrize("kind", ["final_answer", "numeric"])
def test_a_blank_marker_is_refused(kind):
    with pytest.raises(msgspec.ValidationError, match="`marker` is blank"):
        parse_check({"kind": kind, "marker": " "})


@pytest.mark.parametrize("kind", ["equals", "contains", "one_of", "numeric"])
def test_a_case_without_a_value_is_a_problem(kind):
    assert "`expected`" in problems({"kind": kind})


def test_regex_marks_its_match():
    check = {"kind": "regex", "pattern": r"ord-\d+", "ignore_case": True}
    assert marked("See ORD-12.", grade(check, "See ORD-12.")) == ["ORD-12"]
    assert grade(check, "See it.").outcome == "fail"


@pytest.mark.parametrize(
    ("option", "pattern", "answer"), [("lower_case", "οδος", "İ ΟΔΟΣ"), ("utf16", "^a..", "a😀")]
)
def test_regex_can_read_the_answer_as_javascript_does(option, pattern, answer):
    check = {"kind": "regex", "pattern": pattern}
    assert grade(check, answer).outcome == "fail"
    result = grade(check | {option: True}, answer)
    assert (result.outcome, result.spans) == ("pass", ())


@pytest.mark.parametrize(
    ("answer", "outcome"), [(" [1e999] ", "pass"), ("```\n1\n```", "fail"), ("NaN", "fail")]
)
def test_bare_json_is_what_the_grammar_allows(answer, outcome):
    assert grade({"kind": "json_schema", "bare": True}, answer).outcome == outcome


def test_a_runaway_regex_is_an_error():
    check = {"kind": "regex", "pattern": "^(a|aa)+$", "timeout_s": 0.02}
    assert grade(check, "a" * 80 + "!").outcome == "error"


PERSON = {
    "type": "object",
    "required": ["age"],
    "properties": {"age": {"$ref": "#/$defs/age"}, "id": {"pattern": "^(a|aa)+$"}},
    "$defs": {"age": {"type": "integer"}},
}


@pytest.mark.parametrize(
    ("output", "outcome", "reason"),
    [
        ('{"age": 3}', "pass", "fits"),
        ('```json\n{"age": 3, "id": "aa"}\n```', "pass", "fits"),
        ('{"age": "3"}', "fail", "$.age"),
        ('{"age": 3, "id": "b"}', "fail", "$.id"),
        ("{}", "fail", "required"),
        ('Sure! {"age": 3}', "fail", "not JSON"),
        ('{"age": NaN}', "fail", "not JSON"),
        pytest.param("[" * 100_000, "fail", "not JSON", id="deep"),
        ('{"age": 3, "id": "' + "a" * 80 + '!"}', "error", "too long"),
    ],
)
def test_json_schema(output, outcome, reason):
    result = grade({"kind": "json_schema", "schema": PERSON}, output)
    assert result.outcome == outcome
    assert reason in result.reason


@pytest.mark.parametrize(("answer", "outcome"), [("Y", "pass"), ("1", "pass"), ("no", "fail")])
def test_one_of_reads_its_list_from_a_cell(answer, outcome):
    assert grade({"kind": "one_of"}, answer, '["yes", "y", 1]').outcome == outcome


def test_long_answers_are_not_kept_after_grading():
    tracemalloc.start()
    try:
        for number in range(20):
            grade({"kind": "equals"}, f"{number} {'x' * 200_000}", 5)
        assert tracemalloc.get_traced_memory()[0] < 1_000_000
    finally:
        tracemalloc.stop()
