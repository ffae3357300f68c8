"""An episode as a list of entries in reading order, the same in a terminal and on a page."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import msgspec
from msgspec import UNSET, UnsetType

from calibrant.shared.checks.json_values import read_arguments
from calibrant.shared.conversation import ChatMessage, Exchange, Part, exchanges
from calibrant.shared.episodes import blamed_steps, context_text, own_exchanges, own_messages
from calibrant.shared.rows import Context, Row, ToolCall
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.suite.variants import as_asked, split

Kind = Literal["said", "call", "result", "error", "blame", "context", "state"]
_LONGEST_LINE = 100


class Entry(msgspec.Struct, frozen=True):
    """`label` is our own words, and `text` is anyone's."""

    kind: Kind
    label: str
    text: str
    step: int | None = None
    """The agent's step that it belongs to."""
    given: bool = False
    """It is the case's own, and no part of what the agent did."""
    attachments: tuple[Part, ...] = ()

    @property
    def whole(self) -> str:
        """With a line for each image or file."""
        return "\n".join(filter(None, (self.text, *map(described, self.attachments))))


def transcript(row: Row) -> Iterator[Entry]:
    """The conversation with each result under its call, then the contexts and the state."""
    for entry in conversation((row.messages or ())[: row.given_messages or 0], numbered=False):
        yield msgspec.structs.replace(entry, label=f"given {entry.label}", given=True)
    yield from _with_blame(conversation(own_messages(row)), blamed_steps(row))
    if row.contexts == ():
        yield Entry("context", "contexts: none", "")
    for rank, context in enumerate(row.contexts or (), 1):
        yield Entry("context", f"context {rank}", _passage(context))
    if row.state is not UNSET:
        yield Entry("state", "state", _json(row.state))


def setup_entries(
    snapshot: Snapshot, target: str, offered: tuple[str, ...] | UnsetType = UNSET
) -> tuple[Entry, ...]:
    """What the target is told beside a case: its variant's prompts, and the tools."""
    suite = as_asked(snapshot.suite, split(snapshot.suite, target)[1])
    prompts = {"system": suite.system, "prompt template": suite.prompt}
    parts = [(label, str(text)) for label, text in prompts.items() if text]
    for tool in suite.tools:
        about = tool.description, _json(tool.parameters) if tool.parameters else None
        parts.append(("tool", "\n".join(filter(None, (tool.name, *about)))))
    if offered is not UNSET:
        parts.append(("the environment's tools", ", ".join(offered) or "none"))
    elif suite.environment:
        parts.append(("the environment's tools", "The row does not say which it offered."))
    return tuple(Entry("said", label, text) for label, text in parts)


def as_text(entries: Iterable[Entry]) -> str:
    """With anyone's lines behind a bar."""
    barred = (
        (" ".join(entry.label.split()), *(f"  │ {line}" for line in entry.whole.splitlines()))
        for entry in entries
    )
    return "".join(f"{line}\n" for lines in barred for line in lines)


def conversation(messages: Sequence[ChatMessage], *, numbered: bool = True) -> Iterator[Entry]:
    made = exchanges(messages)
    paired, calls = Counter(id(each.result) for each in made), iter(made)
    steps = 0
    for message in messages:
        if message.role == "assistant":
            steps += 1
            label, step = (f"step {steps}", steps) if numbered else ("assistant", None)
            if message.text or message.attachments or not message.tool_calls:
                yield Entry("said", label, message.text, step, attachments=message.attachments)
            for _ in message.tool_calls:
                yield from _exchange(next(calls), f"{label} calls", step)
        elif message.role != "tool":
            yield Entry("said", message.role, message.text, attachments=message.attachments)
        elif paired[id(message)]:
            paired[id(message)] -= 1
        else:
            yield _result(message, None, " of no call")


def calls_apart(row: Row) -> tuple[ToolCall, ...]:
    """The row's tool calls, unless its conversation shows the very same."""
    shown = [each.call.function for each in own_exchanges(row)]
    same = len(shown) == len(row.tool_calls) and all(
        function.name == call.name
        and read_arguments(call.arguments) == read_arguments(function.arguments)
        for function, call in zip(shown, row.tool_calls, strict=True)
    )
    return () if same else row.tool_calls


def described(part: Part) -> str:
    """An image or a file in a line. Its address is only ever text."""
    kind, details = part["type"], part.get(part["type"]) or {}
    source = str(details.get("url") or details.get("file_data") or "")
    if source.startswith("data:"):
        header, _, data = source.removeprefix("data:").partition(",")
        source = f"{header.partition(';')[0]}, {len(data):,} characters of data"
    elif data := str(details.get("data") or details.get("file_data") or ""):
        source = f"{len(data):,} characters of data"
    names = (details.get(key) for key in ("filename", "file_id", "format"))
    what = {"image_url": "image", "input_audio": "audio"}.get(kind, kind)
    return f"[{what}: {', '.join(map(str, filter(None, (*names, source))))}]"


def _exchange(exchange: Exchange, label: str, step: int | None) -> Iterator[Entry]:
    yield Entry("call", label, str(exchange.call), step)
    if exchange.result is None:
        yield Entry("result", "no result", "", step)
    else:
        yield _result(exchange.result, step)


def _result(message: ChatMessage, step: int | None, remark: str = "") -> Entry:
    kind: Kind = "error" if message.failed else "result"
    label = f"{'tool error' if message.failed else 'result'}{remark}"
    return Entry(kind, label, message.text, step, attachments=message.attachments)


def _with_blame(entries: Iterator[Entry], blamed: dict[int, list[str]]) -> Iterator[Entry]:
    """After each step that a check blames, an entry that names the checks."""
    step = None
    for entry in (*entries, None):
        if step and step in blamed and (entry is None or entry.step != step):
            yield Entry("blame", f"↑ step {step} is at fault", ", ".join(blamed[step]), step)
        if entry:
            step = entry.step
            yield entry


def _passage(context: Context) -> str:
    rest = {} if isinstance(context, str) else {k: v for k, v in context.items() if k != "text"}
    return " ".join(filter(None, (_json(rest) if rest else "", context_text(context))))


def _json(value: object) -> str:
    line = msgspec.json.format(msgspec.json.encode(value), indent=0)
    return (line if len(line) <= _LONGEST_LINE else msgspec.json.format(line)).decode()
