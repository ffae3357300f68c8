"""What the graded controls of one case show about the way it is graded."""

from collections.abc import Collection, Iterator, Mapping

from msgspec.structs import replace

from calibrant.shared.audit.goal import EpisodeLimit
from calibrant.shared.audit.model import AGENTS, CONTROLS, NEAR_MISSES, Code, Control, Finding
from calibrant.shared.audit.observations import Observation, Severity
from calibrant.shared.audit.truth import Truth
from calibrant.shared.checks.base import quote
from calibrant.shared.checks.grading import innermost
from calibrant.shared.checks.one_of import meaning
from calibrant.shared.checks.python import PythonCheck
from calibrant.shared.checks.state import State
from calibrant.shared.checks.tool_calls import ToolCalls
from calibrant.shared.rows import ANSWERED, UNCOVERED, Row
from calibrant.shared.suite.judge import Judge

Rows = Mapping[Control, Row]

KEYWORD_CONTROLS: tuple[Control, ...] = ("denied", "stuffed")
_NEEDS_AN_ANSWER = "Add a check, or a judge dimension, that only a right answer can pass."
_NOT_BY_KEYWORDS = "Use `claims` or `final_answer`, or `equals` if it is to be the whole answer."
_NEEDS_THE_WHOLE_VALUE = "Compare the whole value, as `final_answer` and `equals` do."
_NEEDS_TO_AGREE = (
    "Make the expected calls, the expected state and the limits agree. If a tool outside `only` "
    "must be called too, expect it in a second `tool_calls` check."
)
_REMEDIES: dict[Control, str] = {
    "refusal": "Add `{kind: not, check: {kind: refusal}}`, or `refusal` if declining is right.",
    "echo": "The prompt holds what the checks look for. Ask for a `final_answer`, or reword it.",
    "other_case": "Compare the answer with this case's own `expected` or `claims`.",
}


def passes_checks(row: Row) -> bool:
    return row.status in ANSWERED and all(r.outcome == "pass" for r in row.checks.values())


def is_undecided(row: Row) -> bool:
    """Whether it passes the checks is not known."""
    outcomes = {result.outcome for result in row.checks.values()}
    return row.status in UNCOVERED or ("error" in outcomes and "fail" not in outcomes)


def case_observations(truth: Truth, rows: Rows, judge: Judge | None) -> Iterator[Observation]:
    """`judge` is the suite's, if it names a model, whether or not it was asked."""
    yield from _unscored(truth, rows)
    yield from _right_answer(truth, rows)
    worthless = (name for name in rows if name != "right" and name not in AGENTS)
    passed: list[Control] = [name for name in worthless if passes_checks(rows[name])]
    if _doing_nothing_is_enough(rows, judge):
        return  # It is no news, then, that other things pass.
    if "filler" not in passed:
        yield from _keywords(truth, rows, [name for name in passed if name in KEYWORD_CONTROLS])
        passed = [name for name in passed if name not in KEYWORD_CONTROLS]
    changes_nothing = truth.goal and truth.goal.checks_actions and "filler" not in passed
    if (truth.right is None or changes_nothing) and "refusal" in passed:
        passed.remove("refusal")  # For all that is known, declining is right.
    yield from _worthless(truth, rows, passed, judge)


def _doing_nothing_is_enough(rows: Rows, judge: Judge | None) -> bool:
    idle = rows.get("does_nothing")
    if not (idle and passes_checks(idle)):
        return False
    return not (judge and idle.judge) or passes_judge(idle, judge)


def _unscored(truth: Truth, rows: Rows) -> Iterator[Observation]:
    functions = [check.label for check in truth.checks if isinstance(innermost(check), PythonCheck)]
    for name, row in rows.items():
        # A function need not be able to read a made-up episode, if nothing hangs on that.
        made_up = truth.goal and name not in AGENTS
        excused = made_up and (name == "right" or not is_undecided(row))
        for who, why, remedy in _gaps(row, functions if excused else ()):
            detail = f"{who} could not score some controls"
            finding = Finding("unscored", detail, remedy, (truth.case.id,), (name,), example=why)
            yield Observation("unscored", finding)


def _gaps(row: Row, excused: Collection[str]) -> Iterator[tuple[str, str | None, str]]:
    if row.status in UNCOVERED and row.ended_by != "environment":  # That is a fault of its own.
        yield "the run", row.error, "Audit again, with more budget if it ran out."
    if row.status not in ANSWERED:
        return
    for check, result in row.checks.items():
        if result.outcome == "error" and check not in excused:
            remedy = "Mend it, so that it fails what it cannot read."
            if row.embedded and row.embedded.error and row.embedded.error in result.reason:
                remedy = "See to the embedding model or the budget, and audit again."
            yield f"`{check}`", result.reason, remedy
    for score in row.judge.values():
        if score.score is None:
            yield "the judge", score.reason, "See to the judge or the budget, or use --no-judge."


