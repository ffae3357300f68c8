"""Text from users and models, made unable to steer a terminal or reorder what is around it."""

import re

# Control characters but for tab and line ends, bidirectional controls, and what XML forbids.
_CONTROLS = (
    r"\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff"
)
_DIRECTION_MARKS = r"\u061c\u200e\u200f"
_UNSAFE = re.compile(f"[{_CONTROLS}{_DIRECTION_MARKS}]")
_UNSAFE_ON_A_PAGE = re.compile(f"[{_CONTROLS}]")


def printable(text: str) -> str:
    """The text with its lines and its length, so that offsets into it still hold."""
    return _UNSAFE.sub("\ufffd", text)


def on_a_page(text: str) -> str:
    """The same, but with the marks of Arabic and Hebrew text, which steer no more than a letter."""
    return _UNSAFE_ON_A_PAGE.sub("\ufffd", text)


def printable_json(text: str) -> str:
    """JSON of the same value, in which `printable` would replace nothing."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def plain(text: str, limit: int | None = None) -> str:
    return printable(one_line(text, limit))


def one_line(text: str, limit: int | None = None) -> str:
    """Of at most `limit` characters. It is still to be made printable."""
    if limit is None:
        return " ".join(text.split())
    line = one_line(text[: limit * 4])
    return line if len(line) <= limit and not text[limit * 4 :].strip() else f"{line[: limit - 1]}…"
