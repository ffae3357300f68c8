"""Decides, for each concept, whether an answer asserts it, and by which words."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from calibrant.shared.checks.base import Span, blanked
from calibrant.shared.checks.language.clauses import Clause, Stance, has, verdict_of
from calibrant.shared.checks.language.cues import Token
from calibrant.shared.checks.language.layout import Part
from calibrant.shared.checks.language.reading import Reading, span_of
from calibrant.shared.checks.language.words import ADDRESS, TERM, addresses_in, fold, terms_in

_STUFFED = 4
"""So many terms in a row, with nothing between them, are not a sentence."""


class Mention(NamedTuple):
    """`span` is the clause that decides the stance.

    A `firm` assertion is a statement about the concept, where another merely speaks of it.
    """

    stance: Stance
    span: Span
    firm: bool = False

    @property
    def asserts(self) -> bool:
        return self.stance is Stance.ASSERTED

    @property
    def denies(self) -> bool:
        return self.stance in (Stance.DENIED, Stance.NOT_FOUND)


def deciding_mentions(
    text: str, concepts: Mapping[str, tuple[str, ...]], locale: str | None = None
) -> dict[str, Mention]:
    """For each concept that the text names, the mention that weighs most."""
    folded = fold(text)
    named = {concept: terms_in(folded, terms) for concept, terms in concepts.items()}
    spans = {span for found in named.values() for span in found}
    if not spans:
        return {}
    # A term may itself look like an address: ASP.NET.
    addresses = [span for span in addresses_in(folded) if span not in spans]
    reading = Reading(blanked(blanked(text, spans, TERM), addresses, ADDRESS), locale)
    mentions = sorted(_mentions(reading), key=lambda placed: placed[0])
    starts = [start for start, _ in mentions]

    def mention_at(span: Span) -> Mention:
        index = bisect_right(starts, span[0]) - 1
        if index < 0 or reading.text[span[0]] != TERM:
            return Mention(Stance.ADDRESS, span)
        return mentions[index][1]

    return {
        concept: max(map(mention_at, found), key=_weight)
        for concept, found in named.items()
        if found
    }


def _weight(mention: Mention) -> int:
    """Only a firm statement outweighs a denial: not "No evidence of KMP. KMP is a toolkit."."""
    if mention.asserts:
        return 4 if mention.firm else 2
    if mention.denies:
        return 3
    return 0 if mention.stance in (Stance.LABEL, Stance.ADDRESS) else 1


def _mentions(reading: Reading) -> Iterator[tuple[int, Mention]]:
    """Every term's offset, and how it is held."""
    for part in reading.parts:
        if reading.text.find(TERM, part.start, part.end) < 0:
            continue
        clauses = reading.clauses(part)
        framed = _framed(reading, part)
        for clause, following in zip(clauses, [*clauses[1:], None], strict=True):
            for start, mention in _in_clause(clause, following):
                yield start, framed if framed and mention.asserts else mention


def _in_clause(clause: Clause, following: Clause | None) -> Iterator[tuple[int, Mention]]:
    span = span_of(clause)
    firm = clause.has("usage") and not clause.has("definition")
    # "As for KMP, they use it" makes the topic a label.
    taken_up = following and following.has("it") and verdict_of(following) is Stance.ASSERTED
    for token, stance in zip(clause.tokens, clause.stances, strict=True):
        firm = firm or "verb" in token.roles
        if "term" not in token.roles:
            continue
        if following and taken_up and stance is Stance.TOPIC:
            yield token.start, Mention(Stance.ASSERTED, (span[0], span_of(following)[1]))
        else:
            yield token.start, Mention(stance, span, firm)


def _framed(reading: Reading, part: Part) -> Mention | None:
    """What the layout makes of terms that their own clause leaves standing."""
    clauses = reading.clauses(part)
    tokens = [token for clause in clauses for token in clause.tokens]
    span = (min(token.start for token in tokens), max(token.end for token in tokens))
    states = has(tokens[1:], "verb") or (has(tokens, "verb") and part.ending != "colon")
    bare = all(token.roles & {"term", "comma", "and", "or"} for token in tokens)
    terms = sum("term" in token.roles for token in tokens)
    label = part.ending == "question" or (not states and _is_label(reading, part, bare))

    if answered := _answered(reading, part, label, bare):
        stance, end = answered
        return Mention(stance, (span[0], end), firm=terms == 1)
    if part.lead and (part.listed or not states) and (led := _led(reading, part.lead)):
        return Mention(led, (part.lead.start, span[1]))
    if label:
        return Mention(Stance.QUESTIONED if part.ending == "question" else Stance.LABEL, span)
    if has(tokens[:1], "no"):
        return Mention(Stance.DENIED, span)
    if any(map(_is_stuffed, clauses)):
        return Mention(Stance.KEYWORD, span)
    unstated = not states or _only_stray_verbs(tokens)
    if unstated and not part.lead and _is_keyword_list(reading, part, bare, terms, len(tokens)):
        return Mention(Stance.KEYWORD, span)
    return None


