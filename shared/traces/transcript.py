"""The agent's own messages: its thread, and every other tool call of the trace in its place."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from calibrant.shared.chat_reader import function_call
from calibrant.shared.conversation import ChatMessage
from calibrant.shared.traces.calls import ModelCall, request_of
from calibrant.shared.traces.tools import NOT_RECORDED, Request, ToolRun, pair
from calibrant.shared.traces.values import canonical, first


@dataclass(slots=True)
class _Step:
    start: int
    messages: list[ChatMessage | Request]
    """A request stands for its result."""
    requests: list[Request]


def own_messages(
    thread: Sequence[ModelCall], calls: Sequence[ModelCall], runs: Sequence[ToolRun]
) -> list[ChatMessage]:
    """What a sub-agent or the agent's code called is there too, lest a forbidden call be missed."""
    following = {call.previous: call.since for call in (*calls, *thread)}
    following[thread[-1]] = ()
    members = set(thread)
    own = [_step(0, thread[0].since), *(_step_of(call, following.get(call, ())) for call in thread)]
    others = {
        call: _step_of(call, _results_first_in(following.get(call, ())))
        for call in calls
        if call not in members and not call.node.is_aside
    }
    requests = [request for step in (*own, *others.values()) for request in step.requests]
    extra = list(_only_in_prompts(others, requests, thread[0].prompt))
    unasked = pair([*requests, *extra], runs)
    extra += [
        request
        for call, step in others.items()
        for request in step.requests
        if request.run or request.result or not (runs and _was_returned(request, call))
    ]
    extra += map(_as_request, unasked)
    steps = own + [
        _Step(r.start, [ChatMessage("assistant", None, (r.call,)), r], [r]) for r in extra
    ]
    ordered = sorted(steps, key=lambda step: step.start)
    return [message for step in ordered for each in step.messages for message in _written(each)]


def _results_first_in(messages: Sequence[ChatMessage]) -> Sequence[ChatMessage]:
    end = next((n for n, message in enumerate(messages) if message.role != "tool"), len(messages))
    return messages[:end]


def _only_in_prompts(
    others: Iterable[ModelCall], requests: Sequence[Request], given: Sequence[ChatMessage]
) -> Iterator[Request]:
    """A sub-agent's steps whose spans are lost. Its prompt may also copy the agent's own."""
    opened = [r for c in others if not c.previous for r in _step(0, c.opening_steps).requests]
    if not opened:
        return
    known = {request_of(each.call) for each in requests}
    known.update(request_of(call) for message in given for call in message.tool_calls)
    for request in opened:
        if (key := request_of(request.call)) not in known:
            known.add(key)
            yield request


def _was_returned(request: Request, call: ModelCall) -> bool:
    """Then it only structured a reply. Any other may have run in a span that is lost."""
    above = [node.span for node in call.node.upwards() if node is not call.node]
    outputs = (first(span.attributes, "final_result", "output.value") for span in above)
    return canonical(request.call.function.arguments) in map(canonical, outputs)


def _step_of(call: ModelCall, since: Sequence[ChatMessage]) -> _Step:
    return _step(call.node.span.start, (*call.reply, *since))


def _step(start: int, messages: Sequence[ChatMessage]) -> _Step:
    step = _Step(start, [], [])
    by_id: dict[str, deque[Request]] = {}
    in_order: deque[Request] = deque()
    for message in messages:
        if message.role == "assistant":
            step.messages += (request for request in in_order if request.result is None)
            by_id, in_order = {}, deque(Request(step.start, each) for each in message.tool_calls)
            step.requests += in_order
            for request in in_order:
                by_id.setdefault(request.call.id, deque()).append(request)
        waiting = by_id.get(message.tool_call_id or "") or in_order
        while message.role == "tool" and waiting and waiting[0].result is not None:
            waiting.popleft()
        if message.role == "tool" and waiting:
            waiting[0].result = message
            step.messages.append(waiting.popleft())
        else:
            step.messages.append(message)
    step.messages += (request for request in in_order if request.result is None)
    return step


def _as_request(run: ToolRun) -> Request:
    arguments = NOT_RECORDED if run.arguments is None else run.arguments
    return Request(run.start, function_call(run.id, run.name, arguments), run=run)


def _written(each: ChatMessage | Request) -> Iterator[ChatMessage]:
    if isinstance(each, ChatMessage):
        yield each
        return
    run, result = each.run, each.result
    if result is None and run:
        result = ChatMessage("tool", NOT_RECORDED if run.result is None else run.result)
    if result:
        yield replace(
            result,
            tool_call_id=each.call.id or result.tool_call_id,
            name=each.call.function.name,
            is_error=result.is_error or bool(run and run.failed),
        )
