"""A row: one (case, target, repeat) of a run. It gains fields as it moves down the pipeline."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, UnsetType

from calibrant.shared.conversation import ChatMessage
from calibrant.shared.hashing import digest

Status = Literal["ok", "truncated", "empty", "blocked", "timeout", "error", "cancelled"]
Outcome = Literal["pass", "fail", "error"]
Answerer = Literal["agent", "model"]
Count = Annotated[int, msgspec.Meta(ge=0)]
LARGEST_SCORE = 1e15
ScoreValue = Annotated[float, msgspec.Meta(ge=-LARGEST_SCORE, le=LARGEST_SCORE)]
"""A check's score. The limits keep out NaN, and numbers whose variance would overflow."""
Scale = tuple[ScoreValue, ScoreValue]
"""The lowest and the highest score that a check can give."""
Context = str | dict[str, Any]
"""A retrieved passage: its text, or an object with `id`, `text` and whatever else was reported."""

ANSWERED: frozenset[Status] = frozenset({"ok", "truncated"})
"""Graded and judged as they stand."""
UNREAD_CALLS = "tool calls in messages"
"""Among `unknown_fields`, beside `messages`, if those were skipped and plainly hold calls."""
UNANSWERED: frozenset[Status] = frozenset({"empty", "blocked"})
"""The target's own failure: every check fails, and the judge is not asked."""
UNCOVERED: frozenset[Status] = frozenset({"timeout", "error", "cancelled"})
"""Neither pass nor fail: every check errs, and coverage drops."""

AGENT_GAVE_OUT = ("max_steps", "max_turns", "no_reply")
"""The agent's own failure. The status is `empty`, so every check fails, with `error` as reason."""
CUT_SHORT = (*AGENT_GAVE_OUT, "environment", "user", "size")
"""After the others the status is `error`, and no fault is held against the agent."""

LONGEST_ERROR = 1000
"""Characters that are kept of a failed call's message."""
LONGEST_REASON = 200
"""And of a provider's finish reason."""
REPORTED_FIELDS = (
    *("output", "model", "usage", "tool_calls", "error"),
    *("messages", "contexts", "state", "cost_usd"),
)
"""What is read of an agent's report."""
_MOST_UNKNOWN_FIELDS = 20


to_json = msgspec.json.Encoder(decimal_format=lambda usd: format(usd, "f")).encode
"""For JSON that people read: a tiny cost is "0.0000001", where `str` would write "1E-7"."""


