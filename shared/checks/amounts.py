"""A number within a phrase, such as `$1000` or `5 km`: its other spellings, and where it ends."""

import re
from collections.abc import Iterator

from calibrant.shared.checks.lazy import lazy_re

_UNIT = r"(?:[%‰€£]|°[CF]|(?:[kcmµ]?[mgl]|m?s|h|min|mi|ft|lbs?|oz|mph|[kmgt]b|kwh?|[kmg]?hz)\b)"
_BEFORE_A_UNIT = lazy_re(rf"(?<=\d)\s?(?={_UNIT})|(?<=[$€£¥₹])\s?(?=\d)", re.IGNORECASE)
_THOUSANDS = lazy_re(r"(?<![^\s$€£¥₹(])[1-9](?:\d{0,2}(?:,\d{3}){1,9}|\d{3,29})(?![,\-/:]?\d)")
_ROUND_PRICE = lazy_re(r"([$€£]\d(?:[\d,]*\d)?)(?:\.00)?(?![.,]?\w)")
_RATE = lazy_re(
    r"[*_]*+(?: ?/ ?(?:h|hr|hour|s|sec|second|min|minute|[kcm]?[mg][²³23]?|[dm]?l|mol)"
    r"| (?:per|an) (?:hour|minute|second))\b",
    re.IGNORECASE,
)
_LENGTH_OR_SYMBOL = lazy_re(rf"\d\s?(?:{_UNIT}|miles?|(?:kilo)?met(?:er|re)s?)\Z", re.IGNORECASE)
_DIGIT = lazy_re(r"\d")
_KEPT_ZERO = lazy_re(r"\.(\d*[1-9]0+)\Z")


def has_digit(phrase: str) -> bool:
    return bool(_DIGIT.search(phrase))


def spellings(phrase: str) -> Iterator[str]:
    """The phrase, and then with or without thousands' commas, `.00` and a space at a unit."""
    yield phrase
    if has_digit(phrase):
        ways = [phrase, *(_grouped(phrase, comma) for comma in ("", ","))]
        ways += [_ROUND_PRICE.sub(price, way) for way in ways for price in (r"\1", r"\1.00")]
        ways += [_BEFORE_A_UNIT.sub(space, way) for way in ways for space in ("", " ")]
        yield from list(dict.fromkeys(ways))[1:]


def becomes_a_rate(phrase: str, text: str, end: int) -> bool:
    """`5 km` is not all of `5 km/h`, though `20 dollars` is the amount in `20 dollars per hour`."""
    return bool(_RATE.match(text, end) and _LENGTH_OR_SYMBOL.search(phrase))


def keeps_decimals(wanted: str, written: str) -> bool:
    """Only a text can end as 3.10 does, and as a version or a section it is not 3.1."""
    kept = _KEPT_ZERO.search(wanted.strip())
    return not kept or kept[1] in re.findall(r"[.,](\d+)", written)


def _grouped(phrase: str, comma: str) -> str:
    return _THOUSANDS.sub(lambda found: format(int(found[0].replace(",", "")), comma), phrase)
