"""How alike two texts are in their words or characters, from 0 to 1."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

import regex

from calibrant.shared.checks.lazy import lazy_regex
from calibrant.shared.checks.legible import legible_text
from calibrant.shared.checks.normalize import DASHES

if TYPE_CHECKING:
    from sacrebleu.metrics.chrf import CHRF

# These scripts put no space between words, so each character with its marks stands for one.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}]"
_WORD = rf"[{_UNSPACED}&&[\p{{L}}\p{{N}}]]\p{{M}}*|(?:{_LETTER}\p{{M}}*)+"
_NUMBER = rf"(?<!{_LETTER})-?(?:(?<!\.)\.)?\d++(?:[.,]\d++)*+(?!{_LETTER})"
# C++ is not C, and neither is x < 5 the same as x > 5.
_SIGNED_WORD = rf"(?<!{_LETTER}){_LETTER}++(?:\+\+|[+#♯♭](?!{_LETTER}))"
_RELATION = r"[≤≥≠√±]|[<>!]=|(?<=\w ?)[<>](?= |-?\d)"
_WORDS = lazy_regex(_WORD, regex.VERSION1)
_TOKENS = lazy_regex(f"{_SIGNED_WORD}|{_NUMBER}|{_WORD}|{_RELATION}", regex.VERSION1)
_MINUS_SIGNS = str.maketrans(dict.fromkeys(f"{DASHES}–", "-"))


def words(text: str) -> list[str]:
    """In any script. Where the letters are ASCII, these are rouge-score's tokens."""
    return _WORDS.findall(text.lower())


def token_f1(answer: str, references: Sequence[str]) -> float:
    """A number is one token, sign and all, so that -5 is not 5."""

    def tokens(text: str) -> Counter[str]:
        return Counter(_TOKENS.findall(legible_text(text).lower().translate(_MINUS_SIGNS)))

    said = tokens(answer)
    return max(
        _f1((said & wanted).total(), said.total(), wanted.total())
        for wanted in map(tokens, references)
    )


def rouge_l(answer: str, references: Sequence[str]) -> float:
    """Not by rouge-score, which drops every letter outside a-z and is slow on long answers."""
    from rapidfuzz.distance import LCSseq

    said = words(answer)
    return max(
        _f1(LCSseq.similarity(said, wanted), len(said), len(wanted))
        for wanted in map(words, references)
    )


def chrf(answer: str, references: Sequence[str]) -> float:
    return float(_chrf().sentence_score(answer, references).score) / 100


def edit(answer: str, references: Sequence[str]) -> float:
    from rapidfuzz.distance import Levenshtein

    return max(Levenshtein.normalized_similarity(answer, wanted) for wanted in references)


MEASURES: dict[str, Callable[[str, Sequence[str]], float]] = {
    "token_f1": token_f1,
    "rouge_l": rouge_l,
    "chrf": chrf,
    "edit": edit,
}
"""Each gives the answer's score against the reference that suits it best."""


def _f1(shared: int, said: int, wanted: int) -> float:
    return 2 * shared / (said + wanted) if shared else 0.0


@cache
def _chrf() -> "CHRF":
    from sacrebleu.metrics.chrf import CHRF

    return CHRF()
