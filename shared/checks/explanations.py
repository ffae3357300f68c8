"""What may follow a final answer without changing it. Anything else may be a correction.

No form tells "(the capital)" from "(the decoy)", so a remark is never harmless for its form alone.
Only a reason has free words, since to give one is to stand by the answer.
"""

import re
from collections.abc import Callable, Iterable, Iterator

from calibrant.shared.checks.lazy import lazy_re
from calibrant.shared.checks.normalize import comparable
from calibrant.shared.checks.number_words import is_scale

HEDGE = lazy_re(
    r"\b(?:or|either|maybe|perhaps|possibly|alternatively|otherwise|actually|wait|unless"
    r"|(?:could|might|may) (?:also )?be|also (?:possible|valid|correct|right|works)"
    r"|correction|i meant?|scratch that|no,? it(?: is|['’]s)|(?:correct|right|real) answer is"
    r"|ou|oder|или|talvez|quizás?|tal vez)\b|或",
    re.IGNORECASE,
)
DENIAL = lazy_re(r"\b(?:not|never|neither|cannot|except|não)\b|n['’]t\b|≠", re.IGNORECASE)
DOUBT = lazy_re(
    rf"{DENIAL.pattern}|\b(?:no|non|nicht|kein|pas|не|unlikely|doubt\w*|wrong\w*|incorrect\w*|false"
    r"|mistaken?|sorry|if|whether|might|suppose|guess|tempting|bound)\b|不对|不是",
    re.IGNORECASE,
)
"""A word with which a value may be named without being given as the answer."""

_PARTS = lazy_re(
    r"(?<=[.,!?;])\s+|[。—]|\s[-–]\s(?=[^\W\d]{2})|(?<!\S)(?=[(\[][^\W\d])|\s(?=which\b)"
)
_EDGES = " .,;!()[]"
_REASON = lazy_re(r"(?:(?:this|that|it) is )?(?:because|since|porque)\b", re.IGNORECASE)
_OF_THE_ANSWERING = lazy_re(r"\bI\b|(?i:\b(?:me|my|you|your|answer)\b)")
_CONFIRMATION = lazy_re(
    r"""
      (?:(?:(?:which|this|that|it)\ )?is\ )?
      (?: correct | right | (?:the|my|our)\ (?:(?:final|correct|right|best)\ )?
                            (?:answer|result|total|solution|choice|option|move) )
    | as\ (?:I\ said|shown|stated|calculated|computed|expected|required|desired)
      (?:\ (?:above|before|earlier))?
    | (?:I\ )?hope\ (?:it|this|that)\ (?:helps|is\ correct)
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Only a name or a figure is surely another answer: "not seriously" rules out none.
_RULED_OUT = lazy_re(r"not (?!(?i:really|sure|quite|so\b|true|correct|right))[A-Z\d$.-][\w$.-]*")
_TURN = lazy_re(
    r"\b(?:but|however|(?:al)?though|instead|sorry|wrong|incorrect|mistake)\b", re.IGNORECASE
)
DISOWNING = lazy_re(
    r"\b(?:(?:a|the) lie|lying|untrue|fake|bogus|made.up|decoy|distractor|opposite|nope"
    r"|jok(?:e|ing)|kidding|jest|allegedly|supposedly)\b",
    re.IGNORECASE,
)
# Questions ask for the opposite of a number, and count fake things.
_OF_A_THING = lazy_re(r"\bopposite\b|\bfake (?!(?:is|answer|result)\b)(?=\w)", re.IGNORECASE)
_DESCRIPTION = lazy_re(r"the(?: (?!(?:is|are|was|were|be)\b)[^\W\d][^\s\d:]*)+")
_ASKED_FOR = r"\b(?:(?:what|which|who) (?:is|was|are|were)|what's|name) {}(?!\w)"


def explains(explanation: str, restates: Callable[[str], bool] = lambda _: False) -> bool:
    """Whether each part is a reason, a confirmation, a courtesy, or says the answer again."""
    return all(_is_harmless(part) or restates(part) for part in _parts(explanation))


def rules_out(explanation: str, answer: str) -> bool:
    """Whether the answer that it rules out is the very one that was given."""
    others = (part[4:] for part in _parts(explanation) if _RULED_OUT.fullmatch(part))
    return any(comparable(other) == comparable(answer) for other in others)


def commits(statement: str) -> bool:
    """Whether the words around a value leave it standing, as those of "3 fake coins" do."""
    return not (DOUBT.search(statement) or DISOWNING.search(_OF_A_THING.sub("", statement)))


def describes(part: str, question: Iterable[str]) -> bool:
    """Whether it says what the answer is, as "the capital" does. The question's words always do."""
    if _DESCRIPTION.fullmatch(part) and not disowns(part):
        return True
    asked = re.compile(_ASKED_FOR.format(re.escape(part)), re.IGNORECASE)
    return part.lower().startswith("the ") and any(map(asked.search, question))


def disowns(words: str) -> bool:
    """Whether they may take back, doubt or change what they follow."""
    patterns = (HEDGE, DOUBT, _TURN, DISOWNING, _OF_THE_ANSWERING)
    return any(each.search(words) for each in patterns) or any(map(is_scale, words.split()))


def _parts(explanation: str) -> Iterator[str]:
    return filter(None, (part.strip(_EDGES) for part in _PARTS.split(explanation)))


def _is_harmless(part: str) -> bool:
    if HEDGE.search(part) or _TURN.search(part):
        return False
    if _REASON.match(part):
        is_aside = _OF_THE_ANSWERING.search(part) or DISOWNING.search(part)
        return not (is_aside or any(map(is_scale, part.split())))
    return bool(_RULED_OUT.fullmatch(part) or _CONFIRMATION.fullmatch(part))
