"""Finds a phrase in an answer as a reader would see it, with its place in the original text."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import regex

from calibrant.shared.checks.base import Span, quote
from calibrant.shared.checks.search import Spellings, find_words

# Scripts that put no spaces between words have no word edges to respect.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD_PART = regex.compile(rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]", regex.V1)
_GAP = regex.compile(r"[*_`]*+[\s\-‐‑][\s*_`]*+")
_LOOK_ALIKES = {char: group for group in ("'’‘ʼ", '"“”', "-‐‑–") for char in group}
_PIECE = re.compile(r"[A-Za-z0-9]+|.")
# After folding, a capital is left only if it is newer than this Python's tables.
_UNPAIRED = regex.compile(r"[ı\p{Changes_When_Casefolded}]")
_NOTHING = "\ud800"
"""Half a character, which no phrase can hold."""


def find_phrase(
    phrase: str, text: str, *, whole_words: bool = True, ignore_case: bool = True
) -> list[Span]:
    """Every place where the phrase stands. Spacing, emphasis and the style of quotes may differ."""
    spans: list[Span] = []
    for start, end in _places(unicodedata.normalize("NFC", phrase), text, ignore_case):
        splits_a_word = whole_words and (_inside_word(text, start) or _inside_word(text, end))
        if not splits_a_word and (not spans or start >= spans[-1][1]):
            spans.append((start, end))
    return spans


def in_context(text: str, span: Span) -> str:
    """The words of a span with a few of their neighbours, quoted."""
    start, end = max(span[0] - 30, 0), span[1] + 30
    return quote("…" * (start > 0) + text[start:end].strip() + "…" * (end < len(text)))


def _inside_word(text: str, at: int) -> bool:
    return bool(at > 0 and _WORD_PART.match(text, at - 1) and _WORD_PART.match(text, at))


def _places(phrase: str, text: str, ignore_case: bool) -> Iterable[Span]:
    """Only the few letters that do not fold one for one are worth compiling a pattern for."""
    wanted: str | None = phrase
    searched: str | None = text
    if ignore_case:
        # Of the letters that stand for two, only ß is common, and it can only ever match "ss".
        apart = "ss" not in unicodedata.normalize("NFD", phrase).casefold()
        wanted, searched = _folded(phrase), _folded(text.replace("ß", _NOTHING) if apart else text)
    if not (wanted and wanted.split() and searched):
        matches = _pattern(phrase, ignore_case).finditer(text, overlapped=True)
        return (match.span() for match in matches)
    return find_words([_pieces(word, ignore_case) for word in phrase.split()], _GAP, searched)


@lru_cache(maxsize=4)
def _folded(text: str) -> str | None:
    """The text in one case. None if a letter has no one partner in the other, as with ß, ﬁ or ı."""
    folded = text.casefold()
    paired = text.isascii() or not _UNPAIRED.search("".join(set(folded)))
    return folded if paired and len(folded) == len(text) else None


def _pieces(word: str, ignore_case: bool) -> list[Spellings]:
    if word.isascii() and word.isalnum():
        return [(word.lower() if ignore_case else word,)]
    pieces = [_spellings(part) for part in _PIECE.findall(word)]
    return [tuple(map(str.casefold, piece)) for piece in pieces] if ignore_case else pieces


def _spellings(part: str) -> Spellings:
    decomposed = unicodedata.normalize("NFD", part)
    return (part, decomposed) if decomposed != part else tuple(_LOOK_ALIKES.get(part, [part]))


@lru_cache(maxsize=4096)
def _pattern(phrase: str, ignore_case: bool) -> regex.Pattern[str]:
    source = _GAP.pattern.join("".join(map(_source, word)) for word in phrase.split())
    return regex.compile(source, regex.IGNORECASE | regex.FULLCASE if ignore_case else 0)


def _source(char: str) -> str:
    if char in _LOOK_ALIKES:
        return f"[{_LOOK_ALIKES[char]}]"
    spellings = "|".join(map(regex.escape, _spellings(char)))
    return spellings if unicodedata.is_normalized("NFD", char) else f"(?:{spellings})"
