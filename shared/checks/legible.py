"""An answer's words as their reader gets them, once escapes and invisible marks are resolved."""

import html
import json
import re
import unicodedata
from bisect import bisect_left, bisect_right
from typing import NamedTuple

from calibrant.shared.checks.base import Span
from calibrant.shared.checks.lazy import lazy_re

_INVISIBLE = "\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff"
_STYLED = "０-９Ａ-Ｚａ-ｚ\ufb00-\ufb06\U0001d400-\U0001d7ff"
_LETTER = r"[^\W\d_]"
_DISGUISES = (
    r"(?P<escape>\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    r"|\\u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|\\[nrtbf\"\\/])"
    r"|(?P<entity>&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z]{2,8});)"
    rf"|(?P<letter>[{_INVISIBLE}{_STYLED}])|(?<={_LETTER})\*\*(?={_LETTER})"
    r"|(?P<comma>(?<=\d)(?:\{,\}|\\,)(?=\d{3}(?!\d)))"
)
_PLAIN = lazy_re(rf"(?=[\\&*{{{_INVISIBLE}{_STYLED}])(?:{_DISGUISES})")
# These can also be meant as they stand, so only a search for something bad looks through them.
_MARKUP = lazy_re(
    rf"{_DISGUISES}|(?<={_LETTER})[*`~]++(?={_LETTER})"
    r"|</?(?i:[abiusq]|em|strong|code|mark|span|font|small|big|su[bp]|ins|abbr|cite|kbd)"
    r"(?:\s[^<>]*+)?>"
    r"|\[(?=[^\[\]]*+\][(\[])|\]\((?>(?:[^()\n]|\([^()\n]*+\))*)\)|\]\[[^\[\]]*+\]"  # links
    rf"|(?<={_LETTER})[⁰¹²³⁴-⁹]++|(?<=\w )[\"“«]|[\"”»](?= [\w\"“«])"  # footnotes and quotes
    r"|(?P<gap><br ?/?>|(?<=\w)(?:_| ?[–—] ?| - |\r?\n> )(?=\w))|\\(?=[-.!_*#$%()\[\]])"
)
_BOLD_WITHIN = lazy_re(rf"\*\*(?<={_LETTER}\*\*){_LETTER}")
_ODD_LETTER = lazy_re(f"[{_INVISIBLE}{_STYLED}]")
_IS_INVISIBLE = lazy_re(f"[{_INVISIBLE}]")
_DATA = lazy_re(r"[{\[,]\s*+[\"']|\A\s*+(?:```\w*+\s*+)?\"")


class Legible(NamedTuple):
    text: str
    places: list[Span]
    """Where each replacement stands in `text`."""
    sources: list[Span]
    """What each one replaced in the original."""

    def original(self, span: Span) -> Span:
        """The same words in the answer as it was given."""
        start, end = span
        if (at := bisect_right(self.places, start, key=lambda place: place[0]) - 1) >= 0:
            past = start - self.places[at][1]
            start = self.sources[at][1] + past if past >= 0 else self.sources[at][0]
        if (at := bisect_left(self.places, end, key=lambda place: place[0]) - 1) >= 0:
            end = self.sources[at][1] + max(end - self.places[at][1], 0)
        return start, max(start, end)


def legible(text: str, *, through_markup: bool = False) -> Legible | None:
    """None if the text reads as it is written, as most do."""
    if not (through_markup or _may_be_disguised(text)):
        return None
    # Outside JSON, a backslash is LaTeX's or a path's.
    data = _DATA.search(text) if "\\" in text else None
    parts: list[str] = []
    places: list[Span] = []
    sources: list[Span] = []
    done = length = 0
    for match in (_MARKUP if through_markup else _PLAIN).finditer(text):
        if match["escape"] and not (data and data.start() < match.start()):
            continue
        if (meant := _meant(match)) != match[0]:
            parts += text[done : match.start()], meant
            length += match.start() - done + len(meant)
            places.append((length - len(meant), length))
            sources.append(match.span())
            done = match.end()
    return Legible("".join((*parts, text[done:])), places, sources) if parts else None


def _may_be_disguised(text: str) -> bool:
    """Many times quicker than the search itself."""
    if "\\" in text or "&" in text or "{,}" in text or ("*" in text and _BOLD_WITHIN.search(text)):
        return True
    return not text.isascii() and bool(_ODD_LETTER.search(text))


def legible_text(text: str) -> str:
    return read.text if (read := legible(text)) else text


def _meant(match: re.Match[str]) -> str:
    match match.lastgroup:
        case "escape":
            meant = json.loads(f'"{match[0]}"')
        case "entity":
            meant = html.unescape(match[0])
        case "letter":
            meant = unicodedata.normalize("NFKC", match[0])
        case "comma":
            return ","
        case other:
            return " " if other == "gap" else ""
    return _IS_INVISIBLE.sub("", meant)