class Usage(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Billable tokens. The counts are disjoint, and `output` includes reasoning."""

    input: Count = 0
    cached_input: Count = 0
    cache_write: Count = 0
    output: Count = 0

    @property
    def total(self) -> int:
        return self.input + self.cached_input + self.cache_write + self.output

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.cached_input + other.cached_input,
            self.cache_write + other.cache_write,
            self.output + other.output,
        )


class Faults(msgspec.Struct, frozen=True):
    """Attempts that brought no answer, by whose failure it was."""

    crashes: Count = 0
    """The agent's own: it raised, exited, or reported an error."""
    timeouts: Count = 0
    provider_errors: Count = 0
    """An outage, a rate limit or a refused key, which say nothing of the agent."""

    @property
    def total(self) -> int:
        return self.crashes + self.timeouts + self.provider_errors

    def __add__(self, other: "Faults") -> "Faults":
        return Faults(
            self.crashes + other.crashes,
            self.timeouts + other.timeouts,
            self.provider_errors + other.provider_errors,
        )


NO_FAULTS = Faults()
CRASH, TIMEOUT, PROVIDER_ERROR = Faults(crashes=1), Faults(timeouts=1), Faults(provider_errors=1)


class ToolCall(msgspec.Struct, frozen=True):
    """`arguments` is an object, or the raw text when the model wrote invalid JSON."""

    name: str
    arguments: Any = None


class Embedded(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What an embedding model made of an answer, and what that cost."""

    cosines: dict[str, float] = {}
    """To each reference, under a hash of its text."""
    by: str = ""
    """A hash of the model's settings."""
    model: str | None = None
    usage: Usage | None = None
    cost_usd: Decimal | None = None
    unpriced: str | UnsetType = UNSET
    error: str | None = None
    """Why there are no cosines. Resuming the run asks again."""
    replayed: bool = False
    """An earlier run paid for it."""

    def covers(self, references: Iterable[str]) -> bool:
        return all(text_key(text) in self.cosines for text in references)


def text_key(text: str) -> str:
    return digest(text)[:16]


class Simulated(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a simulated user took to play its part. None of it counts against the agent."""

    calls: Count = 0
    model: str | None = None
    usage: Usage | None = None
    cost_usd: Decimal | None = None
    unpriced: str | UnsetType = UNSET
    latency_ms: int | None = None
    error: str | None = None
    """Why it could not go on. The row is then an error, and resuming the run tries it again."""


class Answer(msgspec.Struct, frozen=True, kw_only=True):
    """What came of asking a target once, retries included. `None` means unknown, never zero."""

    status: Status = "ok"
    output: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    error: str | None = None
    model: str | None = None
    usage: Usage | None = None
    cache_write_1h: Count | UnsetType = UNSET
    """How many of `usage.cache_write` are kept for an hour, which costs more."""
    cost_usd: Decimal | None = None
    unpriced: str | UnsetType = UNSET
    """Why the cost is unknown although tokens were counted, unless it is for want of a price."""
    latency_ms: int | None = None
    attempts: int = 1
    replayed: bool = False
    """It came from the cache or a recording: `cost_usd` is what it cost then, not new spend."""
    cached_from: Answerer | UnsetType = UNSET
    """It came from the cache, whose key holds all that a model is sent, but no agent's code."""
    same_as_repeat: Count | UnsetType = UNSET
    """One recorded answer served that repeat and this one, so this is no trial of its own."""
    faults: Faults | UnsetType = UNSET
    """Over all attempts and revisions. Left out of an answer that came at the first attempt."""
    embedded: Embedded | UnsetType = UNSET
    """It stays with the answer, so that grading it again costs nothing."""
    unknown_fields: tuple[str, ...] | UnsetType = UNSET
    """What an agent reported that Calibrant does not read. A last name of `…` stands for more."""
    finish_reason: str | UnsetType = UNSET
    """Why the reply ended, in the provider's own word."""
    first_token_ms: int | UnsetType = UNSET
    """Of a streamed reply: the part of `latency_ms` before its first text, thought or tool call."""
    messages: tuple[ChatMessage, ...] | UnsetType = UNSET
    """The whole conversation, without the suite's system prompt."""
    given_messages: Count | UnsetType = UNSET
    """How many of them, from the first, are the case's own."""
    contexts: tuple[Context, ...] | UnsetType = UNSET
    """What was retrieved, best first."""
    state: Any = UNSET
    """The world as the agent left it."""
    offered_tools: tuple[str, ...] | UnsetType = UNSET
    """The names of its environment's tools. Their descriptions would outweigh most episodes."""
    user: Simulated | UnsetType = UNSET
    ended_by: str | UnsetType = UNSET
    """What cut an episode short. It is one of `CUT_SHORT`, to which later releases may add."""
    masked_parts: tuple[str, ...] | UnsetType = UNSET
    """Where a mask has hidden a trace's text, such as `output`. Nothing that reads one passes."""


class Recorded(msgspec.Struct, frozen=True, omit_defaults=True):
    """A stored answer to a case. Without `repeat` it serves every repeat."""

    case: str
    answer: Answer
    repeat: int | None = None


class CheckResult(msgspec.Struct, frozen=True, omit_defaults=True):
    """`spans` are the [start, end) offsets in the output of the words that decided it."""

    outcome: Outcome
    reason: str
    spans: tuple[tuple[int, int], ...] = ()
    score: ScoreValue | None = None
    """How good the answer is, from a check that measures it. Higher is better."""
    scale: Scale | None = None
    """The check's, if it declares one."""
    step: int | None = None
    """Of a failure in an episode: which of the agent's own messages is at fault, from 1."""


class Score(msgspec.Struct, frozen=True):
    """A judge's score on one dimension. `None` is unscored, and `reason` then says why."""

    score: int | None
    reason: str


class JudgedBy(msgspec.Struct, frozen=True, kw_only=True):
    """Which member of the chain scored a row, and what all the judge's calls for it cost."""

    member: int | None = None
    model: str | None = None
    usage: Usage | None = None
    cost_usd: Decimal | None = None
    unpriced: str | UnsetType = UNSET
    error: str | None = None
    """Why no member could be reached. Resuming the run asks the judge again."""
    prompt: str | UnsetType = UNSET
    """Which of the judge's prompts the row takes, unless it is that for a single reply."""
    too_long: bool | UnsetType = UNSET
    """The row is unscored, as it is over the suite's limit or a member refused its length."""
    latency_ms: int | UnsetType = UNSET
    """Of all its calls. Only a calibration keeps it."""
    dimensions: "dict[str, JudgedBy] | UnsetType" = UNSET
    """With `separate_calls`, the same for each dimension. The other fields then sum them up."""

    def of(self, dimension: str) -> "JudgedBy":
        return self.dimensions.get(dimension, self) if self.dimensions else self


class GradedBy(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What made a row's check results. `None` is not known."""

    version: int | None = None
    """Of the built-in checks."""
    checks: str | None = None
    """A hash of the suite's `checks:`."""
    code: str | None = None
    """A hash of its Python checks."""

    def differs(self, other: "GradedBy") -> bool:
        """What either side does not say counts as unchanged."""
        parts = zip(msgspec.structs.astuple(self), msgspec.structs.astuple(other), strict=True)
        return any(None not in part and part[0] != part[1] for part in parts)


class Row(Answer, frozen=True):
    """One line of rows.jsonl."""

    case: str
    target: str
    repeat: int = 0
    checks: dict[str, CheckResult] = {}
    judge: dict[str, Score] = {}
    judged_by: JudgedBy | None = None
    tags: tuple[str, ...] = ()
    locale: str | None = None
    cluster: str | None = None
    case_hash: str = ""
    pair_hash: str | UnsetType = UNSET
    """What pairs the case with a baseline's, where that is not `case_hash`."""
    graded_by: GradedBy | UnsetType = UNSET
    input: Any = UNSET
    """The case's, as is `expected`. Only an export has them: no stored row or message does."""
    expected: Any = UNSET


decode_row = msgspec.json.Decoder(Row).decode


def status_of(output: str, tool_calls: tuple[ToolCall, ...] = (), *, cut: bool = False) -> Status:
    """The status of a reply that arrived. A reply cut off before its first word is empty."""
    said = output[:1].isalnum() or any(c.isprintable() and not c.isspace() for c in output)
    if not (said or tool_calls):
        return "empty"
    return "truncated" if cut else "ok"


def hidden_by_masks(parts: Iterable[str]) -> str:
    return f"a mask has hidden text in the {', '.join(parts).replace('_', ' ')}"


def is_copy(answer: Answer) -> bool:
    return answer.same_as_repeat is not UNSET


def lacks_answer(row: Row) -> bool:
    """As in a rows.jsonl that was stripped to its outcomes."""
    stripped = row.given_messages is not UNSET and row.messages is UNSET
    return row.status in ANSWERED and (stripped or not (row.output or row.tool_calls))


def faults_of(answer: Answer) -> Faults:
    """Where no count was kept, as in a recording, the status still tells of the last attempt."""
    if answer.faults is not UNSET:
        return answer.faults
    if answer.status == "error" and not answer.ended_by:
        own = answer.replayed or (answer.error or "").startswith(("the agent", "the command"))
        return CRASH if own else PROVIDER_ERROR
    return TIMEOUT if answer.status == "timeout" else NO_FAULTS


def is_outage(answer: Answer) -> bool:
    """Whether a provider's failures alone left the row without an answer."""
    faults = faults_of(answer)
    return faults.provider_errors > 0 and not (faults.crashes or faults.timeouts)


def with_faults(earlier: Faults, answer: Answer) -> Answer:
    """The answer, with the faults of the attempts that came before it."""
    if earlier == NO_FAULTS:
        return answer
    return msgspec.structs.replace(answer, faults=earlier + faults_of(answer))


def few_fields(names: Iterable[str]) -> tuple[str, ...] | UnsetType:
    """`unknown_fields` of a bounded size, since an agent may use its data as keys."""
    kept = list(dict.fromkeys(name if len(name) <= 80 else f"{name[:79]}…" for name in names))
    if len(kept) > _MOST_UNKNOWN_FIELDS:
        kept[_MOST_UNKNOWN_FIELDS:] = ["…"]
    return tuple(kept) or UNSET


def not_asked(reason: str) -> Answer:
    """An error of the harness's own making, which is held against nobody."""
    return Answer(status="error", error=reason, faults=NO_FAULTS)
