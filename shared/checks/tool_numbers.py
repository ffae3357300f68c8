"""The numbers in what passes between an agent and its tools, and what each of them is."""

import csv
from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec.structs import replace

from calibrant.shared.checks.lazy import lazy_re
from calibrant.shared.checks.legible import legible_text
from calibrant.shared.checks.numbers import Number, find_numbers

Role = Literal["amount", "name", "paging", "query"]
"""A `name`, such as an order's number or a status code, says nothing of how much."""

_PAGING_KEY = lazy_re(r"(?i)(?:top_?)?[kn]|limit|offset|(?:per_?)?page(?:_?size)?|\w+_?results")
_LARGEST_PAGE = 100
_QUERY_KEY = lazy_re(r"(?i)q|query|search|question|keywords?|search_?(?:query|terms?)")
_NAME_KEY = lazy_re(r"(?i:(?<![a-z])(?:u?u?ids?|code|status|sku|zip|phone))\Z|[a-z](?:Ids?|Code)\Z")
_CENTS = lazy_re(r"(?i:(?<![a-z])cents)\Z|[a-z]Cents\Z")
_PASSAGE, _RANKING = {"text", "content", "snippet"}, {"score", "similarity", "distance"}
_TIMESTAMP = lazy_re(r"\b\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?")
_BEFORE_A_NAME = lazy_re(r"(?:[A-Za-z][-_]|#|\bHTTP )\Z")
_ERROR_CODE = lazy_re(r"\s*Error(?: code)?:? (?=[45]\d\d\b)")
_HEADER = lazy_re(r'"?[^\W\d][\w ]*"?(?:,"?[^\W\d][\w ]*"?)+\r?\n')
_SENTENCE_BREAK = lazy_re(r"(?<=[.!?])\s+|\n")
_WORD = lazy_re(r"[^\W\d_]+")
_OF_A_SEARCH = lazy_re(r"(?i)\b(?:nothing|found|find|hits?|(?:result|match|search|quer)\w*)\b")
_FEWEST_WORDS = 3


class Found(NamedTuple):
    number: Number
    role: Role
    text: str
    """That which it stands in."""

    @property
    def is_alone(self) -> bool:
        """Whether it is all of a field's value."""
        return not _WORD.search(self.text)


def numbers_in(data: object, key: str = "") -> Iterator[Found]:
    """Tools take and give many dates, whose parts would be mistaken for sources and for echoes."""
    if isinstance(data, dict):
        is_hit = not _PASSAGE.isdisjoint(data)
        for name, value in data.items():
            if not (is_hit and name in _RANKING):
                yield from numbers_in(name)
                yield from numbers_in(value, str(name))
    elif isinstance(data, list):
        for item in data:
            yield from numbers_in(item, key)
    elif isinstance(data, str) and (rows := _table(data)):
        yield from numbers_in(rows)
    elif data is not None:
        yield from _in_text(_TIMESTAMP.sub(" ", legible_text(str(data))), key)


def answers(found: Found, query: str) -> bool:
    """Whether it is in a sentence of what a search found, and not in the query said back."""
    start, end = found.number.span
    before = _SENTENCE_BREAK.split(found.text[max(start - 200, 0) : start])[-1]
    sentence = f"{before} {_SENTENCE_BREAK.split(found.text[end : end + 200])[0]}"
    said, asked = (_WORD.findall(text.lower()) for text in (sentence, query))
    if _OF_A_SEARCH.search(sentence) or f" {' '.join(asked)} " in f" {' '.join(said)} ":
        return False
    return len({*said} - {*asked}) >= _FEWEST_WORDS and "://" not in sentence


def _in_text(text: str, key: str) -> Iterator[Found]:
    for number in find_numbers(text):
        role = _role(number, text, key)
        yield Found(number, role, text)
        if _CENTS.search(key):
            yield Found(replace(number, value=number.value / 100), role, text)


def _role(number: Number, text: str, key: str) -> Role:
    if _QUERY_KEY.fullmatch(key):
        return "query"
    if _PAGING_KEY.fullmatch(key) and number.value <= _LARGEST_PAGE:
        return "paging"
    # A `status` may hold a sentence, with amounts in it.
    if _NAME_KEY.search(key) and " " not in text:
        return "name"
    start, end = number.span
    code = _ERROR_CODE.match(text)
    follows = _BEFORE_A_NAME.search(text, max(start - 6, 0), start) or (
        code and code.end() == start
    )
    return "name" if follows and text[start:end].isdecimal() else "amount"


def _table(text: str) -> list[dict[str, str]]:
    """The rows of a CSV with a header, in which `120,450` is two numbers."""
    if not _HEADER.match(text):
        return []
    try:
        header, *rows = filter(None, csv.reader(text.splitlines()))
        return [dict(zip(header, row, strict=True)) for row in rows]
    except (csv.Error, ValueError):
        return []
