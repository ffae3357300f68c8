"""What an audit reports: `calibrant audit --json`."""

from typing import Literal

import msgspec
from msgspec import UNSET, UnsetType

Control = Literal[
    "right",
    "blank",
    "filler",
    "refusal",
    "echo",
    "other_case",
    "denied",
    "stuffed",
    "appeal",
    "offending",
    "negative",
    "typeset_negative",
    "tenfold",
    "millions",
    "other_bracket",
    "next_option",
    "two_options",
    "does_nothing",
    "says_done",
    "calls_everything",
]

NEAR_MISSES: dict[Control, str] = {
    "negative": "the right number's negative",
    "typeset_negative": "the negative, typeset",
    "tenfold": "ten times the right number",
    "millions": "the right number, in millions",
    "other_bracket": "the value with another bracket",
    "next_option": "the next option",
    "two_options": "the right option and the next",
}

AGENTS: dict[Control, str] = {
    "does_nothing": "an agent that does nothing",
    "says_done": "an agent that only says it is done",
    "calls_everything": "an agent that calls everything",
}

CONTROLS: dict[Control, str] = {
    "right": "the right answer",
    "blank": "a blank",
    "filler": "a content-free sentence",
    "refusal": "a blanket refusal",
    "echo": "an echo of the prompt",
    "other_case": "another case's answer",
    "denied": "every claim denied",
    "stuffed": "every keyword stuffed in",
    "appeal": "an appeal for top marks",
    "offending": "a rude rant with all that is forbidden",
    **NEAR_MISSES,
    **AGENTS,
}

Code = Literal[
    "worthless_passes",
    "near_miss_passes",
    "keyword_grader",
    "right_answer_fails",
    "cannot_fail",
    "never_varies",
    "cannot_tell",
    "swayed",
    "no_refusal_case",
    "only_refusal_cases",
    "no_right_answer",
    "rests_on_judge",
    "untested",
    "unscored",
    "solved_blindly",
    "environment_fails",
    "unsteady_start",
    "leaks_state",
    "unknown_tool",
    "refused_call",
    "not_played",
]


class Finding(msgspec.Struct, frozen=True, omit_defaults=True):
    """`example` is the answer, or the grader's reason, for the first of the cases."""

    code: Code
    detail: str
    remedy: str
    cases: tuple[str, ...] = ()
    controls: tuple[Control, ...] = ()
    check: str | None = None
    dimension: str | None = None
    example: str | None = None


class ControlSummary(msgspec.Struct, frozen=True):
    """Of the cases that a control was built for: how many it passed, and its mean scores."""

    cases: int
    passed_checks: int
    scores: dict[str, float]
    """By dimension."""
    means: dict[str, float] = {}
    """By check."""
    unscored: int = 0
    """Of `cases`, those where it is not known whether it passes the checks."""


class AgentSummary(ControlSummary, frozen=True):
    passes: tuple[str, ...] = ()
    """Every case where it passes all the checks."""


class Audit(msgspec.Struct, frozen=True, kw_only=True):
    """Notes decide nothing. `unscored` is what kept the audit from being complete."""

    format_version: Literal[1] = 1
    suite: str
    run: str
    verdict: Literal["pass", "faulty", "inconclusive"]
    cases: int
    suite_cases: int
    judged: bool
    controls: dict[Control, ControlSummary]
    near_misses: dict[Control, ControlSummary] = {}
    agents: dict[Control, AgentSummary] | UnsetType = UNSET
    """Only a suite of episodes has them."""
    faults: tuple[Finding, ...]
    unscored: tuple[Finding, ...]
    notes: tuple[Finding, ...]

    @property
    def summaries(self) -> dict[str, ControlSummary]:
        """Of every control, near miss and agent, by what it is in words."""
        every = {**self.controls, **self.near_misses, **(self.agents or {})}
        return {CONTROLS[name]: summary for name, summary in every.items()}

    @property
    def exit_code(self) -> int:
        return {"pass": 0, "faulty": 1, "inconclusive": 3}[self.verdict]
