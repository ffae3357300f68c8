"""Counts, lists and scores, as every message words them."""

from collections.abc import Sequence

_ENDINGS = {
    "max_steps": "out of steps",
    "max_turns": "out of turns",
    "no_reply": "no reply",
    "environment": "environment failed",
    "user": "simulated user failed",
    "size": "too large",
}


def ending(ended_by: str) -> str:
    """What cut an episode short. A word of a later release stands as it is."""
    return _ENDINGS.get(ended_by, ended_by)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Sequence[str], count: int, most: int) -> str:
    """`a, b and 7 more`, where `names` are the first of `count`. One that recurs is named once."""
    named = ", ".join(dict.fromkeys(names[:most]))
    return f"{named} and {count - most:,} more" if count > most else named


def figure(score: float, *, signed: bool = False, unlike: float | None = None) -> str:
    """A score to three significant digits, or to as many as tell it from the limit `unlike`."""
    digits = max(3, len(f"{abs(score):.0f}"))
    while True:
        text = f"{score + 0.0:{'+' if signed and score else ''}.{digits}g}"
        if unlike is None or (float(text) < unlike) == (score < unlike):
            return text
        digits += 1


def shortened(message: str, limit: int) -> str:
    """Keeps both ends: an HTTP error leads with its cause, and a traceback ends with it."""
    if len(message) <= limit:
        return message
    gap = f" [… cut to {limit:,} characters …] "
    end = (limit - len(gap)) // 2
    return f"{message[:end]}{gap}{message[-end:]}"
