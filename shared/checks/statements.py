"""Finds the statement that follows a marker such as `FINAL ANSWER:`."""

import re
from functools import lru_cache

from calibrant.shared.checks.base import Span, quote
from calibrant.shared.checks.explanations import DOUBT, HEDGE, explains
from calibrant.shared.checks.lazy import lazy_re
from calibrant.shared.checks.normalize import unstyled
from calibrant.shared.checks.number_words import UNSPACED, changes_value, remark_in

_EXPLANATION = lazy_re(
    r"\s[(\[]|(?<!\d)\.\s|(?<=[^\W\d]{2})!\s|\.\s(?=[A-Z][a-z]*\s[a-z])|。"
    r"|;\s(?=\S+\s[^\W\d])|\s[-–]\s(?=[^\W\d]{2})|—"
    r"|,?\s(?:because|since|which|porque)\b|,\s(?:as|not|so|with|[a-z]+ing)\b"
)
_EXPLAINS = lazy_re(r"(?<!\\)\b[^\W\d]{2,}\b|\d\s?[-+×x*/÷=]\s?\$?\d")
_ASIDE = lazy_re(r"\s(?:\((?>(?:[^()]|\([^()]*\))*)\)|\[[^\]]*+\])")
_LINE = lazy_re(r"[^\r\n]+")
_ONLY_MARKUP = lazy_re(r"(?>(?:```\w*|[\s*_`$>#:=-]|\\[\[\]()])*)")
_BULLET = lazy_re(r"\s*(?:[-*•]|\d[.)])\s+(?=\S)")
_ALTERNATIVE = lazy_re(
    r"[\s*_(]*(?:(?:or|alternatively|ou|wait|actually|sorry|correction)\b|no,)", re.IGNORECASE
)
_WORKING = lazy_re(r"[:=].*\d")
_CLAUSE = lazy_re(r"[^.,;:!?\n。，]*\Z")
_ASSERTS = lazy_re(
    r"(?:.*\b(?:so|thus|hence|therefore|then|and|means|conclude|this|above"
    r"|(?:I|we) (?:think|believe|see|find|get))\b)?"
    r"(?>(?:[\W\d_]|\b(?:that|the|my|our|final|correct|finally|now)\b)*)",
    re.IGNORECASE,
)
_CONFIRMED = lazy_re(r" (?:correct|verified|confirmed)(?: by [a-z]+)?\.?\s*\Z")
_DISOWNS = lazy_re(
    r"(?:\bnot|n['’]t|\bnever) (?:think|believe|sure|be|equal)\b"
    r"|\b(?:might|unlikely|doubt|tempting|no es|(?:wrong|incorrect) answer)\b",
    re.IGNORECASE,
)
_REJECTED = lazy_re(
    r"\b(?:wrong|incorrect|false|mistaken|rejected|tempting|naive|not)"
    r"(?: (?:the|my|final))*[ *_]+\Z",
    re.IGNORECASE,
)
_NEXT_CLAUSE = lazy_re(r"[.,;(!。]|\b(?:is|was|would|but)(?:n['’]t)?\b")
_WHICH_ONES = lazy_re(r"(?<=\w) (?:that are|(?:for|in) which) [^.,;:(\[!。—]*")
_ONE_WORD = lazy_re(r"[^\w.\n]*+[^\W\d]{1,5}[^\w.\n]*+")
_LATER_FIGURE = lazy_re(r"(?:[.!]\s|。).*\d")
_ENDS_IN_OR = lazy_re(r"\bor[\s*_,:]*\Z", re.IGNORECASE)
_OPENING_EMPHASIS = lazy_re(r"(?>(?:[ \t]|[*_]{2,}|[*_](?=\s))*)")
_BOX = re.compile(r"\\(?:boxed|fbox)(?![A-Za-z])\s*+")
_BRACE = lazy_re(r"\\.|[{}]")
_MATH_EDGE = r"(?:[\s$*]|\\[()\[\],; ]|\\q?quad|\\text\{)"
_BETWEEN_BOXES = lazy_re(
    rf"(?>(?:{_MATH_EDGE}|[,;/&+(}}-]|\b(?:and|[a-z] ?=)|{HEDGE.pattern})*)", re.IGNORECASE
)
_BEFORE_BOX = lazy_re(
    r"(?:(?<=[$=(\d])[ \t]*[-−]|[-−](?! )|[+±^_/√<≤≥≠]|(?<=\w )>|\d(?! )"
    r"|\\(?:sqrt|frac|pm|ln|log|[lgn]eq?|times|cdot)\{?"
    r"|\b(?:not|minus|negative|than|least|most|or|ou|oder)[ $]*(?:\\\()?) ?\Z"
)
_AFTER_BOX = lazy_re(rf"(?>(?:{_MATH_EDGE}|[,(])*)(?:(?P<word>[^\W\d_]+)|(?P<other>.))?")
_CLOSING_MARKUP = lazy_re(r"\\end\{[\w*]+\}|\\(?:black)?square|</\w+>|[$}]")
_NEARBY = 40
_LONGEST = 10_000

