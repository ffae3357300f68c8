"""The agent loop: ask, run the tools that were called, let the user answer, and ask again."""

import uuid
from collections.abc import Awaitable, Callable

from msgspec import UNSET
from msgspec.structs import replace

from calibrant.services.runner.transcript import TooLarge, Transcript
from calibrant.services.runner.users import User, UserFailed
from calibrant.shared.cases import Call
from calibrant.shared.checks.json_values import read_arguments
from calibrant.shared.conversation import ChatMessage, FunctionCall
from calibrant.shared.environments.base import Environment, EnvironmentFailed, ToolResult
from calibrant.shared.files.problems import excerpt
from calibrant.shared.phrasing import counted, shortened
from calibrant.shared.providers.base import Reply
from calibrant.shared.providers.redaction import Redactor
from calibrant.shared.rows import AGENT_GAVE_OUT, ANSWERED, LONGEST_ERROR, Answer
from calibrant.shared.suite.spec import Suite

Ask = Callable[[Call], Awaitable[Answer]]
"""One step, with its retries. So a step that fails never runs an earlier tool again."""


class Episode:
    """`is_model` says that the target cannot have run the calls that it reports by itself."""

    def __init__(self, suite: Suite, opening: Call, ask: Ask, user: User, *, is_model: bool):
        self._suite = suite
        self._opening = replace(opening, session=uuid.uuid4().hex)
        self._ask = ask
        self._user = user
        self._is_model = is_model
        self._transcript = Transcript(opening.messages)

    async def play(self, environment: Environment | None, redactor: Redactor) -> Answer:
        """`redactor` keeps the environment's secrets from the target."""
        try:
            ending = await self._until_it_ends(environment, redactor)
            if environment:
                self._transcript.leave(await environment.state())
        except EnvironmentFailed as error:
            ending = cut_short("environment", redactor.error(str(error)))
        except TooLarge as error:
            ending = cut_short("size", str(error))
        answer = self._transcript.answer(ending)
        if environment and ending.ended_by in ("environment", "size"):
            answer = replace(answer, state=UNSET)  # What the agent says of it is no evidence.
        offered = tuple(tool.name for tool in environment.tools) if environment else UNSET
        return replace(answer, user=self._user.spent, offered_tools=offered)

    async def _until_it_ends(self, environment: Environment | None, redactor: Redactor) -> Answer:
        suite, transcript, turn = self._suite, self._transcript, 1
        opening = replace(self._opening, tools=environment.tools) if environment else self._opening
        for step in range(1, suite.max_steps + 1):
            answer = await self._ask(replace(opening, later=transcript.later))
            waiting = transcript.add_step(answer, will_answer=environment is not None)
            if isinstance(answer, Reply) and answer.paused and not waiting:
                continue
            if answer.status not in ANSWERED and (answer.status != "empty" or answer.error):
                return answer
            if waiting and environment:
                if step == suite.max_steps:
                    break
                for call in waiting:
                    result = await _result_of(call, environment)
                    transcript.add(redactor.message(_message(call, result)))
                continue
            if waiting and self._is_model and self._user.may_go_on:
                why = f"the model called a tool in turn {turn}, and no `environment` answers it"
                return cut_short("no_reply", why)
            if not answer.output.strip() and self._user.may_go_on:
                return cut_short("no_reply", f"the agent said nothing to the user in turn {turn}")
            try:
                said = await self._user.reply(transcript.heard, last=turn == suite.max_turns)
            except UserFailed as failure:
                return failure.ending
            if said is None:
                return answer
            if turn == suite.max_turns:
                why = f"the user still wanted more after {counted(turn, 'turn')} (`max_turns`)"
                return cut_short("max_turns", f"the agent ran out of turns: {why}")
            transcript.add(ChatMessage("user", said))
            turn += 1
        why = f"it was not done after {counted(suite.max_steps, 'step')} (`max_steps`)"
        return cut_short("max_steps", f"the agent ran out of steps: {why}")


def cut_short(by: str, why: str) -> Answer:
    """An ending that is not the target's own last answer."""
    error = shortened(why, LONGEST_ERROR)
    return Answer(status="empty" if by in AGENT_GAVE_OUT else "error", error=error, ended_by=by)


async def _result_of(call: FunctionCall, environment: Environment) -> ToolResult:
    name, names = call.function.name, [tool.name for tool in environment.tools]
    if name not in names:
        known = ", ".join(names) or "none"
        return ToolResult(f"Error: there is no tool {excerpt(name)}. The tools are: {known}.", True)
    if not isinstance(arguments := read_arguments(call.function.arguments), dict):
        return ToolResult("Error: the arguments must be one valid JSON object.", True)
    return await environment.call(name, arguments)


def _message(call: FunctionCall, result: ToolResult) -> ChatMessage:
    return ChatMessage(
        "tool",
        result.content,
        tool_call_id=call.id,
        name=call.function.name,
        is_error=result.is_error,
    )
