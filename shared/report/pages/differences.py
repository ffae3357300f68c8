"""Where two texts, or two lists, differ. The time taken does not grow with how much they do."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import regex

_MOST_EDITS = 4000
_LONGEST_STRETCH = 200_000
_LONGEST_WORD = 100
# Chinese and Japanese put no spaces between words.
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|\w+|\s+|.", regex.DOTALL)

Span = tuple[int, int]


class Changes(NamedTuple):
    """The stretches that each side has and the other lacks, in pairs. One may be empty."""

    old: list[Span]
    new: list[Span]
    rough: bool = False
    """There was too much to align, so one pair runs from the first difference to the last."""


def changed_items(old: Sequence[Hashable], new: Sequence[Hashable]) -> Changes:
    from rapidfuzz.distance import Levenshtein

    edits = Levenshtein.distance(old, new, score_cutoff=_MOST_EDITS)
    if edits > _MOST_EDITS:
        start, end = _common_ends(old, new)
        return Changes([(start, len(old) - end)], [(start, len(new) - end)], rough=True)
    found = Changes([], [])
    for op in Levenshtein.opcodes(old, new, score_hint=edits):
        if op.tag != "equal":
            found.old.append((op.src_start, op.src_end))
            found.new.append((op.dest_start, op.dest_end))
    return found


def changed_words(old: str, new: str) -> Changes:
    """As offsets of characters."""
    if old == new:
        return Changes([], [])
    # Back to a space, so that the words at both ends are whole.
    start, end = _common_ends(old, new)
    start = old.rfind(" ", max(start - _LONGEST_WORD, 0), start) + 1 or max(
        start - _LONGEST_WORD, 0
    )
    space = old.find(" ", len(old) - end, len(old) - end + _LONGEST_WORD)
    end = len(old) - space if space >= 0 else max(end - _LONGEST_WORD, 0)
    if max(len(old), len(new)) - start - end > _LONGEST_STRETCH:
        return Changes([(start, len(old) - end)], [(start, len(new) - end)], rough=True)
    was, now = (_WORD.findall(text[start : len(text) - end]) for text in (old, new))
    words = changed_items(was, now)
    spans = list(_joined(_offsets(was, words.old, start), _offsets(now, words.new, start), old))
    return Changes([one for one, _ in spans], [other for _, other in spans], words.rough)


def _common_ends(old: Sequence[Hashable], new: Sequence[Hashable]) -> tuple[int, int]:
    from rapidfuzz.distance import Postfix, Prefix

    start = Prefix.similarity(old, new)
    return start, Postfix.similarity(old[start:], new[start:])


def _offsets(words: list[str], spans: list[Span], start: int) -> list[Span]:
    at = list(accumulate(map(len, words), initial=start))
    return [(at[low], at[high]) for low, high in spans]


def _joined(old: list[Span], new: list[Span], text: str) -> Iterator[tuple[Span, Span]]:
    """Changes with only a space between them read as one."""
    first = 0
    for n in range(len(old)):
        if n + 1 == len(old) or text[old[n][1] : old[n + 1][0]].strip():
            yield (old[first][0], old[n][1]), (new[first][0], new[n][1])
            first = n + 1
