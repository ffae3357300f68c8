"""What the spans around the model calls say that the agent was asked, and what it answered."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from calibrant.shared.checks.expected import text_of
from calibrant.shared.conversation import last_said
from calibrant.shared.reasoning import answer_part
from calibrant.shared.traces.content import said_in, with_events
from calibrant.shared.traces.doubts import Doubt, ambiguous
from calibrant.shared.traces.parts import read_parts
from calibrant.shared.traces.spans import Span
from calibrant.shared.traces.tree import Node
from calibrant.shared.traces.values import REDACTED, canonical, data_or_text, is_json

_ANSWERS = ("final_output", "final_answer", "output", "answer", "response", "reply")
_QUESTIONS = ("input", "question", "query")


class Stated(NamedTuple):
    text: str
    whole: str
    """The value that the text was found in, which may itself be a reply in JSON."""

    def forms(self) -> set[str]:
        """A reply is this answer if its `canonical` form is among them."""
        return {canonical(self.text), canonical(self.whole)}

    def is_from(self, reply: str) -> bool:
        """Raises `Doubt` if only the span, or as well the user, may have got a part of it."""
        if canonical(reply) in self.forms():
            return True
        if (beginning := self.text.rstrip(".… ")) and reply.startswith(beginning):
            raise ambiguous("The agent's output is only the beginning of its last reply")
        return False


def around(nodes: Sequence[Node], inner: Sequence[Node]) -> list[Node]:
    """The spans that hold all of `inner`, the outermost first."""
    wanted = set(inner)
    ends = [node for node in nodes if node in wanted]
    if not ends:
        return []
    above_last = set(ends[-1].upwards())
    holding = [node for node in ends[0].upwards() if node in above_last]
    return [node for node in reversed(holding) if node.kind != "model"]


def stated_answer(holding: Sequence[Node]) -> Stated | None:
    return next(filter(None, (_answer(node.span) for node in holding)), None)


def stated_question(holding: Sequence[Node]) -> str | None:
    for node in holding:
        value = value_of(node.span, "input")
        if isinstance(value, dict):
            value = next((value[key] for key in _QUESTIONS if key in value), None)
        if isinstance(value, str) and value.strip():
            return value
    return None


def _answer(span: Span) -> Stated | None:
    attributes = with_events(span)
    whole = attributes.get("final_result")  # pydantic-ai's.
    text = None if whole is None else text_of(whole)
    if text is None and "gen_ai.output.messages" in attributes:
        try:
            whole = text = last_said(said.messages) if (said := said_in(span, "output")) else None
        except Doubt:
            return None
    if text is None:
        text = _answer_in(whole := value_of(span, "output"))
    if not text or text == REDACTED:
        return None
    return Stated(answer_part(text), text_of(whole))


def value_of(span: Span, side: str) -> Any:
    value = span.attributes.get(f"{side}.value")
    if not is_json(span, side) and not str(value).startswith("{"):
        return None if value in ("null", "None", REDACTED) else value
    data = data_or_text(value)
    return None if data is value and isinstance(value, str) else data


def _answer_in(value: Any) -> str | None:
    """Data in another shape says nothing, since a graph's state also has routes and titles."""
    if not isinstance(value, dict):
        return value if isinstance(value, str) else _last_of(value)
    named = [value[key] for key in _ANSWERS if isinstance(value.get(key), str)]
    texts = list(filter(None, (*named, _last_of(value.get("messages", [value])))))
    if len({answer_part(text).strip() for text in texts}) > 1:
        raise ambiguous("The agent's output holds several texts")
    return texts[0] if texts else None


def _last_of(messages: Any) -> str | None:
    if not (isinstance(messages, list) and messages and isinstance(last := messages[-1], dict)):
        return None
    if isinstance(inner := last.get("data") or last.get("kwargs"), dict):  # LangChain's.
        last = {"type": last.get("type")} | inner
    try:
        read = read_parts([{"role": last.get("type")} | last])
    except ValueError:
        return None
    return read[-1].text if read[-1].role in ("assistant", "tool") else None
