"""One recorded answer, as a file or a request gives it."""

from contextlib import suppress
from decimal import Decimal
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, UnsetType

from calibrant.shared.agent_reports import EPISODE_FIELDS, calls_in, episode_fields
from calibrant.shared.chat_reader import read_messages
from calibrant.shared.conversation import last_said
from calibrant.shared.phrasing import shortened
from calibrant.shared.rows import (
    ANSWERED,
    CUT_SHORT,
    LONGEST_ERROR,
    LONGEST_REASON,
    UNANSWERED,
    UNCOVERED,
    Answer,
    Answerer,
    Count,
    Faults,
    Recorded,
    Simulated,
    Status,
    ToolCall,
    Usage,
    few_fields,
    status_of,
)
from calibrant.shared.times import DAY_S

_YEAR_MS = 365 * DAY_S * 1000
_Milliseconds = Annotated[float, msgspec.Meta(ge=0, le=_YEAR_MS)]
NO_OUTPUT = (*UNANSWERED, *UNCOVERED)


class RecordedLine(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One line of a recording. Other keys are passed over, so a line of rows.jsonl reads too."""

    case: str
    output: str | UnsetType | None = UNSET
    """It may be left out beside `messages`."""
    repeat: Count | None = None
    status: Status | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    error: str | None = None
    model: str | None = None
    usage: Usage | None = None
    cache_write_1h: Count | UnsetType = UNSET
    cost_usd: Decimal | None = None
    unpriced: str | UnsetType = UNSET
    latency_ms: _Milliseconds | None = None
    faults: Faults | UnsetType = UNSET
    cached_from: Answerer | UnsetType = UNSET
    same_as_repeat: Count | UnsetType = UNSET
    unknown_fields: tuple[str, ...] | UnsetType = UNSET
    finish_reason: str | UnsetType | None = UNSET
    first_token_ms: _Milliseconds | UnsetType | None = UNSET
    messages: Any = UNSET
    """Any shape is let in, here and below. One that Calibrant does not read is skipped."""
    contexts: Any = UNSET
    state: Any = UNSET
    given_messages: Count | UnsetType = UNSET
    user: Any = UNSET
    ended_by: Any = UNSET
    masked_parts: tuple[str, ...] | UnsetType = UNSET

    def __post_init__(self) -> None:
        if self.output is UNSET:
            try:
                read_messages(self.messages, [])
            except ValueError as why:
                cause = f", and `messages` cannot stand in: {why}" if self.messages else ""
                raise ValueError(f"`output` is missing{cause}") from None
        if self.cost_usd is not None and not (self.cost_usd.is_finite() and self.cost_usd >= 0):
            raise ValueError(f"`cost_usd` must be zero or more, not {self.cost_usd}")
        if (self.cache_write_1h or 0) > (self.usage.cache_write if self.usage else 0):
            raise ValueError("`cache_write_1h` is a part of `usage.cache_write`, so cannot be more")

    def recorded(self) -> Recorded:
        skipped = list(self.unknown_fields or ())
        report = {name: getattr(self, name) for name in EPISODE_FIELDS}
        episode = episode_fields({k: v for k, v in report.items() if v is not UNSET}, skipped)
        own = episode.get("messages", ())[self.given_messages or 0 :]
        output, calls = self.output or "", self.tool_calls or calls_in(own)
        if self.output is UNSET or not (output or self.status):
            output = last_said(own)
        status = self.status or "ok"
        if self.error and status == "ok":
            status = "error"
        if status in ANSWERED:
            status = status_of(output, calls, cut=status == "truncated")
        first = self.first_token_ms
        answer = Answer(
            status=status,
            output=output,
            tool_calls=calls,
            error=self.error,
            model=self.model,
            usage=self.usage,
            cache_write_1h=self.cache_write_1h,
            cost_usd=self.cost_usd,
            unpriced=self.unpriced and shortened(self.unpriced, LONGEST_ERROR),
            latency_ms=None if self.latency_ms is None else round(self.latency_ms),
            replayed=True,
            faults=self.faults,
            cached_from=self.cached_from,
            same_as_repeat=self.same_as_repeat,
            unknown_fields=few_fields(skipped),
            finish_reason=shortened(self.finish_reason or "", LONGEST_REASON) or UNSET,
            first_token_ms=UNSET if first is None or first is UNSET else round(first),
            ended_by=self.ended_by if status in NO_OUTPUT and self.ended_by in CUT_SHORT else UNSET,
            masked_parts=self.masked_parts,
            **episode,
            **(self._of_a_played_episode() if "messages" in episode else {}),
        )
        return Recorded(self.case.strip(), answer, self.repeat)

    def _of_a_played_episode(self) -> dict[str, Any]:
        """Only a run's own rows say how many messages were given. Others' `user` is not ours."""
        if self.given_messages is UNSET:
            return {}
        fields: dict[str, Any] = {"given_messages": self.given_messages}
        with suppress(msgspec.ValidationError):
            fields["user"] = msgspec.convert(self.user, Simulated)
        return fields
