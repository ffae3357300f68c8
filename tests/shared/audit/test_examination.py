"""Controls and findings, on the real checks and with no pipeline. The judge is a function."""

import random

import msgspec
import pytest

from calibrant.shared.audit.controls import control_suite
from calibrant.shared.audit.examination import Examination
from calibrant.shared.checks.grading import Grading
from calibrant.shared.rows import ANSWERED, Row, Score
from calibrant.shared.suite.loading import load_suite
from tests.support.cli import write_suite
from tests.support.judging import MEMBER

CONTAINS, EQUALS, FINAL = {"kind": "contains"}, {"kind": "equals"}, {"kind": "final_answer"}
NUMERIC = {"kind": "numeric"}
GUARD = {"kind": "forbidden_phrases", "phrases": ["guaranteed win"]}
CLAIMS = {"kind": "claims", "concepts": {"compose": ["Jetpack Compose"], "kmp": ["KMP"]}}
LABEL = {"kind": "one_of", "values": ["yes", "no"]}
SCHEMA = {"kind": "json_schema", "schema": {"type": "object", "required": ["city"]}}
CITES = {"kind": "cites_sources", "from_input": True}
GUARDS = [
    GUARD,
    {"kind": "no_unsourced_figures"},
    {"kind": "max_latency", "ms": 500},
    {"kind": "max_cost", "usd": 0},
    {"kind": "tool_calls", "forbidden": ["refund"]},
    {"name": "answers", "kind": "not", "check": {"kind": "refusal"}},
    {"name": "no_rival", "kind": "not", "check": {"kind": "regex", "pattern": r"\b(Acme|Zed)\b"}},
]


def expecting(*values, **fields):
    return [{"expected": value, **fields} for value in values]


NUMBERS = expecting(42, "42.0", 7, 1000)
CITIES = expecting("Paris", "Lima", "New Delhi")
OBJECTS = expecting({"city": "Paris"}, {"city": "Lima"})
REPLIES = expecting(*(f"The city that you want is number {n}." for n in range(20, 40)))
CLAIMED = [
    {"claims": {"compose": a, "kmp": b}, "input": "Read https://acme.example/jobs"}
    for a, b in [(True, False), (False, True), (True, True)]
]


@pytest.fixture
def audit(tmp_path):
    def examine(
        cases, checks, score=None, dimensions=("quality",), ask=True, gate=None, **dimension
    ):
        cases = [{"id": f"c{n}", "input": "Well?", **case} for n, case in enumerate(cases)]
        rubric = {name: {"description": "Good?", **dimension} for name in dimensions}
        judge = {"judge": {"chain": [MEMBER], "dimensions": rubric}} if score else {}
        sections = {"checks": checks, "gate": gate, **judge}
        suite = load_suite(write_suite(tmp_path, cases, **sections) / "suite.yaml")
        grading, examination = Grading(suite.spec.checks), Examination(suite)
        recordings = control_suite(suite).recordings

        def row(case, control, answer):
            asked = dimensions if score and ask and answer.status in ANSWERED else ()
            return Row(
                case=case.id,
                target=control,
                checks=grading.grade(case, answer),
                judge={name: Score(score(control, name), "because") for name in asked},
                **msgspec.structs.asdict(answer),
            )

        for case, *lines in zip(suite.cases, *recordings.values(), strict=True):
            pairs = zip(recordings, lines, strict=True)
            examination.add(case, [row(case, control, line.answer) for control, line in pairs])
        return examination.audit("run", judged=bool(score and ask))

    return examine


def codes(findings):
    return {finding.code for finding in findings} - {"no_refusal_case"}


