"""Reads numbers as people and models write them, exactly."""

import functools
import re
import unicodedata
from collections.abc import Iterator
from fractions import Fraction

import msgspec

from calibrant.shared.checks.base import Span
from calibrant.shared.checks.lazy import lazy_re
from calibrant.shared.checks.normalize import DASHES

_SCALES = {"k": 10**3, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SCALES |= {"m": 10**6, "b": 10**9, "bn": 10**9}
_VULGAR = "¼½¾⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
_GROUP_SPACE = r"\ \u00a0\u2009\u202f'’"
_NUMBER = lazy_re(
    rf"""
    (?=[-{DASHES}–+.\d{_VULGAR}])
    (?:(?<![\w)%])(?P<sign>[-{DASHES}–+])(?:[A-Z]{{0,2}}[$€£¥₹]\ ?)?)?  # 5-10 has no sign
    (?<![\dA-Za-z])(?<!\d\.)                                       # no part of B52 or 1.2.3
    (?P<money>(?<=[$€£¥₹]))?
    (?:
        (?<!/)(?:(?P<whole>\d+)\ )?(?P<top>\d+)[/⁄](?P<bottom>[1-9]\d*)(?![.,/]?\d)     # 1 1/2
      | (?:(?P<units>\d+)\ ?)?(?P<vulgar>[{_VULGAR}])                                   # 1½
      | (?:
            (?P<grouped>[1-9]\d{{0,2}}                             # 1,000.5  1,00,000  1 000
                (?:(?:,\d\d){{0,4}}(?:,\d{{3}}){{1,20}}|(?:[{_GROUP_SPACE}]\d{{3}}){{1,20}}(?!,\d))
                (?:\.\d+)?)
          | (?P<continental>(?<!\d,)(?:                            # 1.000,5  1.000.000  2,5
                [1-9]\d{{0,2}}(?:[.{_GROUP_SPACE}]\d{{3}}){{1,20}},\d+
              | [1-9]\d{{0,2}}(?:\.\d{{3}}){{2,20}}
              | \d+,\d+)(?!,\d))
          | (?P<plain>\d+(?:\.\d+)?|(?<![\w.])\.\d+)
        )(?!\.?\d)
        (?:(?:[eE]|\ ?[×x]\ ?10\^)(?P<exponent>[-−+]?\d{{1,3}})(?!\d))?
    )
    (?:
        \ ?(?P<percent>%|(?i:per\ ?cent)\b)
      | (?P<scale>
            k|M|B|bn|\ (?i:thousand|million|billion|trillion)
          | (?(money)\ ?[Kmb](?![^\s$]{{0,9}}\$)|(?!))             # $5m, but not 5m or LaTeX's $5m$
        )\b
    )?
    """,
    re.VERBOSE,
)
_PLAIN = lazy_re(
    r"[-−+]?(?!0[\d,])"
    r"(?:\d{1,3}(?:,\d\d)*(?:,\d{3})+(?:\.\d+)?|\d*\.?\d+)(?:[eE][-+]?\d+)?"
)
_LONGEST = 400
_ONE = Fraction(1)


class Number(msgspec.Struct, frozen=True):
    value: Fraction
    span: Span
    percent: bool = False
    step: Fraction = Fraction(0)
    """The place value of its last digit: 100,000 for "1.2 million"."""

    def distance_to(self, other: "Number") -> Fraction:
        """In the units of `other`. 50% answers both "how many per cent?" and "what share?"."""
        distance = abs(self.value - other.value)
        if self.percent == other.percent:
            return distance
        converted = self.value / 100 if self.percent else self.value * 100
        return min(distance, abs(converted - other.value))

    def same_as(self, other: "Number") -> bool:
        return self.distance_to(other) == 0


def find_numbers(text: str) -> Iterator[Number]:
    for match in _NUMBER.finditer(text):
        if len(match[0]) <= _LONGEST:
            yield _number(match)


def plain_number(text: str) -> Fraction | None:
    """The value of a text that is only a numeral. Neither the code 007 nor the list 3,5 is one."""
    text = text.strip()
    return _numeral(text) if len(text) <= _LONGEST and _PLAIN.fullmatch(text) else None


@functools.lru_cache(maxsize=1024)
def _numeral(text: str) -> Fraction | None:
    match = _NUMBER.fullmatch(text)
    return _number(match).value if match else None


def _number(match: re.Match[str]) -> Number:
    if match[0].isdecimal():  # Most numbers are, and arithmetic on fractions is slow.
        return Number(_whole(match[0]), match.span(), step=_ONE)
    value, step = _magnitude(match)
    scale = Fraction(-1 if match["sign"] and match["sign"] != "+" else 1)
    if word := match["scale"]:
        scale *= _SCALES[word.strip().lower()]
    if exponent := match["exponent"]:
        scale *= Fraction(10) ** int(exponent.replace("−", "-"))
    return Number(value * scale, match.span(), bool(match["percent"]), step * abs(scale))


@functools.lru_cache(maxsize=1024)
def _whole(digits: str) -> Fraction:
    return Fraction(int(digits))


def _magnitude(match: re.Match[str]) -> tuple[Fraction, Fraction]:
    if match["top"]:
        part = Fraction(int(match["top"]), int(match["bottom"]))
        return int(match["whole"] or 0) + part, Fraction(0)
    if match["vulgar"]:
        part = Fraction(unicodedata.numeric(match["vulgar"])).limit_denominator(10)
        return int(match["units"] or 0) + part, Fraction(0)
    point = "," if match["continental"] else "."
    written = match["continental"] or match["grouped"] or match["plain"]
    whole, _, decimals = written.partition(point)
    step = Fraction(1, 10 ** len(decimals))
    return int("".join(filter(str.isdecimal, whole)) + decimals) * step, step
