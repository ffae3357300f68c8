"""A text cut into pieces, so that the words which differ, or decided a check, are in view."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import msgspec
from msgspec.structs import replace

from calibrant.shared.report.pages.differences import Span
from calibrant.shared.rows import Outcome, Row

LONGEST = 12_000
"""About how many characters of one answer a page holds."""
_MARKS = 20
"""The most that one check makes."""
_EDGE = 240
_SHORTEST_FOLD = 300
_LINES = 6


class Piece(msgspec.Struct, frozen=True):
    text: str = ""
    mark: Outcome | None = None
    checks: str = ""
    """The checks that these words decided."""
    differs: bool = False
    """The text that it is compared with lacks these words."""
    folded: bool = False
    left_out: int = 0
    """How many characters stood here."""


def pieces_of(row: Row) -> list[Piece]:
    """Its answer, with the words that decided a check."""
    return _fitted(_decided(row), LONGEST)


def differing(text: str, spans: Iterable[Span], room: int = LONGEST) -> list[Piece]:
    cuts = [0, *(at for span in spans if span[0] < span[1] for at in span), len(text)]
    pieces = (Piece(text[a:b], differs=n % 2 == 1) for n, (a, b) in enumerate(pairwise(cuts)))
    return _fitted((piece for piece in pieces if piece.text), room)


def opening(text: str, room: int) -> list[Piece]:
    """Its first lines, and the rest folded as far as there is room."""
    kept = text[:room]
    head = min(_next_word(kept, 2 * _EDGE), len("\n".join(kept.split("\n", _LINES)[:_LINES])))
    if len(kept) - head < _SHORTEST_FOLD and kept.count("\n", head) < _LINES:
        head = len(kept)
    pieces = Piece(kept[:head]), Piece(kept[head:], folded=True), Piece(left_out=len(text) - room)
    return [piece for piece in pieces if piece.text or piece.left_out > 0]


def _fitted(whole: Iterable[Piece], room: int) -> list[Piece]:
    """Long stretches are folded away, and are the first to be left out of a long text."""
    pieces: list[Piece] = []
    for piece in (part for stretch in whole for part in _folded(stretch)):
        if room <= 0 or (piece.folded and len(piece.text) > room - 4 * _EDGE):
            run_on = pieces.pop().left_out if pieces and pieces[-1].left_out else 0
            piece = Piece(left_out=run_on + len(piece.text))
        room -= len(piece.text)
        pieces.append(piece)
    return pieces


def _decided(row: Row) -> Iterator[Piece]:
    text = row.output
    spans = [(*at, name, r.outcome) for name, r in row.checks.items() for at in r.spans[:_MARKS]]
    cuts = {0, len(text), *(at for span in spans for at in span[:2] if 0 <= at <= len(text))}
    for start, end in pairwise(sorted(cuts)):
        over = {name: outcome for low, high, name, outcome in spans if low <= start < high}
        mark = "fail" if "fail" in over.values() else next(iter(over.values()), None)
        yield Piece(text[start:end], mark, ", ".join(over))


def _folded(piece: Piece) -> Iterator[Piece]:
    text = piece.text
    if len(text) < 2 * _EDGE + _SHORTEST_FOLD:
        yield piece
        return
    low, high = _next_word(text, _EDGE), _next_word(text, len(text) - _EDGE)
    yield replace(piece, text=text[:low])
    yield replace(piece, text=text[low:high], folded=True)
    yield replace(piece, text=text[high:])


def _next_word(text: str, at: int) -> int:
    return text.find(" ", at, at + 30) + 1 or at
