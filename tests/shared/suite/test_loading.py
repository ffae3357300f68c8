import tracemalloc
from decimal import Decimal
from pathlib import Path

import pytest

from calibrant.shared.cases import Case
from calibrant.shared.suite.case_validation import CaseValidator
from calibrant.shared.suite.ids import duplicates
from calibrant.shared.suite.loading import case_problems, load_spec, load_suite
from tests.support.suite_files import CASES, CHECKED, refusal, write, write_suite

MODEL = "{kind: openai, model: m}"
RECORDED = "targets: {old: {kind: recorded, path: old.jsonl}}\n"
CLAIMS = "checks: [{kind: claims, concepts: {kmp: [KMP]}}]\n"
BARE = [{"id": "a", "input": "x"}]
CLAIMING = [{"id": "a", "input": "x", "claims": {"kmp": True}}]


def judge(dimension="", chain=MODEL):
    return f"judge: {{chain: [{chain}], dimensions: {{tone: {{description: d, {dimension}}}}}}}\n"


def test_a_suite_loads_from_its_folder_with_its_cases_and_recordings(tmp_path):
    write_suite(tmp_path, CHECKED + RECORDED)
    write(tmp_path / "old.jsonl", [{"case": "a", "output": "4"}])
    suite = load_suite(tmp_path)
    assert (suite.folder, suite.approval, suite.warnings) == (tmp_path, None, ())
    assert list(suite.cases) == [Case("a", "2 + 2?", "4")]
    assert [recorded.answer.output for recorded in suite.recordings["old"]] == ["4"]


@pytest.mark.parametrize(
    ("body", "cases", "place", "words"),
    [
        (CHECKED, [], "cases.jsonl", "there are no cases"),
        (CHECKED, CASES * 2, "cases.jsonl:2", "`a` is also the id on line 1"),
        (CHECKED, [{**CASES[0], "id": "a\0"}], "cases.jsonl:1", r"`a\x00`: its id cannot be used"),
        (CHECKED, [*CASES, {"id": "b", "input": "x"}], "cases.jsonl:2", "check `contains`"),
        ("", CASES, "cases.jsonl:1", "case `a`: nothing checks or judges it"),
        (judge(chain=""), CASES, "cases.jsonl:1", "nothing checks or judges it"),
        (CLAIMS, BARE, "cases.jsonl:1", "nothing checks or judges it"),
        (CLAIMS.replace("kmp", "ios"), CLAIMING, "cases.jsonl:1", "has no concept"),
        ("checks: [{kind: refusal}]", CLAIMING, "cases.jsonl:1", "no check has the concept `kmp`"),
        (CLAIMS.replace("kmp", "ios") + judge(), CLAIMING, "cases.jsonl:1", "has no concept"),
        ("checks:\n  -\n", CASES, "suite.yaml:4", "`kind` is missing. Use one of"),
        ("checks: [{kind: json_schema, schema: {$schema: 7}}]", CASES, "suite.yaml:3", "dialect"),
        (judge("needs_ground_truth: true"), BARE, "cases.jsonl:1", "no ground truth"),
        (CHECKED + "prompt: '{{ fen }}'", CASES, "cases.jsonl:1", "case `a`: the prompt needs"),
        (CHECKED + "prompt: '{% if %}'", CASES, "suite.yaml:4", "of the template"),
        (CHECKED + "gate: {targets: [x]}", CASES, "suite.yaml:4", "no target is named `x`"),
        (CHECKED + "gate: {checks: {contain: }}", CASES, "suite.yaml:4", "mean `contains`?"),
        (CHECKED + "gate: {dimensions: {tone: }}", CASES, "suite.yaml:4", "no dimension"),
        (judge() + "gate: {lanes: {ci: {require: [ton]}}}", CASES, "suite.yaml:4", "`tone`?"),
        (CHECKED + judge("floor: answer"), CASES, "suite.yaml:4", "is named `answer`"),
        (judge(chain="{kind: recorded, path: x}"), CASES, "suite.yaml:3", "cannot judge"),
        (CHECKED + f"targets: {{a b: {MODEL}}}", CASES, "suite.yaml:4", "cannot be used as a name"),
        (CHECKED + RECORDED, CASES, "suite.yaml:4", "no file `old.jsonl`"),
        (CHECKED + 'prices: "a\\0"', CASES, "suite.yaml:4", "no file"),
    ],
)
def test_a_suite_that_cannot_be_run_is_refused(tmp_path, body, cases, place, words):
    [problem] = refusal(load_suite, write_suite(tmp_path, body, cases))
    assert str(problem).startswith(f"{tmp_path / place}: ")
    assert words in str(problem)


