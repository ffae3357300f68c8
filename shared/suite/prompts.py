"""Turning a case into the call that targets get. A case's text is data, never a template."""

from collections.abc import Iterator
from typing import Any

from calibrant.shared.cases import Call, Case
from calibrant.shared.chat_reader import read_messages
from calibrant.shared.checks.expected import text_of
from calibrant.shared.conversation import ChatMessage, exchanges
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.coercion import Keys, Misfit
from calibrant.shared.files.problems import excerpt
from calibrant.shared.suite.spec import PromptFile, Suite
from calibrant.shared.suite.variants import as_asked

_OF_A_REPLY = ("annotations", "reasoning", "reasoning_content")
"""What a logged reply may have, and no provider takes back."""


class Prompter:
    """Compiles a suite's prompt once. Raises `BadInput` for one that is no valid template."""

    def __init__(self, spec: Suite, variant: str | None = None) -> None:
        spec = as_asked(spec, variant)
        assert not isinstance(spec.system, PromptFile), "loading a suite reads its files"
        assert not isinstance(spec.prompt, PromptFile), "loading a suite reads its files"
        self.has_template = bool(spec.prompt)
        self._system = (ChatMessage("system", spec.system),) if spec.system else ()
        self._tools = spec.tools
        self._template = None
        if spec.prompt:
            from calibrant.shared.suite.template import Template

            self._template = Template(spec.prompt)

    @property
    def fields(self) -> set[str]:
        """The input fields that the prompt names."""
        return self._template.fields if self._template else set()

    def call(self, case: Case) -> Call:
        """Raises `BadInput` if the case does not fit the prompt; loading a suite rules that out."""
        messages = self._system + self.messages(case)
        return Call(id=case.id, input=case.input, messages=messages, tools=self._tools)

    def messages(self, case: Case) -> tuple[ChatMessage, ...]:
        """What follows the system prompt."""
        given = case.input
        if (chat := self.chat_of(case)) is not None:
            return _read_chat(chat)
        if self._template:
            text = self._template.render(
                {"input": given, **(given if isinstance(given, dict) else {})}
            )
        else:
            text = text_of(given)
        return (ChatMessage("user", text),)

    def chat_of(self, case: Case) -> list[Any] | None:
        """The messages of a conversation: a list, or a lone `messages` that no prompt names."""
        given: Any = case.input
        if isinstance(given, dict) and len(given) == 1 and "messages" not in self.fields:
            given = given.get("messages")
        return given if isinstance(given, list) else None


def templates(spec: Suite) -> dict[str | None, Keys]:
    """Where each `prompt` is written, by its variant. The suite's own is there even if unset."""
    own = (label for label, variant in spec.variants.items() if variant.prompt is not None)
    return {None: ("prompt",), **{label: ("variants", label, "prompt") for label in own}}


def template_problems(spec: Suite) -> Iterator[Misfit]:
    for label, keys in templates(spec).items():
        try:
            Prompter(spec, label)
        except BadInput as error:
            yield from (Misfit(keys, each.message, each.remedy) for each in error.problems)


def _read_chat(chat: list[Any]) -> tuple[ChatMessage, ...]:
    remedy = "A message has a `role` (system, user, assistant or tool) and a `content`."
    try:
        messages = read_messages(chat, unread := list[str]())
        if unknown := [key for key in unread if key not in _OF_A_REPLY]:
            raise ValueError(f"a message has the unknown key {excerpt(unknown[0])}")
        _check_results(messages)
    except ValueError as error:
        message = f"the input is not a list of chat messages ({error})"
        raise BadInput(Problem(message, field="input", remedy=remedy)) from None
    if not any(message.role == "user" for message in messages):
        raise BadInput(Problem("the chat has no user message", field="input", remedy=remedy))
    return messages


def _check_results(messages: tuple[ChatMessage, ...]) -> None:
    """Every provider refuses a call with no result, and a result of no call."""
    made = exchanges(messages)
    if lone := [each.call.function.name for each in made if each.result is None]:
        raise ValueError(f"the call of {excerpt(lone[0])} is followed by no `tool` message")
    if len(made) < sum(message.role == "tool" for message in messages):
        raise ValueError("a `tool` message answers no call")
