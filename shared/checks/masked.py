"""A check does not pass on an episode if a mask has hidden some of what it reads."""

from collections.abc import Collection, Iterator

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import Check, erred
from calibrant.shared.checks.scope import TextCheck
from calibrant.shared.checks.tool_calls import ToolCalls
from calibrant.shared.rows import CheckResult, hidden_by_masks

_OF_WORDS_ALONE = (
    *("claims", "contains", "equals", "forbidden_phrases", "json_schema", "numeric", "one_of"),
    *("refusal", "regex", "similarity"),
)
_WITHHELD = f"not graded: {hidden_by_masks(())}"
_MAY_DIFFER = erred("not graded: masks may have made unlike calls alike")
_READS = {
    **dict.fromkeys(("max_cost", "max_latency", "max_steps"), ()),
    "max_repeated_calls": ("tool_names", "tool_arguments"),
    "max_tool_errors": ("tool_results",),
    "retrieval": ("contexts",),
}


def despite_masks(
    result: CheckResult, check: Check, case: Case, masked: Collection[str]
) -> CheckResult:
    """A failure stands. `check` is the one inside any `not`."""
    read = set(_read_by(check, case, masked))
    hidden = [part for part in masked if part in read]
    if not hidden or result.outcome == "error":
        return result
    if check.kind == "max_repeated_calls":  # Mail to three people would fail as one call, thrice.
        return _MAY_DIFFER
    return result if result.outcome == "fail" else erred(f"not graded: {hidden_by_masks(hidden)}")


def is_withheld_pass(result: CheckResult) -> bool:
    return result.outcome == "error" and result.reason.startswith(_WITHHELD)


def _read_by(check: Check, case: Case, every_part: Collection[str]) -> Iterator[str]:
    """A kind that is not known here may read anything."""
    if isinstance(check, TextCheck) and check.kind in _OF_WORDS_ALONE:
        yield from ("output", "replies") if check.scope == "conversation" else ("output",)
    elif isinstance(check, ToolCalls):
        yield "tool_names"
        if any(call.arguments is not None for call in check.expected_calls(case) or ()):
            yield "tool_arguments"
        if check.succeeded:
            yield "tool_results"
    else:
        yield from _READS.get(check.kind, every_part)