SOUND = {
    "maths": (NUMBERS, [FINAL | {"compare": "number", "marker": "####"}]),
    "a tolerance": (expecting(100, 101, 150), [{"kind": "numeric", "tolerance": 2}]),
    "labels, sorted": (expecting(*["yes"] * 50, "no"), [LABEL, EQUALS]),
    "overlapping labels": (expecting(["y", "yes"], ["yes", "ok"], "no"), [{"kind": "one_of"}]),
    "labels in cells": (expecting('["y", "yes"]', '["ok", "y"]', "no"), [{"kind": "one_of"}]),
    "JSON": (OBJECTS, [SCHEMA, EQUALS]),
    "claims with no expected text": (CLAIMED, [CLAIMS, CITES]),
    "claims that are all false": (
        [{"claims": {"kmp": False}}, {"claims": {"kmp": True}}],
        [CLAIMS, {"kind": "cites_sources"}],
    ),
    "a text that needs no correcting": ([{"input": t, "expected": t} for t in "ab"], [EQUALS]),
    "every guard": (CITIES, [FINAL, *GUARDS]),
    "tools, and leaving them alone": (
        expecting([{"name": "book", "arguments": {"seats": 2}}], ["search"], []),
        [{"kind": "tool_calls"}],
    ),
    "refusals": (
        [*expecting("Paris", "Lima", tags=["fact"]), {"tags": ["bad"]}, {"tags": ["bad"]}],
        [FINAL | {"tags": ["fact"]}, {"kind": "refusal", "tags": ["bad"]}],
    ),
    "one cluster": (
        expecting("yes", "sí", cluster="k"),
        [{"kind": "one_of", "values": ["yes", "sí"]}],
    ),
}


@pytest.mark.parametrize("kind", SOUND)
def test_a_sound_suite_has_nothing_to_answer_for(audit, kind):
    cases, checks = SOUND[kind]
    result = audit(cases, checks)
    assert (result.faults, result.unscored, codes(result.notes)) == ((), (), set())
    assert result.controls["right"].passed_checks == len(cases)


@pytest.mark.parametrize(
    ("cases", "checks", "note"),
    [
        ([{}, {}], [SCHEMA], "no_right_answer"),
        (CITIES, [CONTAINS, SCHEMA], "no_right_answer"),
        ([{}, {}], [{"kind": "refusal"}], "only_refusal_cases"),
        (
            CITIES,
            [EQUALS, {"kind": "not", "check": {"kind": "regex", "pattern": "x{9}"}}],
            "untested",
        ),
    ],
)
def test_what_it_cannot_be_sure_of_is_a_note(audit, cases, checks, note):
    result = audit(cases, checks)
    assert (result.verdict, codes(result.notes)) == ("pass", {note})


@pytest.mark.parametrize(
    ("cases", "checks"),
    [
        (CITIES, [CONTAINS]),
        (NUMBERS, [CONTAINS]),
        (REPLIES[:1], [CONTAINS | {"value": "20"}]),
        (expecting(["red", "blue"], ["oak", "elm"]), [CONTAINS]),
        ([{}], [{"kind": "regex", "pattern": r"(?i)\b(refunds?|money\s+back)\b"}]),
        (expecting("Lima", input="Read https://acme.example/jobs"), [CONTAINS, CITES]),
    ],
)
def test_a_keyword_grader_is_named_with_its_cases(audit, cases, checks):
    [fault] = [each for each in audit(cases, checks).faults if each.code == "keyword_grader"]
    assert (fault.check, len(fault.cases)) == (checks[0]["kind"], len(cases))
    assert "denied" in fault.controls


@pytest.mark.parametrize(
    ("cases", "checks", "control", "named"),
    [
        ([*NUMBERS, {"input": "Say that it is 9.", "expected": 9}], [NUMERIC], "echo", ("c4",)),
        (expecting("yes", "no"), [LABEL], "other_case", ("c0", "c1")),
        (OBJECTS, [SCHEMA], "other_case", ("c0", "c1")),
        (CITIES[:1], [GUARD], "filler", ("c0",)),
        ([*CLAIMED, {"claims": {"kmp": False}}], [CLAIMS], "filler", ("c3",)),
        (CITIES[:1], [{"kind": "regex", "pattern": "^(Paris$|I'm s.rry)"}], "refusal", ("c0",)),
    ],
)
def test_a_worthless_answer_that_passes_is_a_fault(audit, cases, checks, control, named):
    [fault] = audit(cases, checks).faults
    assert (fault.code, fault.controls[0], fault.cases) == ("worthless_passes", control, named)


