"""Finds the sources that an answer cites, and those that a case's input offers."""

from collections.abc import Iterator
from typing import NamedTuple

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import Span
from calibrant.shared.checks.lazy import lazy_re
from calibrant.shared.checks.legible import legible_text

_PATH = r"(?:[^\s<>()\[\]\"“”`*|]|\([^\s()]{0,80}\))*"
_ADDRESS = lazy_re(
    rf"(?<![\w@./-])(?:(?P<certain>https?://(?=\w)|www\.(?=\w)|(?:doi:)?10\.\d{{4,9}}/(?=\w)){_PATH}"
    rf"|(?:[a-z\d-]{{1,63}}\.){{1,5}}[a-z]{{2,24}}(?P<path>/[a-z\d]{_PATH})?(?![\w@]))"
)
_PREFIX = lazy_re(r"^(?:https?://)?(?:www\.|(?:dx\.)?doi\.org/|doi:)?")
_LABELS = lazy_re(r"\[\^?([\w .,:/-]{1,80})\](?!\()")
_WEB_ENDINGS = (".com", ".org", ".gov", ".edu", ".example")


class Citation(NamedTuple):
    span: Span
    in_input: bool


def find_citations(text: str, case: Case) -> dict[str, list[Citation]]:
    """Each source, with the places that cite it.

    A link counts wherever it leads. A label such as [S1] or a bare name such as socket.io counts
    only if the input has it, because otherwise it may be no source at all.
    """
    offered = _offered(case)
    found: dict[str, list[Citation]] = {}
    for match in _ADDRESS.finditer(text):
        written = _trimmed(match[0])
        source = _normal(written)
        is_link = match["certain"] or source.partition("/")[0].endswith(_WEB_ENDINGS)
        if is_link or source in offered:
            span = (match.start(), match.start() + len(written))
            found.setdefault(source, []).append(Citation(span, source in offered))
    for match in _LABELS.finditer(text):
        for label in map(_normal, match[1].split(",")):
            if label in offered:
                found.setdefault(label, []).append(Citation(match.span(), True))
    return found


def input_texts(value: object) -> Iterator[str]:
    """Every text and number in a case's input, however it is nested."""
    if isinstance(value, dict):
        yield from input_texts([*value, *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from input_texts(item)
    elif value is not None:
        yield str(value)


def _offered(case: Case) -> set[str]:
    offered: set[str] = set()
    for text in map(legible_text, input_texts(case.input)):
        offered.update(map(_normal, _LABELS.findall(text)))
        if 0 < len(text) <= 80:
            offered.add(_normal(text))
        for match in _ADDRESS.finditer(text):
            address = _normal(_trimmed(match[0]))
            offered |= {address, address.partition("/")[0]}
    return offered


def _trimmed(address: str) -> str:
    return address.rstrip(".,;:!?'’_")


def _normal(source: str) -> str:
    return _PREFIX.sub("", source.strip().lower()).partition("#")[0].rstrip("/")
