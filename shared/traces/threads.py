"""Which model calls go on from which, and which of them gave the agent's answer."""

from collections.abc import Hashable, Iterator, Sequence

from calibrant.shared.conversation import ChatMessage
from calibrant.shared.traces import doubts
from calibrant.shared.traces.calls import ModelCall, gist, requests_in
from calibrant.shared.traces.stated import Stated
from calibrant.shared.traces.tree import Node


def link(calls: Sequence[ModelCall]) -> None:
    """A call goes on from the last reply of this trace that its prompt repeats.

    The rest of the prompt is not compared, since agents trim it and swap its instructions.
    """
    replies: dict[Hashable, ModelCall] = {}
    waiting: dict[Node | None, ModelCall | None] = {}
    for call in calls:
        scope, prompt = call.node.serves, call.prompt
        if not call.failed:
            waiting[call.node.parent] = call if call.awaits_tools else None
        elif not prompt:  # Some instrumentations record a prompt only with its reply.
            call.previous = waiting.get(call.node.parent)
        for place in reversed(range(len(prompt))):
            keys = _keys(prompt[place], prompt[place - 1] if place else None, repeated=True)
            if found := next((replies[scope, k] for k in keys if (scope, k) in replies), None):
                call.previous, call.since = found, prompt[place + 1 :]
                break
        if call.reply and not call.failed:
            before = (None, *prompt, *call.reply)[-2]
            replies.update({(scope, key): call for key in _keys(call.reply[-1], before)})


def thread_to(call: ModelCall) -> list[ModelCall]:
    thread = [call]
    while thread[-1].previous:
        thread.append(thread[-1].previous)
    return thread[::-1]


def last_call(calls: Sequence[ModelCall], stated: Stated | None) -> ModelCall:
    """Of the agent's own calls. Raises `Doubt`.

    Being last proves nothing, since titles and guardrails follow an answer.
    """
    ends = _ends(calls)
    if stated:
        answers = stated.forms()
        if fitting := [call for call in ends if answers.intersection(call.ways_to_answer)]:
            return fitting[0]  # A guardrail may hand the answer back unchanged.
    *others, last = ends
    thread = thread_to(last)
    members = set(thread)
    branches = (call for call in calls if call.previous in members and call not in members)
    if others and not _waited_for(thread, [*others, *branches]):
        raise doubts.ambiguous(f"{len(ends):,} model calls each end a conversation")
    if last.choices > 1 and not last.awaits_tools and not stated:
        raise doubts.ambiguous(f"The last model call has {last.choices:,} replies")
    return last


def _waited_for(thread: list[ModelCall], others: Sequence[ModelCall]) -> bool:
    """What another said while the agent waited for its tools was no answer."""
    opened, resumed = thread[0].node.span.end, thread[-1].node.span.start
    seen = set(thread)
    for other in others:
        if not opened <= other.node.span.start <= other.node.span.end <= resumed:
            return False
        if other.previous in seen and not other.failed:  # It may be the thread's true end.
            return False
    return len(thread) > 1 and all(call.awaits_tools for call in thread[:-1])


def _ends(calls: Sequence[ModelCall]) -> list[ModelCall]:
    """The calls that may have been the last, without failed ones that were tried again."""
    continued = {call.previous for call in calls}
    later: set[Hashable] = set()
    ends = []
    for call in reversed(calls):
        asked, place = (call.system, gist(call.prompt)), (call.node.parent, call.previous)
        was_retried = call.failed and (asked if call.prompt else place) in later
        if not (was_retried or (call.awaits_tools and call in continued)):
            ends.append(call)
        later.update((asked, place))
    return ends[::-1]


def _keys(
    message: ChatMessage, before: ChatMessage | None, *, repeated: bool = False
) -> Iterator[Hashable]:
    """The surest first. Ids are reused or left out, and a person may edit the arguments."""
    if message.role != "assistant":
        return
    if not message.tool_calls:
        yield message.text.strip(), before and before.text.strip()
        return
    ids = tuple((call.id, call.function.name) for call in message.tool_calls)
    has_ids = all(call.id for call in message.tool_calls)
    requests = requests_in(message)
    if has_ids:
        yield ids, requests
        yield "ids", ids
    # Two calls that both have ids are the same only if those are.
    yield "bare" if repeated == has_ids else "either", requests
    if not (repeated or has_ids):
        yield "either", requests