@pytest.mark.parametrize(
    ("body", "cases"),
    [
        (judge(), BARE),
        (judge(), CLAIMING),
        (CLAIMS + "gate: {checks: {claims: {min_rate: 1}, claims.kmp: }}", CLAIMING),
        (CLAIMS + judge("floor: claims"), CLAIMING),
        ("checks: [{kind: refusal}]\n" + judge("needs_ground_truth: true", chain=""), BARE),
        ("gate: {checks: {own: }}", [{**CASES[0], "checks": [{"kind": "equals", "name": "own"}]}]),
        (CHECKED, [{**CASES[0], "input": {"fen": "8/8"}}]),
    ],
)
def test_a_suite_that_can_be_run_loads_with_no_warning(tmp_path, body, cases):
    assert load_suite(write_suite(tmp_path, body, cases)).warnings == ()


@pytest.mark.parametrize("mistake", ["gate: {targets: [x]}", "gaet: {}"])
def test_problems_of_all_the_files_are_reported_together(tmp_path, mistake):
    path = write_suite(tmp_path, CHECKED + mistake, [*CASES, {"id": "b"}, *CASES])
    places = [(Path(problem.file).name, problem.line) for problem in refusal(load_suite, path)]
    assert places == [("suite.yaml", 4), ("cases.jsonl", 2), ("cases.jsonl", 3)]


def test_cases_written_into_the_suite_are_sent_to_a_file(tmp_path):
    path = write(tmp_path / "suite.yaml", "name: s\ncases: [{id: a, input: x}]")
    [problem] = refusal(load_suite, path)
    assert (problem.line, problem.message) == (2, "should name one file")


def test_a_prompt_that_names_no_field_is_warned_of(tmp_path):
    [warning] = load_suite(write_suite(tmp_path, CHECKED + "prompt: 'Q: {input}'")).warnings
    assert (warning.field, "double braces" in warning.remedy) == ("prompt", True)


def test_a_mistake_in_every_case_does_not_hide_the_others(tmp_path):
    cases = [{"id": number, "input": "x"} for number in (*range(200), 0)]
    *_, duplicate, rest = refusal(load_suite, write_suite(tmp_path, "", cases))
    assert (duplicate.line, rest.message) == (201, "… and 191 more")


def test_ids_that_only_share_a_hash_are_not_duplicates():
    assert list(duplicates("abca", [1, 2, 3, 4], suspects={"a", "b"})) == [("a", 1, 4)]


@pytest.mark.parametrize(
    ("lines", "repeats", "warnings"),
    [
        ([{"case": "a"}], 3, []),
        ([{"case": "a", "repeat": 0}, {"case": "a", "repeat": 1}], 2, []),
        ([{"case": "a", "repeat": 0}], 2, ["cases that lack an answer: 1, such as `a`"]),
        ([{"case": "a"}, {"case": "z"}], 1, ["answers to no case of the suite: 1, such as `z`"]),
    ],
)
def test_a_recording_that_does_not_match_the_cases_is_warned_of(tmp_path, lines, repeats, warnings):
    write(tmp_path / "old.jsonl", [{**line, "output": "4"} for line in lines])
    suite = load_suite(write_suite(tmp_path, f"{CHECKED}{RECORDED}repeats: {repeats}"))
    assert [warning.message for warning in suite.warnings] == warnings


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("id,question,Answer\na,2 + 2?,4", "name it `expected`"),
        ("id,input,remarks\na,2 + 2?,easy", "`remarks` is an input field"),
        ("id,input,tags\na,x,tactics\nb,y,Tactics.", "count as two tags"),
        ("id,input,locale\na,x,pt-BR\nb,y,pt_br", "count as two locales"),
    ],
)
def test_a_table_that_may_not_mean_what_it_says_is_warned_of(tmp_path, table, words):
    [warning] = load_suite(write_suite(tmp_path, judge(), table, "cases.csv")).warnings
    assert words in str(warning)


