"""Finds a row of words without compiling a pattern for it.

Compiling takes many times longer than grading an answer, and every case has words of its own.
"""

import re
from collections.abc import Iterator, Sequence

import regex

from calibrant.shared.checks.base import Span

Spellings = tuple[str, ...]
"""The ways to write one piece of a word. None begins as another does."""


def find_words(
    words: Sequence[Sequence[Spellings]], gap: re.Pattern[str] | regex.Pattern[str], text: str
) -> list[Span]:
    """Every place where the words stand with a gap between them, overlapping places too."""
    if not all(any(map(text.__contains__, piece)) for word in words for piece in word):
        return []

    def end_from(at: int) -> int | None:
        for number, word in enumerate(words):
            if number:
                if not (between := gap.match(text, at)):
                    return None
                at = between.end()
            for piece in word:
                if not (found := [way for way in piece if text.startswith(way, at)]):
                    return None
                at += len(found[0])
        return at

    starts = sorted(start for way in words[0][0] for start in _starts(way, text))
    return [(start, end) for start in starts if (end := end_from(start))]


def _starts(part: str, text: str) -> Iterator[int]:
    start = -1
    while (start := text.find(part, start + 1)) >= 0:
        yield start
