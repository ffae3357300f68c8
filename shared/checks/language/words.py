"""Finds words, terms and web addresses in a text, keeping every offset."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from calibrant.shared.checks.base import Span
from calibrant.shared.checks.lazy import lazy_re
from calibrant.shared.checks.search import find_words

TERM = "\ue000"
"""Stands for each character of a term, so that nothing inside one is read as grammar."""
ADDRESS = "\ue001"
"""The same for a web or mail address."""

_ACCENT = "\u0300-\u036f"
_LETTER = rf"(?:[^\W_]|[{_ACCENT}])"
MARKS = "✅✓✔☑❌✗✘❓"
"""Symbols that answer a label as a word would."""
_WORD = lazy_re(
    rf"{TERM}+|{ADDRESS}+|\[[ xX]\]|[-+]ve\b|[,()&{MARKS}]"
    rf"|{_LETTER}+(?:(?:[-'’/]|[.,](?=\d)){_LETTER}+)*"
)
_ADDRESS = lazy_re(
    r"(?<![\w.@-])(?:https?://|www\.|[\w.@-]+\.(?:com|org|net|io|ai|dev|co|example)\b)"
    r"(?:[^\s<>()\[\]|\"]*[\w/])?"
)
_GAP = r"[\s*_\u00ad\u2010-\u2013-]"
_ANY_GAP = lazy_re(f"{_GAP}+")
_SHORT_GAP = lazy_re(f"{_GAP}{{1,20}}")
_LOOSE_ACCENT = lazy_re(f"[{_ACCENT}]")
_PLAIN_LATIN = {code: unicodedata.normalize("NFD", chr(code))[0] for code in range(0xC0, 0x250)}


class Word(NamedTuple):
    key: str
    start: int
    end: int


def fold(text: str) -> str:
    """Lower case without accents, and as long as the text."""
    return (text if text.isascii() else text.translate(_PLAIN_LATIN).replace("’", "'")).lower()


@lru_cache(maxsize=16384)
def key_of(word: str) -> str:
    """A word as the cue lists know it. Short words keep their accent: sí is not si, nor é e."""
    if word[0] in (TERM, ADDRESS):
        return word[0]
    word = unicodedata.normalize("NFC", word)
    return word.lower() if len(word) <= 2 else fold(word)


def words_in(text: str, start: int, end: int) -> list[Word]:
    return [Word(key_of(found[0]), *found.span()) for found in _WORD.finditer(text, start, end)]


def addresses_in(folded: str) -> list[Span]:
    return [found.span() for found in _ADDRESS.finditer(folded)]


def terms_in(folded: str, terms: tuple[str, ...]) -> list[Span]:
    """Whole words only. A space and a hyphen are alike, so `AI-native` finds `AI native`."""
    spelled = [_pieces(term) for term in sorted(terms, key=len, reverse=True)]
    # Only an accent stored apart, or a term that begins or ends in a gap, needs a pattern.
    if not all(map(all, spelled)) or _has_loose_accents(folded):
        return [found.span() for found in _pattern(terms).finditer(folded)]
    places = (
        place
        for pieces in spelled
        for place in find_words([[(piece,)] for piece in pieces], _SHORT_GAP, folded)
    )
    spans: list[Span] = []
    for start, end in sorted(places, key=lambda place: place[0]):
        whole = not (folded[start - 1 : start].isalnum() or folded[end : end + 1].isalnum())
        if whole and (not spans or start >= spans[-1][1]):
            spans.append((start, end))
    return spans


@lru_cache(maxsize=1)
def _has_loose_accents(text: str) -> bool:
    return not text.isascii() and bool(_LOOSE_ACCENT.search(text))


@lru_cache(maxsize=4096)
def _pieces(term: str) -> tuple[str, ...]:
    return tuple(_ANY_GAP.split(fold(unicodedata.normalize("NFC", term)).strip()))


@lru_cache(maxsize=1024)
def _pattern(terms: tuple[str, ...]) -> re.Pattern[str]:
    spelled = (_spelled(term) for term in sorted(terms, key=len, reverse=True))
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(spelled)})(?![^\W_])")


def _spelled(term: str) -> str:
    pieces = _pieces(term)
    # An accent may be stored as a character of its own, which folding leaves in place.
    accented = (re.sub("[aeioucn]", rf"\g<0>[{_ACCENT}]?", re.escape(piece)) for piece in pieces)
    return _SHORT_GAP.pattern.join(accented)