def test_a_header_may_write_the_names_that_the_suite_uses_in_other_capitals(tmp_path):
    table = "ID,Job Title,CLAIMS.KMP\na,Engineer,Yes"
    path = write_suite(tmp_path, CLAIMS + "prompt: '{{ job_title }}'", table, "cases.csv")
    [case] = load_suite(path).cases
    assert (case.input, case.claims) == ({"job_title": "Engineer"}, {"kmp": True})


def test_a_check_limited_to_a_tag_that_no_case_has_is_warned_of(tmp_path):
    body = "checks: [{kind: contains}, {kind: refusal, tags: [fake]}]"
    [warning] = load_suite(write_suite(tmp_path, body, [{**CASES[0], "tags": ["faked"]}])).warnings
    assert (warning.field, warning.remedy) == ("checks[1].tags[0]", "Did you mean `faked`?")


def test_the_price_file_prices_the_targets_and_judges_that_have_no_price(tmp_path):
    write(tmp_path / "prices.yaml", "prices:\n  m: {input: 0.10, output: 2, checked: 2026-01-02}")
    body = f"""
        prices: prices.yaml
        targets:
          listed: {MODEL}
          own: {{kind: openai, model: m, price: {{input: 5, output: 5}}}}
          unlisted: {{kind: openai, model: other}}
        {judge()}
    """
    suite = load_suite(write_suite(tmp_path, body))
    listed, own, unlisted = (target.price for target in suite.spec.targets.values())
    assert (listed.input, own.input, unlisted) == (Decimal("0.10"), 5, None)
    assert suite.spec.judge.chain[0].price == listed
    assert [w.message for w in suite.warnings] == ["the file has no price for `other`"]


def test_cases_from_no_file_are_held_to_the_same_rules(tmp_path):
    spec, good = load_spec(write_suite(tmp_path)), Case("a", "x", "4")

    def problems(*cases):
        return list(case_problems(CaseValidator(spec), cases))

    assert problems(good) == []
    assert [p.field for p in problems(good, good, Case("b", "x"))] == ["id", "checks"]
    assert [p.field for p in problems(Case(" a ", "x", "4"))] == ["id"]
    assert [p.message for p in problems()] == ["there are no cases"]


@pytest.mark.parametrize("file", ["cases.jsonl", "cases.csv"])
def test_a_large_set_is_not_held_in_memory(tmp_path, file):
    text = "x" * 200_000
    cases = [{"id": number, "input": text, "expected": "x"} for number in range(150)]
    if file == "cases.csv":
        cases = "id,input,expected\n" + "".join(f"{case['id']},{text},x\n" for case in cases)
    path = write_suite(tmp_path, CHECKED, cases, file)
    tracemalloc.start()
    try:
        assert len(load_suite(path).cases) == 150
        assert tracemalloc.get_traced_memory()[1] < path.with_name(file).stat().st_size / 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("count", "more"), [(20, False), (21, True)])
def test_warnings_that_are_not_shown_are_owned_up_to(tmp_path, count, more):
    tags = ", ".join(f"t{n}" for n in range(count))
    write_suite(tmp_path, f"checks: [{{kind: contains}}, {{kind: equals, tags: [{tags}]}}]\n")
    warnings = load_suite(tmp_path).warnings
    assert (len(warnings), "more warnings" in str(warnings[-1])) == (20 + more, more)


def test_warnings_about_rows_that_are_not_shown_are_owned_up_to(tmp_path):
    rows = "".join(f'a{n}\t"x\t1\nb{n}\ty"\t2\n' for n in range(11))
    write(tmp_path / "cases.tsv", f"id\tinput\texpected\n{rows}")
    write(tmp_path / "suite.yaml", f"name: s\ncases: cases.tsv\n{CHECKED}")
    *shown, last = load_suite(tmp_path).warnings
    assert (len(shown), last.message) == (10, "there are more warnings")


def test_a_check_that_passed_over_the_first_case_is_still_held_against_the_next(tmp_path):
    body = "checks: [{kind: contains, scope: conversation}, {kind: max_steps, steps: 9}]\n"
    silent, other = {"id": "a", "input": "x", "expected": []}, {"id": "b", "input": "x"}
    write_suite(tmp_path, body, [silent, other])
    [problem] = refusal(load_suite, tmp_path)
    assert "nothing to compare" in problem.message

    gate = "gate: {checks: {contains: {min_rate: 1}}}\n"
    write_suite(tmp_path, body + gate, [silent, other | {"expected": ["y"]}])
    assert len(load_suite(tmp_path).cases) == 2
