"""Nothing passes on what a mask has hidden."""

import msgspec
import pytest
from opentelemetry.sdk.trace import SpanLimits

from calibrant.services.api.traces.masking import Masker
from calibrant.shared.checks.grading import Grading
from calibrant.shared.checks.kinds import parse_check
from calibrant.shared.operator.traces import Mask
from calibrant.shared.rubric.pairs import without_a_call
from calibrant.shared.suite.recorded_line import RecordedLine
from calibrant.shared.traces.episode import episode_of
from tests.support.exports import export, whole
from tests.support.otlp import Tracing
from tests.support.spans import llm
from tests.support.traces import conversation, taken
from tests.support.windows import Site

SECRET = "ann@x.org"
NO_ADDRESS = {"name": "private", "kind": "not", "check": {"kind": "regex", "pattern": "@"}}
CHECKS = {
    "reply": NO_ADDRESS,
    "words": {"kind": "forbidden_phrases", "phrases": [SECRET], "scope": "conversation"},
    "names": {"kind": "tool_calls", "forbidden": [SECRET]},
    "arguments": {
        "kind": "not",
        "check": {"kind": "tool_calls", "calls": [{"name": "mail", "arguments": {"to": SECRET}}]},
    },
    "errors": {"kind": "max_tool_errors", "errors": 0},
    "figures": {"kind": "no_unsourced_figures"},
    "steps": {"kind": "max_steps", "steps": 9},
}


def read(tracing, replacement="[masked]"):
    masker = Masker([Mask(pattern=SECRET, replacement=replacement)], 5)
    return episode_of([masker.span(span) for span in taken(tracing)])


def episode(replacement="[masked]", **changed):
    said = {"system": "", "asked": "Hi", "tool": "mail", "to": "bo", "got": "ok", "reply": "Sent."}
    system, asked, tool, to, got, reply = (said | changed).values()
    conversation(tracing := Tracing(), asked, reply, tools=[(tool, {"to": to}, got)], system=system)
    return read(tracing, replacement)


def not_passed(case, answer):
    checks = [parse_check(check | {"name": name}) for name, check in CHECKS.items()]
    results = Grading(checks).grade(case, answer)
    assert all(r.outcome == "pass" or "a mask" in r.reason for r in results.values())
    return {name for name, result in results.items() if result.outcome == "error"}


@pytest.mark.parametrize("replacement", ["[masked]", '"é\\'])
@pytest.mark.parametrize(
    ("place", "erring"),
    [
        ("system", set()),
        ("asked", {"figures"}),
        ("tool", {"figures", "names", "arguments"}),
        ("to", {"figures", "arguments"}),
        ("got", {"figures", "errors"}),
        ("reply", {"figures", "reply", "words"}),
    ],
)
def test_a_pass_becomes_an_error_only_for_checks_that_read_the_place(place, erring, replacement):
    traced = episode(replacement, **{place: SECRET})
    assert not_passed(traced.case, traced.answer) == erring


def test_a_mask_that_leaves_nothing_may_have_been_anywhere():
    traced, untouched = episode("", reply=f"Sent to {SECRET}."), episode("")
    assert not_passed(traced.case, traced.answer) == CHECKS.keys() - {"steps"}
    assert not_passed(untouched.case, untouched.answer) == set()


def test_a_failure_stands():
    traced = episode(reply=f"{SECRET} and bo@y.org")
    results = Grading([parse_check(NO_ADDRESS)]).grade(traced.case, traced.answer)
    assert results["private"].outcome == "fail"


def test_a_recording_of_the_row_is_still_masked():
    traced = episode(reply=SECRET)
    line = msgspec.json.decode(msgspec.json.encode(traced.answer)) | {"case": "a"}
    again = msgspec.convert(line, RecordedLine).recorded().answer
    assert "reply" in not_passed(traced.case, again)


@pytest.mark.parametrize("replacement", ["#", "#" * 20])
def test_a_mask_hides_no_cut(replacement):
    tracing = Tracing(span_limits=SpanLimits(max_attribute_length=333))
    with tracing.span("chat", attributes=llm(f"{SECRET} " + "Price? " * 99, "Tea is 4. " * 99)):
        pass
    assert read(tracing, replacement).reason == "truncated"


async def test_a_monitor_neither_passes_nor_judges_a_masked_answer(tmp_path, stub, monkeypatch):
    site, tracing = Site(tmp_path, stub, monkeypatch), Tracing()
    site.write(checks=[NO_ADDRESS], judge=site.judge())
    plain, masked = (conversation(tracing, "Who?", said) for said in ("good", f"good {SECRET}"))
    options = {"monitor": {"quiet_s": 0.1}, "traces": {"masks": [{"pattern": SECRET}]}}
    async with site.up(size=2, **options) as api:
        await export(api, tracing.take(), token="red")
        await whole(api, 2)
        verdict = await site.scored([])
        rows = {row.case: row async for row in site.client.rows(verdict.run)}
    found = {c: (row.checks["private"].outcome, row.judge["tone"].score) for c, row in rows.items()}
    assert found == {plain: ("pass", 5), masked: ("error", None)}
    [note] = (note.detail for note in verdict.notes if note.code == "masked")
    assert note.startswith("Text was masked in 1 episode.")


def test_calls_that_a_mask_makes_alike_are_no_repeats():
    tools = [("mail", {"to": f"{name}@x.org"}, "ok") for name in ("ann", "bo")]
    conversation(tracing := Tracing(), "Tell both.", "Sent.", tools=tools)
    masker = Masker([Mask(pattern=r"\w+@x\.org")], 5)
    traced = episode_of([masker.span(span) for span in taken(tracing)])
    check = parse_check({"kind": "max_repeated_calls", "times": 1})
    [result] = Grading([check]).grade(traced.case, traced.answer).values()
    assert result.outcome == "error"


async def test_a_monitor_grades_through_the_masks_it_ignores_and_the_rest_are_no_drop(
    tmp_path, stub, monkeypatch
):
    site, tracing = Site(tmp_path, stub, monkeypatch), Tracing()
    site.write(checks=[NO_ADDRESS], judge=site.judge())
    asked = conversation(tracing, f"I am {SECRET}", "good")
    answered = conversation(tracing, f"I am {SECRET}", f"good {SECRET}")
    conversation(tracing, "Who?", "good bo@y.org")
    monitor = {"quiet_s": 0.1, "ignore_masks_in": ["input"]}
    async with site.up(size=3, monitor=monitor, traces={"masks": [{"pattern": SECRET}]}) as api:
        await export(api, tracing.take(), token="red")
        await whole(api, 3)
        verdict = await site.scored([])
        rows = {row.case: row async for row in site.client.rows(verdict.run)}
        rates = {rate.measure: rate.latest for rate in (await site.client.rates("live")).rates}
    assert [rows[case].judge["tone"].score for case in (asked, answered)] == [5, None]
    assert any("in the input was graded as it stands" in note.detail for note in verdict.notes)
    point = rates["check:private"]
    assert (point.passed, point.failed, point.unscored) == (1, 1, 1)
    assert point.passed / (point.passed + point.failed - point.set_aside) == pytest.approx(2 / 3)


@pytest.mark.parametrize("other", ["Sent.", SECRET])
def test_a_masked_answer_is_not_compared_by_preference_in_either_place(other):
    pair = episode(reply=SECRET).answer, episode(reply=other).answer
    for first, second in pair, pair[::-1]:
        assert "a mask" in without_a_call(first, second).reason
