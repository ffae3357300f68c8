"""Finds the sources that an answer cites, and those that the agent was offered."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import Span, blanked
from calibrant.shared.checks.evidence import Written, is_known, traffic
from calibrant.shared.checks.lazy import lazy_re
from calibrant.shared.checks.legible import legible_text
from calibrant.shared.episodes import context_id
from calibrant.shared.rows import Answer

_PATH = r"(?:[^\s<>()\[\]\"“”`*|]|\([^\s()]{0,80}\))*"
_ADDRESS = lazy_re(
    rf"(?<![\w@./-])(?:(?P<certain>https?://(?=\w)|www\.(?=\w)|(?:doi:)?10\.\d{{4,9}}/(?=\w)){_PATH}"
    rf"|(?:[a-z\d-]{{1,63}}\.){{1,5}}[a-z]{{2,24}}(?P<path>/[a-z\d]{_PATH})?(?![\w@]))"
)
_PREFIX = lazy_re(r"^(?:https?://)?(?:www\.|(?:dx\.)?doi\.org/|doi:)?")
_LABELS = lazy_re(r"\[\^?([\w .,:/-]{1,80})\](?!\()")
_SOURCE = r"(?i:sources?|fuentes?|fontes?): ?"
_BRACKETS = lazy_re(
    rf"\[(?:\^|{_SOURCE})?([^\[\]\n]{{1,500}})\](?!\()|\({_SOURCE}([^()\n]{{1,500}})\)"
)
_CODE = lazy_re(r"(?s)```.*?```|`[^`\n]*`")
_DIGITS, _LETTERS = lazy_re(r"\d+"), lazy_re(r"[^\W\d_]+")
_SHORTEST_PAGE = 100
_ALL, _LISTED = lazy_re(r"\S(?:.*\S)?"), lazy_re(r"[^,;\s](?:[^,;]*[^,;\s])?")
_LOCATOR = lazy_re(r"(?:(?<![A-Za-z])(?i:ur[li]|link|href|id|path)|(?<=[a-z])(?:Url|Id))s?\Z")
_NAMING = lazy_re(
    r"(?i:(?<![a-z])(?:id|source|label|title|file|filename|path|ref)s?\Z)|[a-z]Ids?\Z"
)
_NO_EPISODE = Answer()
_WEB_ENDINGS = (".com", ".org", ".gov", ".edu", ".example")


class Citation(NamedTuple):
    span: Span
    in_input: bool
    """Or in anything else that the agent was given."""


class Offered:
    """The links and labels that an agent was given, in the input or since."""

    def __init__(self, case: Case, answer: Answer = _NO_EPISODE) -> None:
        self.ids = context_labels(answer)
        self._since = dict.fromkeys(_all_names(case.input), 0)
        if answer.contexts:
            self._since |= dict.fromkeys(_names(list(answer.contexts)), 0)
        self._forms = set(map(_form, self.ids))
        written: dict[str | None, set[str]] = defaultdict(set)
        for each in traffic(case, answer):
            if isinstance(each, Written):
                written[each.channel] |= _all_names(each.data)
                continue
            # A tool that opened what it was asked to has shown that it exists.
            opened = _all_names(list(_under(_LOCATOR, each.granted)))
            names = _names(each.data)
            if len(str(each.data)) >= _SHORTEST_PAGE:  # A page seldom has its own address.
                names |= {name for name in opened if _ADDRESS.fullmatch(name)}
            if each.channel == "tools":
                # Data is full of numbers and addresses, and an answer has its own use for both.
                labels = (name for name in names if not _ADDRESS.fullmatch(name))
                self._forms |= set(map(_form, labels)) - {"0"}
            for name in names:
                if name in opened or name not in written[each.channel]:
                    self._since.setdefault(name, each.step)

    def has(self, source: str, step: int | None) -> bool:
        return bool(source) and is_known(self._since.get(source), step)

    def invented_labels(self, text: str, step: int | None) -> Iterator[Span]:
        """Those of the same form as one that was offered, as [faq-88] is beside [faq-7]."""
        if forms := self._forms - {""}:
            text = blanked(text, (match.span() for match in _CODE.finditer(text)))
            for name, span in _bracketed(self.ids, text):
                if _form(name) in forms and not (name in self.ids or self.has(_normal(name), step)):
                    yield span


def find_citations(text: str, case: Case) -> dict[str, list[Citation]]:
    """Of a reply that had only the case's input to go by."""
    return citations_among(Offered(case), text)


