"""The one call that a row makes for all its `embedding` checks."""

from msgspec.structs import replace

from calibrant.shared.cases import Call
from calibrant.shared.conversation import ChatMessage
from calibrant.shared.rows import ANSWERED, UNCOVERED, Answer, Embedded, Row
from calibrant.shared.suite.targets import EmbeddingModel


def embedding_call(model: EmbeddingModel, row: Row, references: list[str]) -> Call | None:
    """None if there is nothing to embed, or if an earlier run has paid for it."""
    if not (references and row.status in ANSWERED and row.output.strip()):
        return None
    if row.embedded and row.embedded.by == model.fingerprint() and row.embedded.covers(references):
        return None
    texts = dict.fromkeys((row.output, *references))
    return Call(id=row.case, input=None, messages=tuple(ChatMessage("user", t) for t in texts))


def with_embedding(model: EmbeddingModel, row: Row, reply: Answer) -> Row:
    embedded = replace(
        reply.embedded or Embedded(),
        by=model.fingerprint(),
        model=reply.model,
        usage=reply.usage,
        cost_usd=reply.cost_usd,
        unpriced=reply.unpriced,
        error=(reply.error or reply.status) if reply.status in UNCOVERED else None,
    )
    return replace(row, embedded=embedded)
