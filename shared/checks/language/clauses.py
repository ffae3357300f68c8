"""Cuts a sentence into clauses, and works out which words each denial or doubt covers."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

from calibrant.shared.checks.language.cues import Token


class Stance(StrEnum):
    """What an answer does with a concept. The values are worded for a result's reason."""

    ASSERTED = "asserted"
    DENIED = "denied"
    NOT_FOUND = "reported as not found"
    HEDGED = "hedged"
    CONDITIONAL = "only supposed"
    CONTRASTED = "contrasted away"
    OTHERS = "said of someone else"
    QUESTIONED = "only asked about"
    TOPIC = "only named as a topic"
    LABEL = "only a heading or label"
    KEYWORD = "only listed, with no statement"
    ADDRESS = "only part of an address"


class Clause(NamedTuple):
    """`stances[i]` is how the clause holds `tokens[i]`."""

    tokens: list[Token]
    stances: list[Stance]

    def has(self, *roles: str) -> bool:
        return has(self.tokens, *roles)


_FORWARD = {
    "exclusion": Stance.CONTRASTED,
    "denial": Stance.DENIED,
    "doubt": Stance.HEDGED,
    "condition": Stance.CONDITIONAL,
    "departure": Stance.CONTRASTED,
    "topic": Stance.TOPIC,
}
_ENDED_BY = {
    "denial": ("exception",),
    "exclusion": ("verb",),
    "departure": ("verb", "towards"),
    "topic": ("verb",),
}
"""What ends a forward cue's reach early, unless "that" or "evidence" came first."""
_SUFFIXES = {"suffix": Stance.DENIED, "others": Stance.OTHERS}
_BACKWARD = {"denial_after": Stance.DENIED, "doubt_after": Stance.HEDGED}
_PHRASAL = (Stance.CONTRASTED, Stance.TOPIC)
_JOINERS = frozenset({"comma", "and", "or"})
_REMARK = ("break", "relative", "article")
_OPEN_LIST = frozenset({"denial", "comma"})
_LOOK_AHEAD = 24
"""Tokens. The bound keeps the time linear in a sentence that never ends."""
NEGATIVE = (*_FORWARD, *_BACKWARD)


def has(tokens: Sequence[Token], *roles: str) -> bool:
    for token in tokens:  # noqa: SIM110 - this is the hottest loop, and `any` doubles its cost
        if not token.roles.isdisjoint(roles):
            return True
    return False


def clauses_of(tokens: Sequence[Token]) -> list[Clause]:
    """The sentence's clauses, followed by those of its asides in brackets."""
    main, asides = _take_asides(_bracket_remark(tokens))
    clauses = [_scoped(clause) for clause in _split(main)]
    for before, after in pairwise(clauses):
        if after.has("retraction"):
            stance = _refined(Stance.DENIED, after.has("evidence"))
            _cover(before.stances, range(len(before.tokens)), stance)
    places = [(clause, index) for clause in clauses for index in range(len(clause.tokens))]
    for anchor, aside in asides:
        inner = [_scoped(clause) for clause in _split(aside)]
        if anchor >= 0 and inner:
            _attach(inner[0], *places[anchor])
        clauses += inner
    return clauses


def verdict_of(clause: Clause) -> Stance | None:
    """What a value says of its label, if anything: "Yes", "Unknown", "Used in the app"."""
    first, *rest = clause.tokens
    if "leaning" in first.roles and rest and not has(rest[:1], "comma"):
        first, *rest = rest
    alone = not rest or has(rest[:1], "comma", "term")
    if "no" in first.roles or ("denial" in first.roles and alone):
        return Stance.DENIED
    if has([first], "yes", "leaning") and (alone or not has(rest[:2], *NEGATIVE)):
        return Stance.ASSERTED
    for token in clause.tokens:
        if stance := _stance(token, _FORWARD) or _stance(token, _BACKWARD):
            return _refined(stance, clause.has("evidence"))
        if "usage" in token.roles:
            return Stance.ASSERTED
    return None


