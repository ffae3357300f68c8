"""Text from users and models, made unable to steer a terminal or reorder what is around it."""

import re

# Control characters but for tab and line ends, bidirectional controls, and what XML forbids.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
    r"\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """The text with its lines and its length, so that offsets into it still hold."""
    return _UNSAFE.sub("\ufffd", text)


def printable_json(text: str) -> str:
    """JSON of the same value, in which `printable` would replace nothing."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def plain(text: str, limit: int | None = None) -> str:
    """The text on one line, of at most `limit` characters."""
    if limit is None:
        return printable(" ".join(text.split()))
    line = plain(text[: limit * 4])
    return line if len(line) <= limit and not text[limit * 4 :].strip() else f"{line[: limit - 1]}…"
