"""An answer cut into pieces, with the words that decided a check marked and in view."""

from collections.abc import Iterator
from itertools import pairwise

import msgspec

from calibrant.shared.rows import Outcome, Row

LONGEST = 12_000
"""About how many characters of one answer a page holds."""
_MARKS = 20
"""The most that one check makes."""
_EDGE = 240
_SHORTEST_FOLD = 300


class Piece(msgspec.Struct, frozen=True):
    text: str = ""
    mark: Outcome | None = None
    checks: str = ""
    """The checks that these words decided."""
    folded: bool = False
    left_out: int = 0
    """How many characters stood here."""


def pieces_of(row: Row) -> list[Piece]:
    """Long stretches are folded away, and are the first to be left out of a long answer."""
    pieces: list[Piece] = []
    room = LONGEST
    for piece in _split(row):
        if room <= 0 or (piece.folded and len(piece.text) > room):
            run_on = pieces.pop().left_out if pieces and pieces[-1].left_out else 0
            piece = Piece(left_out=run_on + len(piece.text))
        room -= len(piece.text)
        pieces.append(piece)
    return pieces


def _split(row: Row) -> Iterator[Piece]:
    text = row.output
    spans = [(*at, name, r.outcome) for name, r in row.checks.items() for at in r.spans[:_MARKS]]
    cuts = {0, len(text), *(at for span in spans for at in span[:2] if 0 <= at <= len(text))}
    for start, end in pairwise(sorted(cuts)):
        over = {name: outcome for low, high, name, outcome in spans if low <= start < high}
        mark = "fail" if "fail" in over.values() else next(iter(over.values()), None)
        checks = ", ".join(over)
        if end - start < 2 * _EDGE + _SHORTEST_FOLD:
            yield Piece(text[start:end], mark, checks)
            continue
        low, high = _next_word(text, start + _EDGE), _next_word(text, end - _EDGE)
        yield Piece(text[start:low], mark, checks)
        yield Piece(text[low:high], mark, checks, folded=True)
        yield Piece(text[high:end], mark, checks)


def _next_word(text: str, at: int) -> int:
    return text.find(" ", at, at + 30) + 1 or at
