"""Before 3.11.5, `re` keeps what the last, failed round of a possessive group had matched.

Debian 12 has such a Python. There `(?:X)*+` grades wrongly, and `(?>(?:X)*)` does not.
"""

import importlib
import re
from pathlib import Path
from re import _constants, _parser

import pytest

from calibrant.shared.checks.lazy import _Lazy

ROOT = Path(__file__).parents[2]
ONE_CHARACTER = {_constants.LITERAL, _constants.NOT_LITERAL, _constants.ANY, _constants.IN}


def has_possessive_group(tree):
    if not isinstance(tree, _parser.SubPattern | list | tuple):
        return False
    if isinstance(tree, tuple) and tree[0] is _constants.POSSESSIVE_REPEAT:
        repeated = tree[1][2]
        return len(repeated) > 1 or repeated[0][0] not in ONE_CHARACTER
    return any(map(has_possessive_group, tree))


def patterns_in(value):
    if isinstance(value, _Lazy):
        value = value.search.__self__
    if isinstance(value, re.Pattern):
        yield value
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from patterns_in(part)


def our_patterns():
    for folder in ("client", "services", "shared"):
        for path in (ROOT / folder).rglob("*.py"):
            if re.search(r"[*+?}]\+", path.read_text()):
                name = ".".join(("calibrant", *path.relative_to(ROOT).with_suffix("").parts))
                for key, value in vars(importlib.import_module(name)).items():
                    if not key.startswith("__"):
                        yield from ((f"{name}.{key}", each) for each in patterns_in(value))


@pytest.mark.parametrize(
    ("pattern", "has"),
    [("a|(?=(?:bc)*+)", True), ("(?:bc){2,}+", True), ("(?>(?:b[cd]++)*)", False)],
)
def test_a_possessive_group_is_told_from_an_atomic_one(pattern, has):
    assert has_possessive_group(_parser.parse(pattern)) is has


def test_no_pattern_has_a_possessive_group():
    found = list(our_patterns())
    assert len(found) > 100
    assert not {n for n, p in found if has_possessive_group(_parser.parse(p.pattern, p.flags))}
