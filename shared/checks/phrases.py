"""Finds a phrase in an answer as a reader would see it, with its place in the original text."""

import unicodedata
from functools import lru_cache

import regex

from calibrant.shared.checks.base import Span, quote

# Scripts that put no spaces between words have no word edges to respect.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD_PART = regex.compile(rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]", regex.V1)
_GAP = r"[*_`]*+[\s\-‐‑][\s*_`]*+"
_LOOK_ALIKES = {char: f"[{group}]" for group in ("'’‘ʼ", '"“”', "-‐‑–") for char in group}


def find_phrase(
    phrase: str, text: str, *, whole_words: bool = True, ignore_case: bool = True
) -> list[Span]:
    """Every place where the phrase stands. Spacing, emphasis and the style of quotes may differ."""
    pattern = _pattern(phrase, ignore_case)
    spans: list[Span] = []
    for match in pattern.finditer(text, overlapped=whole_words):
        start, end = match.span()
        splits_a_word = whole_words and (_inside_word(text, start) or _inside_word(text, end))
        if not splits_a_word and (not spans or start >= spans[-1][1]):
            spans.append((start, end))
    return spans


def in_context(text: str, span: Span) -> str:
    """The words of a span with a few of their neighbours, quoted."""
    start, end = max(span[0] - 30, 0), span[1] + 30
    return quote("…" * (start > 0) + text[start:end].strip() + "…" * (end < len(text)))


def _inside_word(text: str, at: int) -> bool:
    return at > 0 and all(_WORD_PART.match(text, index) for index in (at - 1, at))


@lru_cache(maxsize=4096)
def _pattern(phrase: str, ignore_case: bool) -> regex.Pattern[str]:
    words = unicodedata.normalize("NFC", phrase).split()
    source = _GAP.join("".join(map(_spellings, word)) for word in words)
    return regex.compile(source, regex.IGNORECASE | regex.FULLCASE if ignore_case else 0)


def _spellings(char: str) -> str:
    decomposed = unicodedata.normalize("NFD", char)
    if decomposed != char:
        return f"(?:{char}|{regex.escape(decomposed)})"
    return _LOOK_ALIKES.get(char) or regex.escape(char)