def _bracket_remark(tokens: Sequence[Token]) -> list[Token]:
    """A remark between a subject and its verb is an aside: "KMP, which shares code, is unused"."""
    marked = list(tokens)
    commas = [index for index, token in enumerate(tokens[:-1]) if "comma" in token.roles][:2]
    if len(commas) == 2 and not has(tokens[: commas[0]], "verb"):
        first, second = commas
        remark, resumed = tokens[first + 1], tokens[second + 1]
        # After a relative clause, "mention" is a verb. Elsewhere it may be a list's next item.
        verbs = ("verb", "evidence") if "relative" in remark.roles else ("verb",)
        if has([remark], *_REMARK) and has([resumed], *verbs):
            marked[first] = tokens[first]._replace(roles=frozenset({"open"}))
            marked[second] = tokens[second]._replace(roles=frozenset({"close"}))
    return marked


def _take_asides(tokens: Sequence[Token]) -> tuple[list[Token], list[tuple[int, list[Token]]]]:
    """Each aside comes with the index of the token that it follows."""
    main: list[Token] = []
    asides: list[tuple[int, list[Token]]] = []
    depth = 0
    for token in tokens:
        if "open" in token.roles:
            if not depth:
                asides.append((len(main) - 1, []))
            depth += 1
        elif "close" in token.roles and depth:
            depth -= 1
        else:
            (asides[-1][1] if depth else main).append(token)
    return main, asides


def _attach(aside: Clause, host: Clause, index: int) -> None:
    """An aside shares its host's stance, "no Kotlin (KMP)", or judges it, "KMP (unconfirmed)"."""
    if aside.has("term"):
        if not has(aside.tokens[:1], "subject", *_REMARK):
            _cover(aside.stances, range(len(aside.tokens)), host.stances[index])
    elif not aside.has("about") and (aside.has("evidence", *_BACKWARD) or len(aside.tokens) == 1):
        _cover(host.stances, range(max(0, index - 1), index + 1), verdict_of(aside))


def _split(tokens: list[Token]) -> Iterator[list[Token]]:
    clause: list[Token] = []
    seen: set[str] = set()
    for index, token in enumerate(tokens):
        if _starts_clause(tokens, index, seen) and not _interrupts(tokens, index):
            yield clause
            clause, seen = [], set()
        if clause or token.roles.isdisjoint(_JOINERS):
            seen |= token.roles or {"word"}
        clause.append(token)
    if clause:
        yield clause


def _interrupts(tokens: list[Token], index: int) -> bool:
    """Whether the token is in a remark between a denial and its verb: "does not, however, use"."""
    for start in range(max(0, index - 3), index):
        if {"denial", "verb"} <= tokens[start].roles and "comma" in tokens[start + 1].roles:
            return has(tokens[start + 3 : start + 4], "comma")
    return False


def _starts_clause(tokens: list[Token], index: int, seen: set[str]) -> bool:
    """`seen` holds the roles met so far in the clause that is open."""
    roles = tokens[index].roles
    if not seen:
        return False
    # What follows "no evidence" or "whether" may hold verbs of its own, so it takes more to end it.
    embedded = "that" in seen or {"denial", "evidence"} <= seen
    # A bracket that closes nothing numbers an item: "1) … 2) …".
    if "break" in roles or "close" in roles:
        return True
    if "relative" in roles:
        denied = embedded or ("denial" in seen and "exclusion" not in seen)
        return not denied or "comma" in tokens[index - 1].roles
    if roles.isdisjoint(("comma", "and")):
        return False
    ahead = tokens[index + 1 : index + _LOOK_AHEAD]
    return _joins_clauses("comma" in roles, ahead, seen, embedded)


def _joins_clauses(comma: bool, ahead: list[Token], seen: set[str], embedded: bool) -> bool:
    """Whether a comma or an "and" joins two clauses, and not two items of a list."""
    if comma and has(ahead[:1], "and"):
        ahead = ahead[1:]
    if not ahead or has(ahead[:1], "or", "example"):
        return False
    if has(ahead[:1], "subject") or has(ahead[:2], "retraction"):
        return True
    if comma and has(ahead[:1], "after_comma") and not (embedded and has(ahead, "or")):
        return True
    if has(ahead[:1], "denial", "exclusion"):
        return seen != {"term"} or not has(ahead[:1], "denial_after")
    # A list may still be waiting for its verb: "no A, B and C were found".
    if seen <= {"term", *_JOINERS} or seen & {"denial", "comma", "or", "verb"} == _OPEN_LIST:
        return False
    if has(ahead, *_BACKWARD) and seen.isdisjoint(NEGATIVE):
        # A list may be what a later denial is about: "though it has an app, X and Y are unknown".
        if "verb" not in seen and (has(ahead[:1], "term") or has(ahead, "evidence")):
            return False
        if comma and {"break", "verb"} <= seen:
            return True
    if embedded and (not comma or "comma" in seen or has(ahead, "or")):
        return has(ahead[:1], "verb") and "that" not in seen and not has(ahead, "or")
    return (comma or "verb" in seen) and _has_predicate(ahead)