def _is_label(reading: Reading, part: Part, bare: bool) -> bool:
    if part.lead and part.listed and _ends_in_usage(reading, part.lead):
        return False
    if part.ending == "colon" and part.lead and not part.listed and not bare:
        # Between two colons on a line stands a value that runs on into the next label.
        return reading.text.find("\n", part.lead.end, part.start) >= 0
    if part.ending in ("colon", "heading"):
        return True
    return not part.lead and (part.ending == "cell" or (bare and part.ending == "dash"))


def _ends_in_usage(reading: Reading, lead: Part) -> bool:
    return any(has(clause.tokens[-2:], "usage") for clause in reading.clauses(lead)[-1:])


def _answered(reading: Reading, part: Part, label: bool, bare: bool) -> tuple[Stance, int] | None:
    """The verdict of the part's value, and where it ends. In a table, one "Yes" is enough."""
    if part.ending in ("stop", "semicolon") and not bare:
        return None
    found = []
    for value in part.values:
        for clause in reading.clauses(value)[:1]:
            stance = verdict_of(clause)
            if stance and (_is_verdict(clause) or (label and _speaks_of_label(clause, stance))):
                found.append((stance, span_of(clause)[1]))
            elif label and not stance and _measures(clause, reading.clauses(part)):
                found.append((Stance.ASSERTED, span_of(clause)[1]))
    if part.ending == "cell" and part.lead is None and found and _is_header(part):
        found.sort(key=lambda verdict: verdict[0] is not Stance.ASSERTED)
    return found[0] if found else None


def _is_header(part: Part) -> bool:
    return any(value.lead is part for value in part.values)


def _is_verdict(clause: Clause) -> bool:
    """Whether a value can only be about what precedes it, like "No" or "No data found"."""
    if clause.has("term", "about"):
        return False
    short = len(clause.tokens) == 1 or has(clause.tokens[1:2], "comma")
    return short or clause.has("evidence") or has(clause.tokens[:1], "denial_after", "doubt_after")


def _speaks_of_label(clause: Clause, stance: Stance) -> bool:
    """True of "KMP: used in the app", and not of "KMP: the team uses Flutter"."""
    if stance is not Stance.ASSERTED:
        return not clause.has("term")
    # Further in, a passive has a subject of its own: "Remote: staff are required on site".
    opening = clause.tokens[: 3 if has(clause.tokens[:1], "subject", "verb") else 2]
    return has(clause.tokens[:2], "yes") or clause.has("it") or has(opening, "passive")


def _measures(value: Clause, label: list[Clause]) -> bool:
    """True of "Hybrid working: three days", and not of "Remote policy: three days on site"."""
    return has(value.tokens[:2], "amount") and not any(clause.has("heading") for clause in label)


def _led(reading: Reading, lead: Part) -> Stance | None:
    """Between two dashes stands a remark, so what precedes them leads too."""
    outer = lead.lead if lead.lead and lead.ending == lead.lead.ending == "dash" else None
    return _left_open(reading, lead) or (_left_open(reading, outer) if outer else None)


def _left_open(reading: Reading, lead: Part) -> Stance | None:
    """The stance that an introduction leaves open for what follows: "No evidence of:"."""
    for clause in reading.clauses(lead)[-1:]:
        if lead.lead and has(clause.tokens[:1], "denial") and not clause.has("evidence", "verb"):
            return None  # "Remote: No - hybrid" has answered its own label.
        if clause.has("index") and len(clause.tokens) <= 2:
            return Stance.TOPIC
        for stance in (clause.stances[-1], clause.stances[0]):
            if stance is not Stance.ASSERTED:
                return stance
    return None


def _is_stuffed(clause: Clause) -> bool:
    runs = groupby(clause.tokens, key=lambda token: "term" in token.roles)
    return any(term and len(list(run)) >= _STUFFED for term, run in runs)


def _only_stray_verbs(tokens: list[Token]) -> bool:
    """A verb that is an item of a list by itself states nothing: "KMP, remote, uses, hybrid"."""
    items = (list(item) for _, item in groupby(tokens, key=lambda token: "comma" in token.roles))
    return all(len(item) == 1 for item in items if has(item, "verb"))


def _is_keyword_list(reading: Reading, part: Part, bare: bool, terms: int, tokens: int) -> bool:
    """One term as a sentence or as the whole answer, "Remote.", is a short answer and no list."""
    if terms == 1:
        return bare and part.ending != "stop" and len(reading.parts) > 1
    if bare:
        return True
    commas = reading.text.count(",", part.start, part.end)
    return terms >= 3 and 2 * terms > tokens - commas
