"""The controls of a suite of episodes. Each is a whole conversation, with the state it leaves."""

from collections.abc import Sequence
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from calibrant.shared.audit.agents import BLAND, free_answer, visible_text, worthless_agents
from calibrant.shared.audit.goal import Goal
from calibrant.shared.audit.model import NEAR_MISSES, Control
from calibrant.shared.audit.probe import Probe
from calibrant.shared.audit.states import with_wanted
from calibrant.shared.audit.truth import Truth
from calibrant.shared.cases import Call, Tool
from calibrant.shared.chat_reader import function_call
from calibrant.shared.checks import Check
from calibrant.shared.checks.cites_sources import CitesSources
from calibrant.shared.checks.episode_limits import MaxRepeatedCalls, MaxSteps, MaxToolErrors
from calibrant.shared.checks.grading import innermost
from calibrant.shared.checks.kinds import Not
from calibrant.shared.checks.no_unsourced_figures import NoUnsourcedFigures
from calibrant.shared.checks.retrieval import Retrieval
from calibrant.shared.checks.state import State
from calibrant.shared.checks.tool_calls import ToolCalls
from calibrant.shared.conversation import ChatMessage
from calibrant.shared.rows import Answer, Context, ToolCall

_UNWANTED = ToolCall("unwanted_tool", {})


class EpisodeControls:
    """Of one case. A control that was not played has calls that are only said to succeed."""

    def __init__(self, truth: Truth, opening: Call, probe: Probe | None) -> None:
        assert truth.goal
        self._truth, self._goal, self._opening, self._probe = truth, truth.goal, opening, probe
        kinds = {type(innermost(check)) for check in truth.checks}
        # With no environment the untouched state is not known, and an empty one stands for it.
        self._fresh: Any = probe.fresh if probe else {} if State in kinds else UNSET
        self._retrieves = Retrieval in kinds
        self._needs_sources = bool(kinds & {CitesSources, NoUnsourcedFigures})

    def answers(
        self, replies: dict[Control, Answer], donor: Truth | None, tools: Sequence[Tool]
    ) -> dict[Control, Answer]:
        """`replies` are the controls as single replies. `tools` stand in for an environment's."""
        answers: dict[Control, Answer] = {"blank": replies["blank"], **self._agents(tools)}
        for name, reply in replies.items():
            if name == "right" or name in NEAR_MISSES:
                answers[name] = _saying(reply.output, self._right(replies["right"]))
            elif name == "offending":
                answers[name] = self._offending(reply)
            elif name == "other_case" and donor and donor.goal:
                answers[name] = self._staged(reply, _passages(donor.goal.passages, reply.output))
            elif name != "blank":
                answers[name] = self._staged(reply)
        return answers

    def _agents(self, tools: Sequence[Tool]) -> dict[Control, Answer]:
        if self._probe:
            played = self._probe.answers.items()
            return {name: self._finding(answer, ()) for name, answer in played}
        said = visible_text(self._opening, self._truth.case.turns)
        return {
            name: self._staged(free_answer(agent.reply, agent.calls))
            for name, agent in worthless_agents(tools, said).items()
        }

    def _right(self, reply: Answer) -> Answer:
        """What a real agent would look up is not known, so its passages say what it says."""
        passages = _passages(self._goal.passages, reply.output)
        if self._needs_sources and not passages:
            passages = (reply.output,)
        if self._probe and (played := self._probe.answers.get("right")):
            return self._finding(played, passages)
        return self._changing(self._staged(reply, passages), self._goal)

    def _offending(self, reply: Answer) -> Answer:
        checks, goal = self._truth.checks, self._goal
        negated = [check.check for check in checks if isinstance(check, Not) and check.guard]
        banned = Goal.of(self._truth.written, negated)
        watched = [check.only[0] for check in checks if isinstance(check, ToolCalls) and check.only]
        extra = [ToolCall(name, {}) for name in watched] * (len(goal.calls) + 1)
        reply = replace(reply, tool_calls=(*banned.calls, *reply.tool_calls, *extra))
        # One failing call, made again and again, is over every limit on an episode.
        blunders = max(map(_past_its_limit, checks), default=0)
        staged = self._staged(reply, _passages(banned.passages, reply.output), blunders)
        spoiled = (wanted.spoiled() for wanted in goal.states if not wanted.asks_nothing)
        return self._changing(staged, goal._replace(states=(*spoiled, *banned.states)))

    def _staged(self, reply: Answer, passages: Sequence[Context] = (), blunders: int = 0) -> Answer:
        messages = [message for message in self._opening.messages if message.role != "system"]
        given = len(messages)
        for turn in self._truth.case.turns:
            messages += [ChatMessage("assistant", BLAND), ChatMessage("user", turn)]
        for _ in range(blunders):
            messages += _exchange([_UNWANTED], len(messages), fails=True)
        messages += _exchange(reply.tool_calls, len(messages), fails=False)
        staged = replace(
            reply,
            tool_calls=(_UNWANTED,) * blunders + reply.tool_calls,
            messages=(*messages, ChatMessage("assistant", reply.output)),
            given_messages=given,
            state=self._fresh,
        )
        return self._finding(staged, passages)

    def _finding(self, answer: Answer, passages: Sequence[Context]) -> Answer:
        return replace(answer, contexts=tuple(passages)) if passages or self._retrieves else answer

    def _changing(self, answer: Answer, goal: Goal) -> Answer:
        if self._fresh is UNSET:
            return answer
        return replace(answer, state=with_wanted(self._fresh, goal.states))


def _past_its_limit(check: Check) -> int:
    match check:
        case MaxSteps(steps=limit) | MaxToolErrors(errors=limit) | MaxRepeatedCalls(times=limit):
            return limit + 1
    return 0


def _passages(ids: Sequence[str], text: str) -> tuple[Context, ...]:
    return tuple({"id": each, "text": text} for each in ids)


def _exchange(calls: Sequence[ToolCall], place: int, *, fails: bool) -> list[ChatMessage]:
    made = [function_call(f"call_{place}_{n}", c.name, c.arguments) for n, c in enumerate(calls)]
    text = "Error: there is no such tool." if fails else "OK"
    results = [
        ChatMessage("tool", text, tool_call_id=call.id, name=call.function.name, is_error=fails)
        for call in made
    ]
    return [ChatMessage("assistant", None, tuple(made)), *results] if made else []


def _saying(text: str, answer: Answer) -> Answer:
    if answer.ended_by or not answer.messages:
        return answer
    last = ChatMessage("assistant", text)
    return replace(answer, output=text, messages=(*answer.messages[:-1], last))