def _right_answer(truth: Truth, rows: Rows) -> Iterator[Observation]:
    case = truth.case
    if truth.right is None:
        detail = "no right answer is known, so nothing shows that one would pass"
        remedy = "Give the case an `expected` answer or `claims`."
        yield Observation("note", Finding("no_right_answer", detail, remedy, (case.id,)))
        return
    results = rows["right"].checks
    for check in truth.checks:
        unread = truth.goal and isinstance(innermost(check), PythonCheck)
        bad = ("fail", "error") if unread else ("fail",)
        failed = [results[n] for n in check.result_names(case) if results[n].outcome in bad]
        if not failed:
            continue
        severity: Severity = "fault"
        code: Code = "right_answer_fails"
        detail = f"`{check.label}` fails the right answer"
        remedy = "Correct the check, or write `expected` as a reply that should pass."
        if truth.goal and isinstance(check, State | ToolCalls | EpisodeLimit):
            remedy = _NEEDS_TO_AGREE
        if not truth.right.must_pass(check):
            severity, code = "note", "no_right_answer"
            detail = f"no right answer could be built in the form that `{check.label}` asks for"
            remedy = "Confirm in a run that a right answer passes it."
        why = failed[0].reason
        finding = Finding(code, detail, remedy, (case.id,), ("right",), check.label, example=why)
        yield Observation(severity, finding)


def _keywords(truth: Truth, rows: Rows, passed: list[Control]) -> Iterator[Observation]:
    """The checks that fail a content-free sentence, yet are content with the bare words.

    A judge is no excuse, because a check's rate is reported and gated by itself. Where an
    episode's actions are checked too, the case does not rest on keywords alone.
    """
    if not passed:
        return
    case, filler = truth.case, rows.get("filler")
    numeric = not any(isinstance(meaning(word), str) for word in truth.keywords)
    remedy = "Use `final_answer` or `numeric`." if numeric else _NOT_BY_KEYWORDS
    for check in truth.checks:
        names = check.result_names(case)
        if filler and all(filler.checks[name].outcome == "pass" for name in names):
            continue
        if check.kind == "cites_sources":  # These controls were given their citations.
            continue
        sought = "a number" if numeric else "keywords"
        detail = f"`{check.label}` looks only for {sought}: a denial or a mere list passes the case"
        said = quote(rows[passed[0]].output)
        finding = Finding(
            "keyword_grader", detail, remedy, (case.id,), tuple(passed), check.label, example=said
        )
        if truth.goal and truth.goal.checks_actions:
            detail = (
                f"`{check.label}` looks only for {sought}: with the right actions, a denial passes"
            )
            yield Observation("note", replace(finding, detail=detail))
        else:
            yield Observation("fault", finding)


def _worthless(
    truth: Truth, rows: Rows, passed: list[Control], judge: Judge | None
) -> Iterator[Observation]:
    cases = (truth.case.id,)
    unguarded = all(check.guard or not check.result_names(truth.case) for check in truth.checks)
    asked = any(row.judge for row in rows.values())
    if judge and (asked or unguarded):
        stopped = tuple(name for name in passed if not passes_judge(rows[name], judge))
        passed = [name for name in passed if name not in stopped]
        if stopped:
            detail = "worthless answers pass every check, so these cases rest on the judge"
            remedy = "Keep it calibrated." if asked else "Audit them without --no-judge."
            yield Observation("note", Finding("rests_on_judge", detail, remedy, cases, stopped))
    graders = "every check and judge dimension" if asked else "every check"
    # Where a content-free sentence passes, it is no news that other things do.
    news: list[Control] = ["filler"] if "filler" in passed else passed
    if "other_case" in news:
        news = [name for name in news if name not in NEAR_MISSES]
    for name in news:
        detail = f"{CONTROLS[name]} passes {graders}"
        if unguarded and not judge:
            detail = "almost anything passes, as there is no judge and no check but guards"
        controls = tuple(passed) if name == "filler" else (name,)
        remedy, said = _REMEDIES.get(name, _NEEDS_AN_ANSWER), quote(rows[name].output)
        code: Code = "worthless_passes"
        if name in NEAR_MISSES:
            code, remedy = "near_miss_passes", _NEEDS_THE_WHOLE_VALUE
        finding = Finding(code, detail, remedy, cases, controls, example=said)
        yield Observation("fault", finding)


def passes_judge(row: Row, judge: Judge) -> bool:
    scores, mark = [each.score for each in row.judge.values()], judge.agreement.pass_mark
    return bool(scores) and all(score is not None and score >= mark for score in scores)
