"""Counts and lists, as every message words them."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Sequence[str], count: int, most: int) -> str:
    """`a, b and 7 more`, where `names` are the first of `count`. One that recurs is named once."""
    named = ", ".join(dict.fromkeys(names[:most]))
    return f"{named} and {count - most:,} more" if count > most else named
