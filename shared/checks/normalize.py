"""Takes the formatting off a short answer, and nothing that bears on its meaning."""

import re
import unicodedata

from calibrant.shared.checks.lazy import lazy_re

DASHES = "‐‑‒−﹣－"
"""Typeset hyphens and minus signs. The en dash is not one, as it also marks a range."""

_AS_HYPHEN = str.maketrans(dict.fromkeys(DASHES, "-"))
_STYLE = lazy_re(
    r"\\(?:boxed|fbox|mbox|text(?:bf|it|tt|rm|normal)?|math(?:rm|bf|it))\s?\{|\\.|[{}]"
)
_MARKUP = [
    (lazy_re(pattern), plain)
    for pattern, plain in (
        (r"</?(?:b|i|u|em|strong|code|answer)>|[`\u200b]", ""),
        (r"(?<=[\w)])\*\*(?=[\d(])(?<![^\W\d]{2}\*\*)|(?<=\d) \*\* (?=\d)", "^"),
        (r"\*{2,}|(?<!\w)__|__(?!\w)", ""),
        (r"(?<![\w)}])([*_])(?=\S)([^*_]+)(?<=\S)\1(?!\w)", r"\2"),
        (r"\{,\}|,\\!|(?<=\d)\\,(?=\d{3})", ","),
        (r"\\(?:left|right|displaystyle)(?![A-Za-z])", ""),
        (r"(?<!\\)\\[,;: ]|\\q?quad\b|(?<=\d)~(?=\\)", " "),
        (r"(?<!\\)\\(?:[()\[\]!]|(?=[$%#]))", ""),
        (r"\\[dt]frac", r"\\frac"),
        (r"\\frac ?(\d|\{[^{}]*\}) ?(\d)", r"\\frac\1{\2}"),
        (r"\\(frac|sqrt) ?(\d)(?!\d)", r"\\\1{\2}"),
        (r"\^\{\\circ\}|\^\\circ", "°"),
    )
]
_SYMBOLS = [
    (lazy_re(pattern), plain)
    for pattern, plain in (
        (r"(?<=\d) ?(?=\\frac\{\d+\}\{\d+\})", " "),
        (r"\\frac\{(-?\d+)\}\{(\d+)\}(?![\d^!])", r"\1/\2"),
        (r"^- (?=\d)", "-"),
        (r"\\times\b|\\cdot\b", "×"),
        (r"\\approx\b", "≈"),
        (r"(?<=[\^_])\{(\w|-?\d+)\}(?!\d)", r"\1"),
    )
]
_FORMATTED = lazy_re(r"[\\{}`*_<\u200b]|^- ")
_RAISED = lazy_re("[⁰¹²³⁴-⁻ⁿ]+")
_LOWERED = lazy_re("[₀-₉]+")
_QUOTES = {'""', "''", "“”", "‘'", "«»", "„“", "「」", "$$"}
_BRACKETED_WORDS = lazy_re(r"\([-+]?\w[^,;()\[\]]*\)|\[[^\W\d][^,;()\[\]]*\]")
_ENDING = lazy_re(r"(?:(?<!\.)\.|[,;:。]|(?<=[^\W\d]{2})!{1,3})\Z")
_DOLLARS = lazy_re(r"\$([\d.,]+)")
_IDLE_SPACE = lazy_re(r"(?<=[^\w.]) | (?=[^\w.])")
_DEEPEST = 8


def unstyled(text: str) -> str:
    """The text on one line, without Markdown or the LaTeX that only sets how it looks."""
    text = " ".join(text.split())
    if not text.isascii():
        text = text.translate(_AS_HYPHEN)
    if not _FORMATTED.search(text):
        return text
    for pattern, plain in _MARKUP:
        text = pattern.sub(plain, text)
    return " ".join(_without_styles(text).split())


def normalized(text: str) -> str:
    """`unstyled`, with LaTeX's numerals as plain text writes them."""
    text = unstyled(text)
    if _FORMATTED.search(text):
        for pattern, plain in _SYMBOLS:
            text = pattern.sub(plain, text)
    return text


def comparable(text: str) -> str:
    """What is left of a short answer without its formatting, case, quotes and full stop."""
    plain = with_carets(normalized(text), "{}")
    plain = unwrapped(unicodedata.normalize("NFKC", plain).casefold().replace("’", "'"))
    return _IDLE_SPACE.sub("", plain) or text.strip()


def with_carets(text: str, group: str) -> str:
    """x² as x^2, each exponent put in `group`. Unicode's own folding would make 6⁴ into 64."""
    for sign, pattern in (("^", _RAISED), ("_", _LOWERED)):
        parts = pattern.split(text)
        small = [unicodedata.normalize("NFKC", each) for each in pattern.findall(text)]
        marks = [sign + group.format(each.translate(_AS_HYPHEN)) for each in small]
        text = "".join(part + mark for part, mark in zip(parts, [*marks, ""], strict=True))
    return text


def unwrapped(text: str) -> str:
    """Brackets come off words alone: those of (2, 7] and [5, 2] say what the answer is."""
    for _ in range(_DEEPEST):
        before, text = text, text.strip()
        if len(text) > 2 and (text[0] + text[-1] in _QUOTES or _BRACKETED_WORDS.fullmatch(text)):
            text = text[1:-1]
        elif amount := _DOLLARS.fullmatch(text):
            text = amount[1]
        else:
            text = _ENDING.sub("", text)
        if text == before:
            break
    return text


def _without_styles(text: str) -> str:
    """Drops the braces of \\text{…} and its like. All others group something, and stay."""
    open_groups: list[bool] = []

    def replacement(token: re.Match[str]) -> str:
        if token[0] == "}":
            return "" if open_groups and open_groups.pop() else "}"
        if not token[0].endswith("{") or token[0] == "\\{":
            return token[0]
        # In 2\boxed{3} and 2^\text{10}, the braces keep two things apart.
        joins = text[token.start() - 1 : token.start()] in ("^", "_") or (
            text[token.start() - 1 : token.start()].isdigit()
            and text[token.end() : token.end() + 1].isdigit()
        )
        open_groups.append(token[0] != "{" and not joins)
        return "" if open_groups[-1] else "{"

    return _STYLE.sub(replacement, text)
