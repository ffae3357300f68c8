"""Loads the cue lists, tells a sentence's language, and marks its cues."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from calibrant.shared.checks.language.words import TERM, Word, key_of, words_in

LANGUAGES = ("en", "es", "pt")
Roles = frozenset[str]

_NONE: Roles = frozenset()
_KEPT_IN_PHRASES = frozenset({"verb", "subject", "evidence"})
"""A phrase keeps these roles of its words, and unless it is an idiom, their denial or doubt."""
_MARKS = {TERM: "term", ",": "comma", "(": "open", ")": "close"}
_CHOICE = re.compile(r"\{([^{}]*)\}")


class Token(NamedTuple):
    """A word, or a cue of several words. `roles` names the lists that hold it."""

    roles: Roles
    start: int
    end: int


class Cues:
    """One table of a language's file: lists of phrases, each list named for its role."""

    def __init__(self, lists: dict[str, list[str]]) -> None:
        found: defaultdict[str, set[str]] = defaultdict(set)
        for mark, role in _MARKS.items():
            found[mark].add(role)
        for role, patterns in lists.items():
            for phrase in filter(None, _phrases(patterns)):
                found[phrase].add(role)
        self._roles: dict[str, Roles] = {}
        self._openings: set[str] = set()
        for phrase, roles in found.items():
            keys = phrase.split(" ") if phrase != "[ ]" else [phrase]
            keep = _KEPT_IN_PHRASES if "idiom" in roles else _KEPT_IN_PHRASES | {"denial", "doubt"}
            keep -= {"verb"} if "noun" in roles else _NONE
            kept = (found.get(key, _NONE) & keep for key in keys)
            self._roles[phrase] = frozenset(roles).union(*kept)
            self._openings.update(" ".join(keys[:count]) for count in range(1, len(keys)))

    def mark(self, words: Sequence[Word]) -> list[Token]:
        """The longest phrase wins, so "not only" hides "not"."""
        tokens, first = [], 0
        while first < len(words):
            phrase, last, reach = words[first].key, first, first
            roles = self._roles.get(phrase, _NONE)
            while phrase in self._openings and reach + 1 < len(words):
                reach += 1
                phrase = f"{phrase} {words[reach].key}"
                if phrase in self._roles:
                    roles, last = self._roles[phrase], reach
            tokens.append(Token(roles, words[first].start, words[last].end))
            first = last + 1
        return tokens


@dataclass(frozen=True)
class Language:
    code: str
    common: frozenset[str]
    vocabulary: frozenset[str]
    endings: tuple[str, ...]
    abbreviations: frozenset[str]
    contractions: dict[str, list[str]]
    grammar: Cues
    refusal: Cues

    def familiarity(self, words: Sequence[Word]) -> int:
        """A point for each word that the language knows, and another if it is a common one."""
        return sum(
            (key in self.vocabulary or key.endswith(self.endings)) + (key in self.common)
            for key, _, _ in words
        )

    def spell_out(self, words: Sequence[Word]) -> list[Word]:
        return [
            Word(key, word.start, word.end)
            for word in words
            for key in self.contractions.get(word.key) or (word.key,)
        ]


@cache
def languages() -> tuple[Language, ...]:
    return tuple(map(_load, LANGUAGES))


def likeliest(words: Sequence[Word], candidates: Sequence[Language]) -> list[Language]:
    """The candidates, likeliest first. Those that the words cannot tell apart keep their order."""
    return sorted(candidates, key=lambda language: -language.familiarity(words))


def languages_of(text: str, locale: str | None) -> list[Language]:
    """The locale only breaks ties, since a model may answer in another language than asked."""
    code = (locale or "")[:2].lower()
    expected = sorted(languages(), key=lambda language: language.code != code)
    return likeliest(words_in(text, 0, 600), expected)


def _load(code: str) -> Language:
    data = tomllib.loads((files(__package__) / f"{code}.toml").read_text(encoding="utf-8"))
    lists = [data["common"], *data["grammar"].values(), *data["refusal"].values()]
    return Language(
        code=code,
        common=frozenset(_phrases(data["common"])),
        vocabulary=frozenset(
            {key for patterns in lists for phrase in _phrases(patterns) for key in phrase.split()}
        ).union(data["contractions"]),
        endings=tuple(data["endings"]),
        abbreviations=frozenset(data["abbreviations"]),
        contractions={short: full.split() for short, full in data["contractions"].items()},
        grammar=Cues(data["grammar"]),
        refusal=Cues(data["refusal"]),
    )


def _phrases(patterns: list[str]) -> Iterator[str]:
    for pattern in patterns:
        for phrase in _expand(pattern):
            yield " ".join(map(key_of, phrase.split()))


def _expand(pattern: str) -> list[str]:
    """Braces work as in a shell: `{is,was} not` is two phrases."""
    phrases = [""]
    for index, piece in enumerate(_CHOICE.split(pattern)):
        choices = piece.split(",") if index % 2 else [piece]
        phrases = [phrase + choice for phrase in phrases for choice in choices]
    return phrases
