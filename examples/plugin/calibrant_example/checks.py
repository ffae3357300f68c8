from typing import Any


def word_count(
    case: dict[str, Any], answer: dict[str, Any], *, most: int, least: int = 1
) -> tuple[bool, str]:
    """Passes an answer of `least` to `most` words."""
    words = len(answer["output"].split())
    return least <= words <= most, f"{words} words, where {least} to {most} are allowed"
