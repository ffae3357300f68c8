"""Patterns that are compiled when first used. A run needs few of the graders' many."""

import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any, cast

import regex


class _Lazy:
    def __init__(self, pattern: str, compiled: Callable[[], object]) -> None:
        self.pattern = pattern
        self._compiled = cache(compiled)

    def __getattr__(self, name: str) -> Any:
        """Each method is kept, so a later use costs what a compiled pattern's does."""
        method = getattr(self._compiled(), name)
        setattr(self, name, method)
        return method


def lazy_re(pattern: str, flags: int = 0) -> re.Pattern[str]:
    return cast(re.Pattern[str], _Lazy(pattern, partial(re.compile, pattern, flags)))


def lazy_regex(pattern: str, flags: int = 0) -> regex.Pattern[str]:
    return cast("regex.Pattern[str]", _Lazy(pattern, partial(regex.compile, pattern, flags)))
