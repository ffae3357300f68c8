"""Which parts of an episode the operator's masks have changed."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import UNSET, UnsetType

from calibrant.shared.episodes import own_messages
from calibrant.shared.rows import Answer
from calibrant.shared.traces.spans import Span
from calibrant.shared.traces.values import nested


def masked_parts(spans: Sequence[Span], answer: Answer) -> tuple[str, ...] | UnsetType:
    """Those that hold a replacement. A blank one is in every part, so it may have been anywhere."""
    replacements = {each.strip() for span in spans for each in span.replacements}
    if not replacements:
        return UNSET

    def is_masked(part: Any) -> bool:
        texts = ("", *(each for each in nested(msgspec.to_builtins(part)) if isinstance(each, str)))
        return any(replacement in text for text in texts for replacement in replacements)

    own = own_messages(answer)
    given = (answer.messages or ())[: answer.given_messages or 0]
    calls = [call.function for message in own for call in message.tool_calls]
    parts = {
        "input": [*given, *(message for message in own if message.role == "user")],
        "output": answer.output,
        "replies": [message.content for message in own if message.role == "assistant"],
        "tool_names": [call.name for call in calls],
        "tool_arguments": [call.arguments for call in calls],
        "tool_results": [message.content for message in own if message.role == "tool"],
        "contexts": answer.contexts or (),
    }
    return tuple(name for name, part in parts.items() if is_masked(part)) or UNSET