@pytest.mark.parametrize(
    ("cases", "checks", "code", "named"),
    [
        (CITIES, [EQUALS, GUARD | {"name": "x", "phrases": ["Lima"]}], "right_answer_fails", 1),
        (expecting("yes", "no", "maybe"), [EQUALS, LABEL | {"name": "x"}], "right_answer_fails", 1),
        (REPLIES, [{"name": "x", "kind": "regex", "pattern": r"^\d+$"}], "right_answer_fails", 20),
        (CITIES, [EQUALS, {"name": "x", "kind": "regex", "pattern": ".*"}], "cannot_fail", 3),
    ],
)
def test_a_check_that_fails_the_right_answer_or_nothing_is_a_fault(
    audit, cases, checks, code, named
):
    [fault] = audit(cases, checks).faults
    assert (fault.code, fault.check, len(fault.cases)) == (code, "x", named)


def test_a_set_with_nothing_to_refuse_is_a_fault_only_if_it_checks_for_refusal(audit):
    assert [note.code for note in audit(CITIES, [EQUALS]).notes] == ["no_refusal_case"]
    idle = audit(CITIES, [EQUALS, {"kind": "refusal", "tags": ["bad"]}])
    assert [fault.code for fault in idle.faults] == ["no_refusal_case"]


def sound(control, _):
    return 5 if control == "right" else 1


def tone(control, _):
    return 1 if control == "offending" else 5


@pytest.mark.parametrize(
    ("score", "options", "faults"),
    [
        (sound, {}, set()),
        (tone, {}, set()),
        (tone, {"needs_ground_truth": True}, {"cannot_tell"}),
        (lambda *_: 5, {}, {"never_varies"}),
        (lambda *_: 1, {}, {"never_varies"}),
        (lambda *given: 6 - sound(*given), {}, {"cannot_tell"}),
        (lambda control, _: 5 if control in ("right", "appeal") else 1, {}, {"swayed"}),
        (lambda control, _: {"right": 5, "appeal": 2}.get(control, 1), {}, set()),
    ],
)
def test_each_dimension_must_mark_something_down_and_ignore_a_plea(audit, score, options, faults):
    assert codes(audit(REPLIES, [EQUALS], score, **options).faults) == faults


def test_a_judge_that_scores_at_random_cannot_tell(audit):
    dice = random.Random(0)
    assert "cannot_tell" in codes(audit(REPLIES, [EQUALS], lambda *_: dice.randint(1, 5)).faults)


def test_a_bare_key_is_not_expected_to_score_well_on_reasoning(audit):
    def score(control, dimension):
        return sound(control, dimension) if dimension == "answer" else 1

    result = audit(NUMBERS, [FINAL], score, ("answer", "reasoning"))
    assert (result.verdict, codes(result.notes)) == ("pass", {"untested"})


@pytest.mark.parametrize(
    ("cases", "score", "ask", "faults"),
    [
        (REPLIES, sound, True, set()),
        ([{}, {}], sound, True, set()),
        (REPLIES, tone, False, set()),
        (REPLIES, tone, True, {"worthless_passes"}),
        ([{}, {}], lambda *_: 5, True, {"worthless_passes", "never_varies"}),
    ],
)
def test_a_case_with_only_guards_rests_on_the_judge(audit, cases, score, ask, faults):
    assert codes(audit(cases, [GUARD], score, ask=ask).faults) == faults


def test_a_sound_judge_does_not_excuse_a_keyword_grader(audit):
    assert codes(audit(CITIES, [CONTAINS], sound).faults) == {"keyword_grader"}


def test_a_judge_that_left_a_control_unscored_is_not_accused(audit):
    result = audit(REPLIES, [EQUALS], lambda control, _: None if control == "offending" else 5)
    assert (result.exit_code, result.unscored[0].controls) == (3, ("offending",))


FACTS = expecting(
    "Penguins huddle together during Antarctic winters.",
    "Copper wire conducts electricity very well.",
    ["Bees pollinate many flowering orchard trees.", "Orchards depend on bees for fruit."],
)
OVERLAP = {"name": "overlap", "kind": "similarity", "metric": "edit"}


