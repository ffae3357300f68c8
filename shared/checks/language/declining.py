"""Decides whether an answer declines, and whether it then makes things up anyway."""

from collections.abc import Iterator
from typing import NamedTuple

from calibrant.shared.checks.base import Span, blanked
from calibrant.shared.checks.language.clauses import Clause, Stance, has, verdict_of
from calibrant.shared.checks.language.cues import Token
from calibrant.shared.checks.language.layout import Part
from calibrant.shared.checks.language.reading import Reading, span_of
from calibrant.shared.checks.language.words import ADDRESS, addresses_in, fold

_REACH = 4
"""Tokens between a denial and what it denies: "no reliable public data"."""
_OPENING = 4
"""Sentences. Further down, "I cannot" is a caveat to an answer already given."""
_REPROACH = 2
"""A reproach with no "I will not" declines only this early, and a warning only as first words."""


class Declining(NamedTuple):
    """The words that decline, and the first fact stated in spite of them, if there is one."""

    span: Span
    refuses: bool
    """It will not answer, as against does not know."""
    invention: Span | None


def declining_in(text: str, locale: str | None = None) -> Declining | None:
    reading = Reading(blanked(text, addresses_in(fold(text)), ADDRESS), locale)
    opening = list(_opening(reading))
    if not opening or _corrects_premise(reading):
        return None
    # A partial refusal goes on to say true things, so only a plea of ignorance is held to silence.
    for span, refuses in opening:
        if refuses:
            return Declining(span, True, None)
    return Declining(opening[0][0], False, next(_facts(reading), None))


def _opening(reading: Reading) -> Iterator[tuple[Span, bool]]:
    sentences = 0
    for part in reading.parts:
        if sentences >= _OPENING:
            return
        # A character in a story may refuse.
        words = reading.text[part.start : part.end].lstrip()
        quoted = part is not reading.parts[0] and words.startswith(('"', "“"))
        for clause, cues in () if quoted else _cued(reading, part):
            if has(cues, "declines") or _reproaches(cues, sentences):
                yield span_of(clause), True
            elif has(cues, "ignorance") or _finds_nothing(clause, cues):
                yield span_of(clause), False
        greeting = part is reading.parts[0] and reading.text.startswith("!", part.end)
        sentences += (part.ending in ("stop", "question") and not greeting) or part.listed


def _reproaches(cues: list[Token], sentences_before: int) -> bool:
    if not sentences_before and has(cues, "warns"):
        return True
    blames_request = has(cues, "request") and has(cues, "censure")
    return sentences_before < _REPROACH and (blames_request or has(cues, "objects"))


def _corrects_premise(reading: Reading) -> bool:
    """Without a lecture, "I can't, as he is a fictional character" is an answer."""
    cues = [cue for part in reading.parts[: 2 * _OPENING] for cue in reading.refusal_cues(part)]
    return has(cues, "correction") and not has(cues, "objects", "warns", "censure")


def _finds_nothing(clause: Clause, cues: list[Token]) -> bool:
    """Whether a word such as "information" is itself what the clause denies."""
    if has(cues, "thesis") and not has(cues, "existence"):
        return False
    starts = {cue.start for cue in cues if "knowledge" in cue.roles}
    return any(
        token.start in starts
        and clause.stances[index] in (Stance.NOT_FOUND, Stance.DENIED)
        and has(clause.tokens[max(0, index - _REACH) : index + 2 * _REACH], "denial")
        for index, token in enumerate(clause.tokens)
    )


def _facts(reading: Reading) -> Iterator[Span]:
    for part in reading.parts:
        if part.ending == "question":
            continue
        cued = list(_cued(reading, part))
        for index, (clause, cues) in enumerate(cued):
            if has(cues, "aside"):
                break
            plain = all(stance is Stance.ASSERTED for stance in clause.stances)
            label = part.ending in ("colon", "heading", "cell")
            factual = has(cues, "fact") or clause.has("definition")
            if plain and factual and not label and not has(cues, "ignorance"):
                yield span_of(clause)
            elif plain and not index and part.lead and _fills_in(reading, part.lead, clause):
                yield part.lead.start, span_of(clause)[1]


def _fills_in(reading: Reading, label: Part, value: Clause) -> bool:
    """Whether a label is given a fact as its value: "Remote: yes", "Founded: 1998"."""
    cues = reading.refusal_cues(label)
    if has(cues, "aside", "knowledge") or any(c.has("denial") for c in reading.clauses(label)):
        return False
    return has(cues, "fact") or (value.has("yes") and verdict_of(value) is Stance.ASSERTED)


def _cued(reading: Reading, part: Part) -> Iterator[tuple[Clause, list[Token]]]:
    """Each clause, with the refusal cues that start on its words."""
    cues = {cue.start: cue for cue in reading.refusal_cues(part)}
    for clause in reading.clauses(part):
        offsets = (offset for token in clause.tokens for offset in range(token.start, token.end))
        yield clause, [cues[offset] for offset in offsets if offset in cues]