Markers = str | tuple[str, ...]
"""What comes before the answer, or several things that may."""


class NoSingleAnswer(ValueError):
    """The statement commits to no one answer. The message completes "the answer …"."""


def check_length(statement: str) -> None:
    if len(statement) > _LONGEST:
        raise NoSingleAnswer(f"is too long to be one answer (over {_LONGEST:,} characters)")


def each_marker(markers: Markers) -> tuple[str, ...]:
    return (markers,) if isinstance(markers, str) else markers


def check_marker(markers: Markers) -> None:
    if not (each_marker(markers) and all(map(str.strip, each_marker(markers)))):
        raise ValueError("`marker` is blank: give the words that come before the answer")


def named(markers: Markers) -> str:
    return " or ".join(map(quote, each_marker(markers)))


def marked(value: str, markers: Markers) -> str:
    """A line that states the value as the first of the markers asks."""
    marker = each_marker(markers)[0]
    return f"\\boxed{{{value}}}" if _is_box(marker) else f"{marker} {value}"


def find_statement(text: str, markers: Markers) -> Span | None:
    """Where the last marker's answer stands: in its box, on its line, or else on the next.

    The span is empty when nothing follows the marker, and there is none without a marker.
    """
    found = [m for each in each_marker(markers) for m in _pattern(each).finditer(text)]
    if not found:
        return None
    found.sort(key=re.Match.end)
    if len(found) > 1 and found[-2].re is _BOX and _CONFIRMED.match(text, found[-1].end()):
        found.pop()
    last = found[-1]
    clause = _clause_before(text, last.start())
    if last[0].lower().rstrip("*_:").endswith(" is") and (
        DOUBT.search(clause) or not _ASSERTS.fullmatch(clause)
    ):  # "You might think the answer is 5" gives no answer, so its value is left out.
        return last.start() - len(clause.lstrip()), last.end()
    if last.re is not _BOX and (label := _REJECTED.search(clause)):
        return last.start() - len(label[0]), last.end()
    if last.re is _BOX and text.startswith("{", last.end()):
        start, end = _boxed_statement(text, [m for m in found if m.re is _BOX])
    else:
        start, end = _statement_after(text, last.end())
    if len(found) > 1 and _ENDS_IN_OR.search(text, found[-2].end(), last.start()):
        start = min(start, found[-2].start() if found[-2].re is _BOX else found[-2].end())
    return start, end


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


def _clause_before(text: str, position: int) -> str:
    clause = _CLAUSE.search(text, max(position - 2 * _NEARBY, 0), position)
    return clause[0] if clause else ""


def _statement_after(text: str, position: int) -> Span:
    lines = (
        line
        for line in _LINE.finditer(text, position)
        # On the marker's own line, > begins no quotation.
        if not _ONLY_MARKUP.fullmatch(line[0]) or (line.start() == position and ">" in line[0])
    )
    first = next(lines, None)
    if first is None:
        return position, position
    bullet = _BULLET.match(text, *first.span()) if first.start() > position else None
    start, end = bullet.end() if bullet else first.start(), first.end()
    for line in lines:
        unfinished = text.endswith((" is:", " are:"), start, end)
        # Under a marker that stands alone, the first of several lines of figures is no result.
        unfinished |= "\n" in text[position:start] and bool(
            line[0].strip().isdigit() or (_WORKING.search(first[0]) and re.search(r"\d", line[0]))
        )
        if not (unfinished or _ALTERNATIVE.match(line[0]) or (bullet and _BULLET.match(line[0]))):
            break
        end = line.end()
    return _trimmed(text, start, end, text[text.rfind("\n", 0, position) + 1 : position])


