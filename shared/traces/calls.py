"""The model calls of a trace, each once, however many instrumentations wrapped it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from calibrant.shared.conversation import ChatMessage, FunctionCall
from calibrant.shared.finish_reasons import meaning_of
from calibrant.shared.traces import doubts
from calibrant.shared.traces.content import finish_reason_of, said_in
from calibrant.shared.traces.tokens import counted_in, model_of
from calibrant.shared.traces.tree import Node, in_time
from calibrant.shared.traces.values import canonical


@dataclass(eq=False, slots=True)
class ModelCall:
    node: Node
    model: str | None
    prompt: tuple[ChatMessage, ...] = ()
    """Without system messages."""
    system: tuple[str, ...] = ()
    reply: tuple[ChatMessage, ...] = ()
    """Several, if the provider ran tools of its own."""
    finish_reason: str | None = None
    choices: int = 1
    doubt: doubts.Doubt | None = None
    """Why its messages are not known."""
    previous: "ModelCall | None" = field(default=None, repr=False)
    """The call whose reply its prompt goes on from."""
    since: tuple[ChatMessage, ...] = ()
    """What its prompt has after that reply, or a thread's `opening_steps`."""

    @property
    def failed(self) -> bool:
        return self.node.span.error is not None

    @property
    def is_own(self) -> bool:
        return self.node.serves is None

    @property
    def awaits_tools(self) -> bool:
        return bool(self.reply and self.reply[-1].tool_calls)

    @property
    def opening_steps(self) -> tuple[ChatMessage, ...]:
        """Tools called since the user last spoke are no history, even if no span has them."""
        roles = [message.role for message in self.prompt]
        since = self.prompt[max((n + 1 for n, r in enumerate(roles) if r == "user"), default=0) :]
        return since if any(message.tool_calls for message in since) else ()

    @property
    def ways_to_answer(self) -> list[str]:
        """Each in its `canonical` form. Structured output often comes as a tool's arguments."""
        arguments = (each.function.arguments for m in self.reply[-1:] for each in m.tool_calls)
        return [canonical(text) for text in (self.text, *arguments) if text]

    @property
    def text(self) -> str:
        return next((m.text for m in reversed(self.reply) if m.role == "assistant"), "")


def model_calls(nodes: Sequence[Node]) -> tuple[list[ModelCall], set[Node]]:
    """In the order of their starts, and the spans that only repeat one of them."""
    within: dict[Node, list[ModelCall]] = {}
    leaders: set[Node | None] = set()
    calls: list[ModelCall] = []
    for node in reversed(nodes):
        if node.kind == "model":
            inner = within.pop(node, [])
            found = inner if node in leaders else _unwrapped(_call(node), inner)
            if len(found) == 1 and node.lead and node.lead.kind == "model":
                within.setdefault(node.lead, []).extend(found)
            else:
                calls += found
                leaders.add(node.lead)
    return _without_twins(sorted(calls, key=lambda call: in_time(call.node.span)))


def gist(messages: Sequence[ChatMessage]) -> Hashable:
    """What two instrumentations agree on."""
    return tuple((m.role, m.text.strip(), requests_in(m)) for m in messages)


def requests_in(message: ChatMessage) -> Hashable:
    return tuple(map(request_of, message.tool_calls))


def request_of(call: FunctionCall) -> Hashable:
    return call.function.name, canonical(call.function.arguments or "{}")


def _call(node: Node) -> ModelCall:
    span = node.span
    call = ModelCall(node, model_of(span), finish_reason=finish_reason_of(span))
    try:
        if asked := said_in(span, "input"):
            call.prompt = tuple(m for m in asked.messages if m.role != "system")
            call.system = tuple(m.text for m in asked.messages if m.role == "system")
            call.system += (str(span.attributes.get("gen_ai.system_instructions")),)
        if replied := said_in(span, "output"):
            call.reply, call.finish_reason, call.choices = replied
        if call.failed and not any(m.content or m.tool_calls for m in call.reply):
            call.reply = ()
        if any(message.role not in ("assistant", "tool") for message in call.reply):
            raise doubts.malformed(span, "a reply is not the assistant's")
        was_stopped = call.failed or meaning_of(call.finish_reason) in ("blocked", "failed")
        if not (asked and (replied or was_stopped)):
            raise doubts.no_content(span)
        asks = (call.finish_reason or "").lower() in ("tool_call", "tool_calls", "tool_use")
        if asks and not any(message.tool_calls for message in call.reply):
            raise doubts.malformed(span, "a reply ends in tool calls, and has none")
    except doubts.Doubt as doubt:
        call.doubt = doubt
    return call


def _unwrapped(outer: ModelCall, inner: list[ModelCall]) -> list[ModelCall]:
    """Around one call and its failed attempts it is that call. Around more it only leads them."""
    answered = [call for call in inner if not call.failed]
    if len(answered) > 1:
        return inner
    if not answered or outer.doubt is None:
        outer.model = outer.model or next((call.model for call in answered), None)
        return [outer]
    return answered


def _without_twins(calls: list[ModelCall]) -> tuple[list[ModelCall], set[Node]]:
    """An instrumentation that hooks callbacks is no parent of the one that wraps the client."""
    latest: dict[Hashable, ModelCall] = {}
    kept: list[ModelCall] = []
    twins: set[Node] = set()
    for call in calls:
        usage = counted_in(call.node.span).usage
        keys = [key for key in (usage, gist(call.reply)) if key]
        other = next((latest[k] for k in keys if k in latest and _same(latest[k], call)), None)
        if other is None:
            latest.update(dict.fromkeys(keys, call))
            kept.append(call)
            continue
        if other.doubt and not call.doubt:
            other.prompt, other.system, other.reply = call.prompt, call.system, call.reply
            other.finish_reason, other.choices, other.doubt = call.finish_reason, call.choices, None
        twins.add(call.node if counted_in(other.node.span).usage else other.node)
        for key in keys:  # One span has one twin.
            latest.pop(key, None)
    return kept, twins


def _same(outer: ModelCall, inner: ModelCall) -> bool:
    one, other = outer.node.span, inner.node.span
    # Calls made side by side may be alike in all but their ids, and have the same attributes.
    if (
        one.end < other.end
        or one.end <= other.start
        or one.attributes.keys() == other.attributes.keys()
    ):
        return False
    ids = [span.attributes.get("gen_ai.response.id") for span in (one, other)]
    if all(ids) and ids[0] != ids[1]:
        return False
    if outer.doubt or inner.doubt:
        return True
    return gist(outer.reply) == gist(inner.reply) and gist(outer.prompt) == gist(inner.prompt)
