"""A trace's spans as a tree, each with the part that it plays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from calibrant.shared.traces.spans import Span

Kind = Literal["model", "tool", "retrieval", "rerank", "agent", "aside", "embedding", "plain"]
"""An `agent` is any span that leads others, and an `aside` is a guardrail or an evaluator."""

_WORDS: dict[Kind, str] = {
    "model": "llm chat text_completion generate_content completion",
    "tool": "tool execute_tool",
    "retrieval": "retriever retrieval",
    "rerank": "reranker rerank",
    "agent": "agent chain invoke_agent invoke_workflow workflow",
    "aside": "guardrail evaluator apply_guardrail",
    "embedding": "embedding embeddings",
}
_KINDS = {word: kind for kind, words in _WORDS.items() for word in words.split()}
_NAMED_BY = (
    *("openinference.span.kind", "gen_ai.operation.name"),
    *("llm.request.type", "traceloop.span.kind"),
)
_OF_A_MODEL = ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name")
_SERVING: tuple[Kind, ...] = ("tool", "retrieval", "rerank", "aside")


@dataclass(eq=False, slots=True)
class Node:
    span: Span
    kind: Kind
    parent: "Node | None" = field(default=None, repr=False)
    lead: "Node | None" = field(default=None, repr=False)
    """The nearest span above it that is not plain."""
    serves: "Node | None" = field(default=None, repr=False)
    """The nearest tool, retrieval or aside above it. What it says there is not the agent's word."""
    is_aside: bool = False

    def upwards(self) -> Iterator["Node"]:
        node: Node | None = self
        while node:
            yield node
            node = node.parent


def tree_of(spans: Sequence[Span]) -> list[Node]:
    """Each span once, followed by those below it. One whose parent is missing is at the top."""
    fullest_last = sorted(spans, key=lambda s: (s.end, len(s.attributes), s.error is not None))
    every = sorted({s.id: s for s in fullest_last}.values(), key=in_time)
    known = {span.id for span in every}
    children: dict[str | None, list[Span]] = {}
    for span in every:
        children.setdefault(span.parent if span.parent in known else None, []).append(span)
    nodes: dict[str, Node] = {}
    # No top leads to the spans of a cycle, so the earliest of them becomes one.
    for top in (*children.get(None, ()), *every):
        waiting: list[tuple[Span, Node | None]] = [(top, None)]
        while waiting:
            span, parent = waiting.pop()
            if span.id not in nodes:
                node = nodes[span.id] = _node(span, parent)
                waiting += ((child, node) for child in reversed(children.get(span.id, ())))
    return list(nodes.values())


def in_time(span: Span) -> tuple[int, int, str]:
    return span.start, span.end, span.id


def bears_on_episode(span: Span) -> bool:
    """Whether an episode that was read without it may be wrong."""
    says_more = any(key.startswith(("gen_ai.", "output.")) for key in span.attributes)
    return says_more or span.parent is None or may_be_a_step(span)


def may_be_a_step(span: Span) -> bool:
    return bool(span.dropped) or kind_of(span) not in ("plain", "embedding")


def _node(span: Span, parent: Node | None) -> Node:
    if parent is None:
        return Node(span, kind_of(span))
    lead = parent.lead if parent.kind == "plain" else parent
    serves = parent if parent.kind in _SERVING else parent.serves
    return Node(
        span, kind_of(span), parent, lead, serves, parent.is_aside or parent.kind == "aside"
    )


def kind_of(span: Span) -> Kind:
    attributes = span.attributes
    words = [str(attributes[key]).lower() for key in _NAMED_BY if key in attributes]
    if kind := next(filter(None, map(_KINDS.get, words)), None):
        return kind
    if "gen_ai.tool.name" in attributes or "tool.name" in attributes:
        return "tool"
    return "model" if not words and any(key in attributes for key in _OF_A_MODEL) else "plain"