def _trimmed(text: str, start: int, end: int, before: str) -> Span:
    """Without the ends of the emphasis and the braces that began `before` the marker's end."""
    braces = before.count("{") > before.count("}")
    statement = text[start:end].lstrip(" }" if braces else " ")
    opening = _OPENING_EMPHASIS.match(statement)
    statement = statement[opening.end() if opening else 0 :]
    start, statement = end - len(statement), statement.rstrip()
    if braces and statement.count("}") > statement.count("{"):
        statement = statement[: statement.rindex("}")]
    for mark in "*_":
        if statement.endswith(mark * 2) or (mark in before and statement.count(mark) == 1):
            statement = statement.rstrip(mark)
    return start, start + len(statement.rstrip())


def _boxed_statement(text: str, boxes: list[re.Match[str]]) -> Span:
    """What the last box holds, widened to whatever beside it alters it or offers another answer."""
    last = boxes[-1]
    if (close := _closing_brace(text, last.end(), len(text))) is None:
        return last.end(), last.end()  # The reply was cut off, perhaps within a number.
    start, end = last.start(), close + 1
    for box in reversed(boxes[:-1]):
        closed = _closing_brace(text, box.end(), start)
        if closed is None or not _joins_boxes(text[closed + 1 : start]):
            break
        if text[box.end() : closed] != text[last.end() : close]:
            start = box.start()
    if before := _BEFORE_BOX.search(text, max(start - _NEARBY, 0), start):
        start = before.start()
    elif doubt := _DISOWNS.search(clause := _clause_before(text, start)):
        start -= len(clause) - clause.rfind(" ", 0, doubt.start()) - 1
    rest = _LINE.match(text, end)
    if rest and _alters_box(rest[0]):
        end = rest.end()
    return (last.end() + 1, close) if (start, end) == (last.start(), close + 1) else (start, end)


def _joins_boxes(between: str) -> bool:
    offers = HEDGE.search(between) and not re.search(r"\.\s|\n", between)
    return bool(offers or _BETWEEN_BOXES.fullmatch(between) or _ONE_WORD.fullmatch(between))


def _doubts_box(rest: str) -> bool:
    """In "5 numbers with no zero", the words only describe what is counted."""
    clause = _NEXT_CLAUSE.search(rest)
    if clause and DOUBT.search(rest, clause.start()):
        return True
    plain = _CLOSING_MARKUP.sub("", unstyled(rest[:_LONGEST]))
    remark = remark_in(_WHICH_ONES.sub("", plain))
    return any(map(str.isalpha, remark)) and not explains(remark)


def _alters_box(rest: str) -> bool:
    after = _AFTER_BOX.match(rest)
    assert after
    if any(map(str.isdigit, alternatives(rest))) or _doubts_box(rest):
        return True
    if _LATER_FIGURE.search(rest[: 10 * _NEARBY]):
        return True
    if word := after["word"]:
        joined = rest.startswith(word) or word == "and"
        return joined or bool(HEDGE.match(word)) or changes_value(word)
    if rest.startswith(("$!", "\\)!")):  # Outside the formula, it is no factorial.
        return False
    return (after["other"] or ".") not in ".。;:)}<" and not rest.lstrip("$ ").startswith("\\end")


def _closing_brace(text: str, start: int, end: int) -> int | None:
    depth = 0
    for brace in _BRACE.finditer(text, start, end):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0 and brace[0] == "}":
            return brace.start()
    return None


def _is_box(marker: str) -> bool:
    return marker.strip().rstrip("{}") == "\\boxed"


def _is_spaced(character: str) -> bool:
    """Whether it is of a script that puts spaces between its words."""
    return character.isalnum() and not re.match(f"[{UNSPACED}]", character)


@lru_cache(maxsize=256)
def _pattern(marker: str) -> re.Pattern[str]:
    if _is_box(marker):
        return _BOX
    words = marker.strip().removesuffix(":").removesuffix("：").split() or [":"]
    source = r"[ \t\u00a0*_]+".join(map(re.escape, words))
    letter = rf"[^\W_{UNSPACED}]"
    edge = f"(?<!{letter})" if _is_spaced(words[0][0]) else ""
    if marker.strip().endswith((":", "：")) and words != [":"]:
        # A heading needs no colon.
        source = rf"{edge}{source}[*_}} ]*+[:：]|^[#*][#* ]*+{source}[* ]*+\r?$"
    else:
        source = edge + source + (f"(?!{letter})" if _is_spaced(words[-1][-1]) else "")
        source += r"[*_]*[:：]?" if words[-1][-1].isalnum() else ""
    # In any case, `A:` would also be the "a:" of ordinary prose.
    one_letter = sum(map(str.isalpha, marker)) == 1
    return re.compile(source, re.MULTILINE | (0 if one_letter else re.IGNORECASE))