def _has_predicate(ahead: list[Token]) -> bool:
    for token, following in zip(ahead, [*ahead[1:], None], strict=True):
        if not token.roles.isdisjoint((*_JOINERS, "break", "relative", "that")):
            return False
        if not token.roles.isdisjoint(_BACKWARD):
            return True
        # A verb with nothing after it is likelier a noun: "KMP use".
        if "verb" in token.roles and following and following.roles.isdisjoint(_JOINERS):
            return True
    return False


def _scoped(tokens: list[Token]) -> Clause:
    evidence = has(tokens, "evidence")
    stances = [_refined(stance, evidence) for stance in _forward(tokens)]
    if not evidence:
        _spare_presupposed(tokens, stances)
    if has(tokens[:2], "others") and stances[0] is Stance.ASSERTED:
        _cover(stances, range(len(tokens)), Stance.OTHERS)
    covered, verb = 0, False
    for index, token in enumerate(tokens):
        stance = _stance(token, _BACKWARD)
        if stance and _reaches_back(tokens, index, verb):
            _cover(stances, range(covered, index), _refined(stance, evidence))
            covered = index
        elif index and "term" in tokens[index - 1].roles:
            _cover(stances, range(index - 1, index), _stance(token, _SUFFIXES))
        verb = verb or "verb" in token.roles
    return Clause(tokens, stances)


def _forward(tokens: list[Token]) -> Iterator[Stance]:
    stance, embedded = Stance.ASSERTED, False
    enders: tuple[str, ...] = ()
    for index, token in enumerate(tokens):
        embedded = embedded or not token.roles.isdisjoint(("that", "evidence"))
        role = _role(token, _FORWARD)
        if not token.roles.isdisjoint(enders) and not embedded:
            stance, enders = Stance.ASSERTED, ()
            role = None if "exception" in token.roles else role
        interjection = index == 0 and has(tokens[1:2], "comma")
        if role and stance in (Stance.ASSERTED, *_PHRASAL) and not interjection:
            stance, enders = _FORWARD[role], _ENDED_BY.get(role, ())
        yield Stance.DENIED if index and "prefix" in tokens[index - 1].roles else stance


def _spare_presupposed(tokens: list[Token], stances: list[Stance]) -> None:
    """In "no change in its use of KMP", the change is denied and the use taken for granted."""
    granted = False
    for index, token in enumerate(tokens):
        granted = "presupposes" in token.roles or (granted and token.roles.isdisjoint(_JOINERS))
        if granted and stances[index] in (Stance.DENIED, Stance.CONTRASTED):
            stances[index] = Stance.ASSERTED


def _reaches_back(tokens: list[Token], index: int, after_verb: bool) -> bool:
    """Whether the cue is said of what precedes it, as in "KMP is not used"."""
    if has(tokens[index + 1 : index + 2], "term") or has(tokens[index - 1 : index], "about"):
        return False
    last = index + 1 == len(tokens)
    return last or not after_verb or has(tokens[max(0, index - 2) : index + 2], "verb")


def _role(token: Token, table: dict[str, Stance]) -> str | None:
    return next((role for role in table if role in token.roles), None) if token.roles else None


def _stance(token: Token, table: dict[str, Stance]) -> Stance | None:
    return table[role] if (role := _role(token, table)) else None


def _refined(stance: Stance, evidence: bool) -> Stance:
    return Stance.NOT_FOUND if evidence and stance is Stance.DENIED else stance


def _cover(stances: list[Stance], indices: range, stance: Stance | None) -> None:
    for index in indices:
        if stance and stances[index] is Stance.ASSERTED:
            stances[index] = stance