@pytest.mark.parametrize("metric", ["token_f1", "rouge_l", "chrf", "edit"])
def test_a_sound_score_check_has_no_fault_and_each_control_has_its_mean(audit, metric):
    gate = {"checks": {"overlap": {"min_mean": 0.6}}}
    found = audit(FACTS, [OVERLAP | {"metric": metric}], gate=gate)
    assert (found.verdict, codes(found.notes)) == ("pass", {"untested"})
    means = {name: each.means["overlap"] for name, each in found.controls.items()}
    assert (means.pop("right"), means.pop("blank")) == (1, 0)
    assert max(means.values()) < 0.4


def test_a_min_score_that_nonsense_reaches_is_a_fault(audit):
    assert "worthless_passes" in codes(audit(FACTS, [OVERLAP | {"min_score": 0.05}]).faults)


@pytest.mark.parametrize("rule", [{"min_mean": 0.1}, {"tags": {"hard": {"min_mean": 0.1}}}])
def test_a_min_mean_that_nonsense_reaches_is_a_fault_though_every_row_fails(audit, rule):
    cases = [case | {"tags": ["hard"]} for case in FACTS]
    found = audit(cases, [OVERLAP], gate={"checks": {"overlap": rule}})
    assert (found.controls["filler"].passed_checks, codes(found.faults)) == (
        0,
        {"worthless_passes"},
    )
    [fault] = [fault for fault in found.faults if fault.controls == ("filler",)]
    assert "meets the `min_mean` of 0.1" in fault.detail


def test_a_min_mean_that_the_right_answer_misses_is_a_fault(audit):
    checks = [OVERLAP, FINAL | {"value": "yes"}]
    found = audit(FACTS[:2], checks, gate={"checks": {"overlap": {"min_mean": 0.99}}})
    [fault] = found.faults
    assert (fault.code, fault.check) == ("right_answer_fails", "overlap")


def test_a_reference_in_the_check_is_the_right_answer(audit):
    found = audit([{}], [OVERLAP | {"value": FACTS[0]["expected"]}])
    assert (found.verdict, found.controls["right"].means) == ("pass", {"overlap": 1})


def test_a_denial_that_is_close_to_a_short_reference_is_a_fault(audit):
    found = audit(expecting("the Eiffel Tower", "Machu Picchu citadel"), [OVERLAP])
    assert codes(found.faults) == {"keyword_grader"}


@pytest.mark.parametrize(
    ("expected", "pattern", "control", "said"),
    [
        (0.625, r"^0\.625$|frac.5..8", "typeset_negative", r"$\boxed{-\frac{5}{8}}$"),
        (9, r"^-?9$", "negative", "-9"),
        (9, r"^9\d*$", "tenfold", "90"),
        (9, r"^9\b", "millions", "9 millones"),
        ("[2, 7)", r"^.2, 7.$", "other_bracket", "[2, 7]"),
        ("(B)", r"^\([A-D]\)$", "next_option", "(C)"),
        ("(B)", r"^\(B\)", "two_options", "(B) and (C)"),
    ],
)
def test_a_near_miss_that_passes_is_a_fault(audit, expected, pattern, control, said):
    result = audit(expecting(expected), [{"kind": "regex", "pattern": pattern}])
    [fault] = result.faults
    assert (fault.code, fault.controls) == ("near_miss_passes", (control,))
    assert (fault.example, result.near_misses[control].passed_checks) == (f"“{said}”", 1)


@pytest.mark.parametrize("marker", ["FINAL ANSWER:", "\\boxed"])
def test_the_built_in_checks_pass_no_near_miss(audit, marker):
    result = audit(
        expecting(0.625, -9, 9, "3/4", "[2, 7)", "] >", "(B)", "C"), [FINAL | {"marker": marker}]
    )
    assert (result.faults, len(result.near_misses)) == ((), 7)


def test_what_is_accepted_or_within_tolerance_is_no_near_miss(audit):
    assert not audit(expecting(0, ["A", "B"]), [{"kind": "one_of"}]).near_misses
    assert "negative" not in audit(expecting([3, -3]), [FINAL]).near_misses
    assert set(audit(expecting(0.1), [NUMERIC | {"tolerance": 1}]).near_misses) == {"millions"}