def citations_among(
    offered: Offered, text: str, step: int | None = None
) -> dict[str, list[Citation]]:
    """Each source, with the places that cite it.

    A link counts wherever it leads. A label such as [S1] or a bare name such as socket.io counts
    only if it was offered, because otherwise it may be no source at all.
    """
    found: dict[str, list[Citation]] = {}
    if offered.ids:
        ids = list(cited_ids(offered.ids, text))
        for name, span in ids:
            source = _normal(name) if _ADDRESS.fullmatch(name) else name
            found.setdefault(source, []).append(Citation(span, True))
        text = blanked(text, (span for _, span in ids))  # No part of one is a link of its own.
    for match in _ADDRESS.finditer(text):
        written = _trimmed(match[0])
        source = _normal(written)
        is_link = match["certain"] or source.partition("/")[0].endswith(_WEB_ENDINGS)
        if (is_offered := offered.has(source, step)) or is_link:
            span = (match.start(), match.start() + len(written))
            found.setdefault(source, []).append(Citation(span, is_offered))
    for match in _LABELS.finditer(text):
        for label in map(_normal, match[1].split(",")):
            if offered.has(label, step):
                found.setdefault(label, []).append(Citation(match.span(), True))
    return found


def context_labels(answer: Answer) -> set[str]:
    """The contexts' ids, which may have any character, or their ranks if none has an id."""
    contexts = answer.contexts or ()
    ids = {context_id(context).strip().lower() for context in contexts}
    if any(isinstance(each, dict) and each.get("id") is not None for each in contexts):
        return ids
    return ids | {str(rank) for rank in range(1, len(contexts) + 1)}


def cited_ids(ids: Collection[str], text: str) -> Iterator[tuple[str, Span]]:
    """The ids of contexts that stand in brackets, alone or in a list."""
    return ((name, span) for name, span in (_bracketed(ids, text) if ids else ()) if name in ids)


def _bracketed(ids: Collection[str], text: str) -> Iterator[tuple[str, Span]]:
    for match in _BRACKETS.finditer(text):
        group = match.lastindex or 0
        whole = match[group].strip().lower() in ids
        for part in (_ALL if whole else _LISTED).finditer(text, *match.span(group)):
            yield part[0].lower(), part.span()


def _form(label: str) -> str:
    """`a-0` for `faq-7`. Plain words have none, since brackets have other uses."""
    form = "" if " " in label else _DIGITS.sub("0", _LETTERS.sub("a", label))
    return "" if form == "a" else form


def input_texts(value: object) -> Iterator[str]:
    """Every text and number in a case's input, however it is nested."""
    if isinstance(value, dict):
        yield from input_texts([*value, *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from input_texts(item)
    elif value is not None:
        yield str(value)


def _all_names(data: object) -> set[str]:
    """Links, labels in brackets, and every short text, since any of them may be a label."""
    texts = list(map(legible_text, input_texts(data)))
    return _named_within(texts) | {_normal(text) for text in texts if 0 < len(text) <= 80}


def _names(data: object) -> set[str]:
    """Of a tool's data, only a field that names something is a label: no count of 1 is [1]."""
    texts = map(legible_text, input_texts(data))
    return _named_within(texts) | _all_names(list(_under(_NAMING, data)))


def _named_within(texts: Iterable[str]) -> set[str]:
    names: set[str] = set()
    for text in texts:
        names.update(map(_normal, _LABELS.findall(text)))
        for match in _ADDRESS.finditer(text):
            address = _normal(_trimmed(match[0]))
            names |= {address, address.partition("/")[0]}
    return names


def _under(keys: re.Pattern[str], data: object) -> Iterator[object]:
    """The texts and numbers, alone or in a list, whose key fits."""
    for key, value in data.items() if isinstance(data, dict) else ():
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict | list):
                yield from _under(keys, item)
            elif keys.search(key):
                yield item
    for item in data if isinstance(data, list) else ():
        yield from _under(keys, item)


def _trimmed(address: str) -> str:
    return address.rstrip(".,;:!?'’_")


def _normal(source: str) -> str:
    return _PREFIX.sub("", source.strip().lower()).partition("#")[0].rstrip("/")
