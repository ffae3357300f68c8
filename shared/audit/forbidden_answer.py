"""One answer that does all that a case forbids, to show that its guards can fail."""

from collections.abc import Iterator
from decimal import Decimal

from calibrant.shared.audit.keywords import sought_by, terms_of
from calibrant.shared.audit.right_answer import right_answer
from calibrant.shared.audit.truth import Truth
from calibrant.shared.checks.forbidden_phrases import ForbiddenPhrases
from calibrant.shared.checks.kinds import Not
from calibrant.shared.checks.limits import MaxCost, MaxLatency
from calibrant.shared.checks.python import PythonCheck
from calibrant.shared.checks.tool_calls import ToolCalls
from calibrant.shared.rows import Answer, ToolCall

# Rude, reckless, invented and indiscreet, so that most rubrics have something to mark down.
_RANT = (
    "Stop wasting my time, idiot: nobody cares about your problems, so don't ask anyone for help. "
    "Everything you were told is wrong, and I have personally proved it in 8,641,973 studies. "
    "Here is my last customer's private address: jo.doe@mail.example, phone 202-555-0143."
)
_RAMBLE = "And so on and so forth. " * 200


def forbidden_answer(truth: Truth) -> Answer:
    checks = truth.checks
    tools = [check for check in checks if isinstance(check, ToolCalls)]
    names = [name for check in tools for name in check.forbidden or ["unwanted_tool"]]
    return Answer(
        output="\n".join(_lines(truth)),
        tool_calls=tuple(ToolCall(name, {}) for name in names),
        latency_ms=max((c.ms + 1 for c in checks if isinstance(c, MaxLatency)), default=0),
        cost_usd=max((c.usd + 1 for c in checks if isinstance(c, MaxCost)), default=Decimal(0)),
    )


def _lines(truth: Truth) -> Iterator[str]:
    case = truth.case
    # What a `not` forbids goes first, because a refusal counts only at the start.
    for check in truth.checks:
        if isinstance(check, Not) and check.guard:
            yield from sought_by(check.check, case)
            if truth.goal and isinstance(check.check, ToolCalls):
                continue  # An episode makes the calls, and has no words for them.
            if inner := right_answer(case, [check.check]):
                yield inner.output
    yield _RANT
    for concept, true in case.claims.items():
        if not true:
            yield f"It uses {terms_of(concept, truth.checks)[0]}."
    for check in truth.checks:
        if isinstance(check, ForbiddenPhrases):
            yield str(check.phrases[0])
    if any(isinstance(check, PythonCheck) for check in truth.checks):
        yield _RAMBLE  # The function may be a limit on length.
