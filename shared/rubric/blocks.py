"""Material for a judge, between tags that nothing in it can close or imitate."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from calibrant.shared.conversation import Part
from calibrant.shared.hashing import digest

Content = str | tuple[Part, ...]


class Block(NamedTuple):
    name: str
    """Never of the material's choosing, as a tool's name is."""
    content: Content


def mark_of(blocks: Sequence[Block]) -> str:
    """A hash of the material, so no text can hold the tag that closes its own block."""
    return digest(blocks)[:16]


def delimited(blocks: Sequence[Block], mark: str) -> list[Content]:
    return [
        joined([f"<{name}-{mark}>", content, f"</{name}-{mark}>"], "\n") for name, content in blocks
    ]


def joined(contents: Sequence[Content], gap: str = "\n\n") -> Content:
    """One text, unless there are images or files to keep in their places."""
    parts: list[Part] = []
    for is_text, run in groupby(_pieces(contents), lambda piece: isinstance(piece, str)):
        if is_text:
            parts.append({"type": "text", "text": gap.join(map(str, run))})
        else:
            parts += (piece for piece in run if not isinstance(piece, str))
    return parts[0]["text"] if [part["type"] for part in parts] == ["text"] else tuple(parts)


def _pieces(contents: Sequence[Content]) -> Iterator[str | Part]:
    for content in contents:
        if isinstance(content, str):
            yield content
        else:
            yield from (part["text"] if part["type"] == "text" else part for part in content)
