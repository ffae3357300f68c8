"""The one place where secrets are removed from what a target says."""

import json
import re
from collections.abc import Collection, Iterable
from typing import Any
from urllib.parse import quote

from msgspec.structs import replace

from calibrant.shared.cases import Call
from calibrant.shared.conversation import ChatMessage, Function, FunctionCall
from calibrant.shared.providers.base import CallFailed, Provider, describe
from calibrant.shared.providers.open_files import out_of_files
from calibrant.shared.rows import Answer, ToolCall

MASK = "[redacted]"
SHORTEST_SECRET = 8
"""Local servers take placeholder keys like `none`. Masking those in answers would alter grades."""


class Redactor:
    def __init__(self, secrets: Collection[str]) -> None:
        self._secrets = _spellings(s for s in secrets if len(s) >= SHORTEST_SECRET)
        self._placeholders = _spellings(s for s in secrets if len(s) < SHORTEST_SECRET)

    def failure(self, failure: CallFailed) -> CallFailed:
        message = self.error(str(failure))
        return CallFailed(
            failure.kind,
            message,
            wait_s=failure.wait_s,
            usage=failure.usage,
            faults=failure.faults,
            reported=self.answer(failure.reported),
        )

    def answer(self, answer: Answer) -> Answer:
        return replace(
            answer,
            output=self._text(answer.output),
            model=answer.model and self._text(answer.model),
            error=answer.error and self.error(answer.error),
            finish_reason=answer.finish_reason and self._text(answer.finish_reason),
            tool_calls=tuple(
                ToolCall(self._text(call.name), self._data(call.arguments))
                for call in answer.tool_calls
            ),
            unknown_fields=answer.unknown_fields and tuple(map(self._text, answer.unknown_fields)),
            messages=answer.messages and tuple(map(self.message, answer.messages)),
            contexts=answer.contexts and self._data(answer.contexts),
            state=self._data(answer.state),
            offered_tools=answer.offered_tools and tuple(map(self._text, answer.offered_tools)),
        )

    def message(self, message: ChatMessage) -> ChatMessage:
        if not self._secrets:
            return message
        calls = tuple(map(self._call, message.tool_calls))
        texts = (message.content, message.tool_call_id, message.name)
        content, call_id, name = self._data(texts)
        return ChatMessage(message.role, content, calls, call_id, name, message.is_error)

    def _call(self, call: FunctionCall) -> FunctionCall:
        function = Function(self._text(call.function.name), self._text(call.function.arguments))
        return FunctionCall(id=self._text(call.id), function=function)

    def _text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text

    def error(self, message: str) -> str:
        message = self._text(message)
        for word in self._placeholders:
            message = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", MASK, message)
        return message

    def _data(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._text(key): self._data(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self._data, value))
        return self._text(value) if isinstance(value, str) else value


class Redacted:
    """A provider whose answers and failures hold no secret."""

    def __init__(self, provider: Provider, redactor: Redactor) -> None:
        self._provider = provider
        self._redactor = redactor

    async def attempt(self, call: Call) -> Answer:
        try:
            return self._redactor.answer(await self._provider.attempt(call))
        except CallFailed as error:
            failure = out_of_files(error) or error
        except Exception as error:
            failure = out_of_files(error) or CallFailed("permanent", describe(error))
        # Raised out here, it has no chained exception that still holds the secret.
        raise self._redactor.failure(failure)

    async def close(self) -> None:
        await self._provider.close()


def _spellings(secrets: Iterable[str]) -> list[str]:
    """Each secret as text, JSON and URLs spell it. Longest first, since one may hold another."""
    spellings = set()
    for secret in secrets:
        once = _in_json(secret)
        # A tool's result is often JSON that holds another service's JSON as text.
        spellings |= {secret, *once, *(twice for each in once for twice in _in_json(each))}
        spellings |= {quote(secret, safe, errors="replace") for safe in ("", "/")}
    return sorted(spellings, key=len, reverse=True)


def _in_json(text: str) -> set[str]:
    spelled = {json.dumps(text, ensure_ascii=escaped)[1:-1] for escaped in (True, False)}
    return spelled | {each.replace("/", r"\/") for each in spelled}
