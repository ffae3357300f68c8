"""The words that a grader of a case may be looking for."""

import re
from collections.abc import Iterator, Sequence

from calibrant.shared.cases import Case
from calibrant.shared.checks import Check
from calibrant.shared.checks.claims import Claims
from calibrant.shared.checks.contains import Contains
from calibrant.shared.checks.expected import texts_of
from calibrant.shared.checks.forbidden_phrases import ForbiddenPhrases
from calibrant.shared.checks.kinds import Not
from calibrant.shared.checks.pattern import Regex
from calibrant.shared.checks.python import PythonCheck

_LONGEST_KEYWORD = 4
_SPACE = re.compile(r"(?:\\s|\\ |\[[ _\\s-]+\])[+*?]?")
_BETWEEN_WORDS = re.compile(r"\(\?[a-z]+\)|\(\?[a-z]*[:=]|\\b|\\w\*|\.[*+]\??|[()|^$]")
_WORDS = re.compile(r"(?:[\w '’-]|\\\W)*")


def is_prose(value: object) -> bool:
    """Whether it reads as a whole reply, and not as a key such as `Paris` or `42`."""
    return isinstance(value, str) and len(value.split()) > _LONGEST_KEYWORD


def terms_of(concept: str, checks: Sequence[Check]) -> tuple[str, ...]:
    """With no `claims` check to say, a user's function can only go by the concept's name."""
    for check in checks:
        if isinstance(check, Claims) and concept in check.concepts:
            return check.concepts[concept]
    return tuple(dict.fromkeys(concept.replace("_", gap) for gap in "_ -"))


def sought_by(check: Check, case: Case) -> list[str]:
    """The words that a check names, if their mere presence is all that it asks."""
    match check:
        case Contains():
            return check.wanted_texts(case)
        case Regex():
            return _pattern_words(check.pattern)
        case Not(check=ForbiddenPhrases(phrases=phrases)):
            return list(map(str, phrases))
    return []


def true_keywords(case: Case, checks: Sequence[Check]) -> list[str]:
    """What a right answer would say, so that a worthless one can say it too."""
    words = [term for name, true in case.claims.items() if true for term in terms_of(name, checks)]
    words += [word for check in checks for word in sought_by(check, case)]
    kinds = set(map(type, checks))
    # A user's function may look for any part of `expected`, however long that is.
    read_whole = PythonCheck in kinds and Claims not in kinds
    words += [text for text in _leaves(case.expected) if read_whole or not is_prose(text)]
    return [word for word in dict.fromkeys(words) if word.strip()]


def concept_keywords(case: Case, checks: Sequence[Check]) -> list[str]:
    """The terms of every concept, true or not, if the case makes claims."""
    known = [name for check in checks if isinstance(check, Claims) for name in check.concepts]
    names = [*case.claims, *known] if case.claims else []
    return [term for name in names for term in terms_of(name, checks)]


def _leaves(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield from texts_of(value)


def _pattern_words(pattern: str) -> list[str]:
    """The words of a pattern such as `(?i)\\b(refunds?|money back)\\b`; none if it asks more."""
    pieces = _BETWEEN_WORDS.split(_SPACE.sub(" ", pattern))
    pieces = [piece.replace("?", "") for piece in pieces]
    if not all(map(_WORDS.fullmatch, pieces)):
        return []
    return [piece.replace("\\", "").strip() for piece in pieces if piece.strip()]
