"""What may follow a final answer without changing it. Anything else may be a correction."""

import re
from collections.abc import Callable, Iterator

from calibrant.shared.checks.lazy import lazy_re
from calibrant.shared.checks.normalize import comparable
from calibrant.shared.checks.statements import DOUBT, HEDGE

_PARTS = lazy_re(r"(?<=[.!?;])\s+|[。—]|\s[-–]\s(?=[^\W\d]{2})|(?<!\S)(?=[(\[][^\W\d])")
_EDGES = " .,;!()[]"
_REASON = lazy_re(r"(?:(?:this|that|it) is )?(?:because|since|porque)\b", re.IGNORECASE)
_REMARK = lazy_re(r"(?:as|which|with)\b|(?:the|an?)\b(?!.*(?::|\b(?:is|are|was|be)\b))")
_RULED_OUT = lazy_re(r"not (?!really|sure|quite|so\b|true|correct|right|certain)[\w$.-]+")
_COURTESY = lazy_re(r"(?:I )?hope (?:it|this|that) (?:helps|is correct)", re.IGNORECASE)
_TURN = lazy_re(
    r"\b(?:but|however|(?:al)?though|instead|sorry|wrong|incorrect|mistake)\b"
    r"|, (?!and |so |which )",
    re.IGNORECASE,
)


def explains(explanation: str, restates: Callable[[str], bool] = lambda _: False) -> bool:
    """Whether each part is a reason, a remark, a courtesy, or says the answer again."""
    return all(_is_harmless(part) or restates(part) for part in _parts(explanation))


def rules_out(explanation: str, answer: str) -> bool:
    """Whether the answer that it rules out is the very one that was given."""
    others = (part[4:] for part in _parts(explanation) if _RULED_OUT.fullmatch(part))
    return any(comparable(other) == comparable(answer) for other in others)


def _parts(explanation: str) -> Iterator[str]:
    return filter(None, (part.strip(_EDGES) for part in _PARTS.split(explanation)))


def _is_harmless(part: str) -> bool:
    if HEDGE.search(part) or _TURN.search(part):
        return False
    if _REMARK.match(part):
        return not (DOUBT.search(part) or any(map(str.isdigit, part)))
    return bool(_REASON.match(part) or _RULED_OUT.fullmatch(part) or _COURTESY.fullmatch(part))
