"""Turning a case into the call that targets get. A case's text is data, never a template."""

from typing import Any

import msgspec

from calibrant.shared.cases import Call, Case, ChatMessage
from calibrant.shared.checks.expected import text_of
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.suite.spec import Suite


class Prompter:
    """Compiles a suite's prompt once. Raises `BadInput` for one that is no valid template."""

    def __init__(self, spec: Suite) -> None:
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


def _read_chat(chat: list[Any]) -> tuple[ChatMessage, ...]:
    remedy = "A message has a `role` (system, user or assistant) and a text `content`."
    try:
        messages = msgspec.convert(chat, tuple[ChatMessage, ...])
    except msgspec.ValidationError as error:
        message = f"the input is not a list of chat messages ({error})"
        raise BadInput(Problem(message, field="input", remedy=remedy)) from None
    if not any(message.role == "user" for message in messages):
        raise BadInput(Problem("the chat has no user message", field="input", remedy=remedy))
    return messages
