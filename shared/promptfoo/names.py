"""Names that a suite accepts, made from promptfoo's labels."""

import itertools
import re
from collections.abc import Container

_LONGEST = 40


def slug(text: object, otherwise: str) -> str:
    """It has no dot, which would set off a variant or a check's part."""
    words = re.sub(r"[^A-Za-z0-9_]+", "-", str(text or ""))
    return words[:_LONGEST].strip("-_") or otherwise


def unused(name: str, taken: Container[str]) -> str:
    numbered = (f"{name}-{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)
