"""Finds the statement that follows a marker such as `FINAL ANSWER:`, and strips its dress."""

import re
import unicodedata
from functools import lru_cache

from calibrant.shared.checks.base import Span

HEDGE = re.compile(
    r"\b(?:or|either|maybe|perhaps|possibly|alternatively|otherwise|actually|wait|unless"
    r"|(?:could|might|may) (?:also )?be|also (?:possible|valid|correct|right|works)"
    r"|ou|talvez|quizás?|tal vez)\b",
    re.IGNORECASE,
)
DENIAL = re.compile(r"\b(?:not|never|neither|cannot|except|não)\b|n['’]t\b|≠", re.IGNORECASE)

_EXPLANATION = re.compile(
    r"\s[(\[]|(?<!\d)[.!]\s|[.!]\s(?=[A-Z][a-z]*\s[a-z])|;\s(?=\S+\s[^\W\d])|\s[-–]\s(?=[^\W\d]{2})|—"
    r"|,?\s(?:because|since|which|porque)\b|,\s(?:as|not|so|with|[a-z]+ing)\b"
)
_EXPLAINS = re.compile(r"\b[^\W\d]{2,}\b|\d\s?[-+×x*/÷=]\s?\$?\d")
_ASIDE = re.compile(r"\s(?:\((?:[^()]|\([^()]*\))*+\)|\[[^\]]*+\])")
_LINE = re.compile(r"[^\r\n]+")
_ONLY_DRESS = re.compile(r"(?:```\w*|[\s*_`$>#:=-]|\\[\[\]()])*+")
_BULLET = re.compile(r"\s*(?:[-*•]|\d[.)])\s+(?=\S)")
_ALTERNATIVE = re.compile(r"[\s*_(]*(?:or|alternatively|ou)\b", re.IGNORECASE)
_ENDS_IN_OR = re.compile(r"\bor[\s*_,:]*\Z", re.IGNORECASE)
_UNDRESS = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"\{,\}|\\,(?=\d{3})", ","),
        (r"(\d?)\s?\\[dt]?frac\{(-?)(\d+)\}\{(\d+)\}", r"\1 \2\3/\4"),
        (r"^- (?=\d)", "-"),
        (r"(?<=\d)\*\*(?=\d)", "^"),
        (r"\^\{?\\circ\}?", "°"),
        (r"\\times\b|\\cdot\b", "×"),
        (r"\\approx\b", "≈"),
        (r"\\(?:boxed|fbox|text(?:bf|it|tt)?|math(?:rm|bf)|left|right|displaystyle)\b", ""),
        (r"\\[,;! ]", " "),
        (r"\\[()\[\]!]|\\(?=[$%#])|</?(?:b|i|u|em|strong|code|answer)>|[{}`\u200b]", ""),
        (r"(?<!\d)\*|\*(?!\d)|(?<![^\W_])_|_(?![^\W_])", ""),
    )
]
_DRESSED = re.compile(r"[\\{}`*_<\u200b]|^- ")
_WRAPPING = " \"'“”‘’«»()[]$,;:!。"


def check_marker(marker: str) -> None:
    if not marker.strip():
        raise ValueError("`marker` is blank: give the words that come before the answer")


def find_statement(text: str, marker: str) -> Span | None:
    """Where the last marker's answer stands: on its line, or else on the next that says anything.

    The span is empty when nothing follows the marker, and there is none without a marker.
    """
    thought = max(text.rfind("</think>"), 0)
    if (unfinished := text.find("<think>", thought)) >= 0:
        text = text[:unfinished]
    markers = list(_marker_pattern(marker).finditer(text, thought))
    if not markers:
        return None
    last = markers[-1]
    start, end = _statement_after(text, last.end())
    if len(markers) > 1 and _ENDS_IN_OR.search(text, markers[-2].end(), last.start()):
        start = markers[-2].end()
    return start, end


def undressed(text: str) -> str:
    """The text on one line, without Markdown or LaTeX."""
    text = " ".join(text.split())
    if _DRESSED.search(text):
        for pattern, plain in _UNDRESS:
            text = pattern.sub(plain, text).strip()
    return text


def comparable(text: str) -> str:
    """What is left of a short answer without its dress, case and enclosing punctuation."""
    plain = unicodedata.normalize("NFKC", undressed(text)).casefold().replace("’", "'")
    return plain.lstrip(_WRAPPING).rstrip(_WRAPPING + ".") or text.strip()


def split_explanation(text: str, after: int = 0) -> tuple[str, str]:
    """The answer proper, which reaches at least to `after`, and whatever explains it."""
    answer, explanation, position = text[:after], "", after
    while start := _EXPLANATION.search(text, position):
        aside = _ASIDE.match(text, start.start())
        end = aside.end() if aside else len(text)
        # A bare "5 (6)" or "5; 6" explains nothing: it is a second answer.
        cut = start.start() if _EXPLAINS.search(text, start.start(), end) else end
        answer, explanation, position = (
            answer + text[position:cut],
            explanation + text[cut:end],
            end,
        )
    return answer + text[position:], explanation


def alternatives(text: str) -> str:
    """The part of a text that offers something else: "or 6", "6 is also possible"."""
    hedge = HEDGE.search(text)
    if hedge is None:
        return ""
    return text if hedge[0].lower().startswith("also") else text[hedge.start() :]


def _statement_after(text: str, position: int) -> Span:
    lines = (m for m in _LINE.finditer(text, position) if not _ONLY_DRESS.fullmatch(m[0]))
    first = next(lines, None)
    if first is None:
        return position, position
    bullet = _BULLET.match(text, *first.span()) if first.start() > position else None
    start, end = bullet.end() if bullet else first.start(), first.end()
    for line in lines:
        if not (_ALTERNATIVE.match(line[0]) or (bullet and _BULLET.match(line[0]))):
            break
        end = line.end()
    statement = text[start:end]
    return end - len(statement.lstrip(" \t*")), start + len(statement.rstrip(" \t*"))


@lru_cache(maxsize=256)
def _marker_pattern(marker: str) -> re.Pattern[str]:
    words = marker.strip().removesuffix(":").split() or [":"]
    source = r"[ \t\u00a0*_]+".join(map(re.escape, words))
    edge = r"(?<![^\W_])" if words[0][0].isalnum() else ""
    if marker.strip().endswith(":") and words != [":"]:
        # A heading needs no colon.
        source = rf"{edge}{source}[*_}} ]*+[:：]|^[#*][#* ]*+{source}[* ]*+\r?$"
    else:
        source = edge + source + (r"(?![^\W_])[*_]*:?" if words[-1][-1].isalnum() else "")
    # In any case, `A:` would also be the "a:" of ordinary prose.
    one_letter = sum(map(str.isalpha, marker)) == 1
    return re.compile(source, re.MULTILINE | (0 if one_letter else re.IGNORECASE))
