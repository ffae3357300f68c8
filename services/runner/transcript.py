"""An episode as it grows: what the row will keep, and what the target is sent next."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from calibrant.shared.agent_reports import calls_in
from calibrant.shared.cases import ModelTurn
from calibrant.shared.chat_reader import function_call
from calibrant.shared.conversation import ChatMessage, FunctionCall, exchanges, last_said
from calibrant.shared.episodes import own_messages
from calibrant.shared.providers.base import Reply
from calibrant.shared.rows import (
    ANSWERED,
    NO_FAULTS,
    UNCOVERED,
    Answer,
    Context,
    Usage,
    faults_of,
    few_fields,
    status_of,
)
from calibrant.shared.usage import why_unpriced

LARGEST_EPISODE = 8 * 2**20
"""Bytes of JSON: what is added to the case's messages, with reasoning, contexts and state."""


class TooLarge(Exception):
    def __init__(self, what: str) -> None:
        super().__init__(f"{what} takes the episode past its limit of {LARGEST_EPISODE >> 20} MiB")


class Total(NamedTuple):
    """Of several calls. Where one call's figure is unknown, so is the sum."""

    model: str | None
    usage: Usage | None
    cost_usd: Decimal | None
    unpriced: str | UnsetType
    latency_ms: int | None


def total_of(answers: Sequence[Answer]) -> Total:
    """A call that failed without using anything adds nothing."""
    paid = [a for a in answers if a.status not in UNCOVERED or a.usage or a.cost_usd is not None]

    def summed(values: list[Any]) -> Any:
        return sum(values[1:], values[0]) if values and None not in values else None

    return Total(
        next((answer.model for answer in reversed(answers) if answer.model), None),
        summed([answer.usage for answer in paid]),
        summed([answer.cost_usd for answer in paid]),
        next(filter(None, map(why_unpriced, paid)), UNSET),
        summed([answer.latency_ms for answer in answers]),
    )


class Transcript:
    def __init__(self, opening: Sequence[ChatMessage]) -> None:
        self.messages = [message for message in opening if message.role != "system"]
        self._given = self._turn_began = len(self.messages)
        self.heard = list(self.messages)
        """Without the `user` messages that an agent reports, which are notes of its own."""
        self._later: list[ModelTurn | ChatMessage] = []
        self._steps: list[Answer] = []
        self._contexts: list[Context] | None = None
        self._state: Any = UNSET
        self._bytes = 0
        self._cut: Answer | None = None

    @property
    def later(self) -> tuple[ModelTurn | ChatMessage, ...]:
        return tuple(self._later)

    def add(self, message: ChatMessage) -> None:
        """The user's, or a tool's."""
        what = f"the result of `{message.name}`" if message.role == "tool" else "the user's message"
        self._bytes += self._size(what, message)
        self.messages.append(message)
        self._later.append(message)
        if message.role == "user":
            self.heard.append(message)
            self._turn_began = len(self.messages)

    def add_step(self, answer: Answer, *, will_answer: bool) -> list[FunctionCall]:
        """Gives the step's calls that have no result yet."""
        turn = answer.turn if isinstance(answer, Reply) else None
        said = _messages_of(answer, turn.call_ids if turn else (), len(self._steps) + 1)
        # An agent that echoes the conversation would otherwise be held once for every step.
        self._steps.append(
            replace(answer, output="", tool_calls=(), messages=UNSET, contexts=UNSET, state=UNSET)
        )
        known = self._contexts or []
        found = [each for each in answer.contexts or () if each not in known]
        # A model's own turn has all that it said, and its reasoning too.
        self._bytes += self._size("the agent's step", (turn or said, found))
        self.messages += said
        self.heard += (message for message in said if message.role == "assistant")
        if answer.contexts is not UNSET:
            self._contexts = known + found
        if answer.status == "truncated" and not (isinstance(answer, Reply) and answer.paused):
            self._cut = self._cut or self._steps[-1]
        if answer.state is not UNSET:
            self.leave(answer.state)
        waiting = [each.call for each in exchanges(said) if each.result is None]
        # Many agents hand the conversation on to a model, which would refuse a call with no result.
        self._later += [turn] if turn else said if will_answer else _without(waiting, said)
        return waiting

    def leave(self, state: Any) -> None:
        if state is not UNSET:
            self._size("the state", state)
        self._state = state

    def answer(self, ending: Answer) -> Answer:
        """`ending` is the last step, or says why there was no further one."""
        steps, calls = self._steps, calls_in(self.messages[self._given :])
        status = ending.status
        if status in ANSWERED or (status == "empty" and not ending.error):
            # Calls can stand for a reply, but only in the turn that they were made in.
            last_calls = calls_in(self.messages[self._turn_began :])
            status = status_of(ending.output, last_calls, cut=status == "truncated")
        if status == "ok" and (cut := self._cut):
            status = "truncated"
            ending = replace(ending, error=cut.error, finish_reason=cut.finish_reason)
        unread = [name for step in steps for name in step.unknown_fields or ()]
        # With one step's contexts missing, the ranks of the others would be wrong.
        contexts = None if "contexts" in unread else self._contexts
        faults = sum(map(faults_of, steps), NO_FAULTS)
        hours = [step.cache_write_1h for step in steps if step.cache_write_1h is not UNSET]
        total = total_of(steps)
        return Answer(
            status=status,
            output=ending.output,
            tool_calls=calls,
            error=ending.error,
            **total._asdict(),
            cache_write_1h=sum(hours) if hours and total.usage else UNSET,
            attempts=any(s.attempts for s in steps) + sum(max(s.attempts - 1, 0) for s in steps),
            faults=UNSET if faults == NO_FAULTS and status not in UNCOVERED else faults,
            unknown_fields=few_fields(unread),
            finish_reason=ending.finish_reason,
            first_token_ms=steps[0].first_token_ms if steps and total.latency_ms else UNSET,
            messages=tuple(self.messages),
            given_messages=self._given,
            contexts=UNSET if contexts is None else tuple(contexts),
            state=self._state,
            ended_by=ending.ended_by,
        )

    def _size(self, what: str, value: object) -> int:
        if self._bytes + (size := len(msgspec.json.encode(value))) > LARGEST_EPISODE:
            raise TooLarge(what)
        return size


def _messages_of(answer: Answer, ids: Sequence[str], step: int) -> list[ChatMessage]:
    """Those that the target reported, and one more for whatever they lack of its answer."""
    said = list(own_messages(answer))
    known, calls = list(calls_in(said)), list[FunctionCall]()
    for index, call in enumerate(answer.tool_calls):
        if call in known:
            known.remove(call)
        else:
            call_id = ids[index] if ids else f"call_{step}_{index + 1}"
            calls.append(function_call(call_id, call.name, call.arguments))
    text = "" if answer.output.strip() == last_said(said).strip() else answer.output
    if text or calls or (not said and answer.status not in UNCOVERED):
        said.append(ChatMessage("assistant", text or (None if calls else ""), tuple(calls)))
    return said


def _without(calls: list[FunctionCall], messages: list[ChatMessage]) -> list[ChatMessage]:
    kept = (
        replace(each, tool_calls=tuple(call for call in each.tool_calls if call not in calls))
        for each in messages
    )
    return [each for each in kept if each.role != "assistant" or each.content or each.tool_calls]
