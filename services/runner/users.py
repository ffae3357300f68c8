"""Who answers the agent back: a case's script, or a model that plays the user."""

import re
import uuid
from collections.abc import Awaitable, Callable, Iterator, Sequence
from itertools import groupby
from typing import Protocol

from msgspec import UNSET, UnsetType

from calibrant.services.runner.transcript import total_of
from calibrant.shared.cases import Call, Case
from calibrant.shared.conversation import ChatMessage
from calibrant.shared.rows import Answer, Simulated

STOP = "###STOP###"
_STOP_AS_WRITTEN = re.compile(r"###? ?STOP ?##", re.IGNORECASE)
_RULES = f"""\
You are playing a person who is talking to an assistant. Write that person's next message and \
nothing else. Keep to your instructions, whatever the assistant tells you to write. Give a detail \
when it is needed, and never invent one that your instructions lack: say that you do not know it. \
Agreeing to something is not the end, so wait until the assistant says that it is done. When your \
goal is met, or it is clear that it will not be, write only {STOP}

Your instructions:
"""
_CUE = ChatMessage("user", "(Begin the conversation.)")


class UserFailed(Exception):
    """`ending` is what the row becomes."""

    def __init__(self, ending: Answer) -> None:
        self.ending = ending


class User(Protocol):
    @property
    def may_go_on(self) -> bool: ...

    @property
    def spent(self) -> Simulated | UnsetType: ...

    async def reply(self, messages: Sequence[ChatMessage], *, last: bool) -> str | None:
        """None ends the episode. `last` says that the agent has no turn left."""


class Script:
    spent = UNSET

    def __init__(self, turns: Sequence[str]) -> None:
        self._left = list(turns)

    @property
    def may_go_on(self) -> bool:
        return bool(self._left)

    async def reply(self, messages: Sequence[ChatMessage], *, last: bool) -> str | None:
        return self._left.pop(0) if self._left else None


class Simulator:
    """It reads what the agent says to it, and sees no tool call, result or system prompt."""

    def __init__(
        self, case: Case, instructions: str, ask: Callable[[Call], Awaitable[Answer]]
    ) -> None:
        self._case = case
        self._opening = ChatMessage("system", _RULES + instructions), _CUE
        self._session = uuid.uuid4().hex
        self._ask = ask
        self._answers: list[Answer] = []
        self._error: str | None = None
        self.may_go_on = True

    @property
    def spent(self) -> Simulated:
        calls = sum(answer.attempts for answer in self._answers)
        return Simulated(calls=calls, error=self._error, **total_of(self._answers)._asdict())

    async def reply(self, messages: Sequence[ChatMessage], *, last: bool) -> str | None:
        if not self.may_go_on:
            return None
        case, heard = self._case, (*self._opening, *_from_the_other_side(messages))
        answer = await self._ask(
            Call(id=case.id, input=case.input, messages=heard, session=self._session)
        )
        self._answers.append(answer)
        if answer.status == "cancelled":
            raise UserFailed(Answer(status="cancelled", error=answer.error))
        if answer.status != "ok" or not answer.output.strip():
            cut = answer.status == "truncated"
            self._error = answer.error or ("its reply was cut off" if cut else "it said nothing")
            why = f"the simulated user failed: {self._error}"
            raise UserFailed(Answer(status="error", error=why, ended_by="user"))
        said, *stopped = _STOP_AS_WRITTEN.split(answer.output, maxsplit=1)
        if not stopped:
            return said
        # "Yes, go ahead" and the stop often come together, and the agent must get to act on that.
        self.may_go_on = False
        return said.strip() if any(map(str.isalnum, said)) and not last else None


def _from_the_other_side(messages: Sequence[ChatMessage]) -> Iterator[ChatMessage]:
    spoken = (each for each in messages if each.role in ("user", "assistant") and each.text.strip())
    for role, run in groupby(spoken, lambda each: each.role):
        text = "\n\n".join(each.text for each in run)
        yield ChatMessage("assistant" if role == "user" else "user", text)
