"""Wrong answers that differ from the right one only in a sign, a scale, a bracket or a letter."""

import re
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction

from calibrant.shared.audit.model import Control
from calibrant.shared.audit.right_answer import accepted_texts
from calibrant.shared.audit.truth import Truth
from calibrant.shared.checks.contains import Contains
from calibrant.shared.checks.expected import ExpectsValue
from calibrant.shared.checks.numbers import plain_number
from calibrant.shared.checks.numeric import Numeric
from calibrant.shared.checks.one_of import meaning

_OPTION = re.compile(r"\(?([A-Ja-j])\)?")
_BRACKETED = re.compile(r"(?:\\left)?[(\[].*,.*[)\]]|[\s()\[\]{}<>]+")
_OTHER_BRACKET = dict(zip("()[]{}<>", "[]()()()", strict=True))
_RATIO = re.compile(
    r"(-?)(?:(\d{1,30})/([1-9]\d{0,30})|\\[dt]?frac\{(\d{1,30})\}\{([1-9]\d{0,30})\})"
)
_MILLIONS = ("million", "millones", "milhões")


def near_misses(truth: Truth, turn: int = 0) -> dict[Control, str]:
    """The right reply with each near miss in place of its value. `turn` varies the language."""
    keys = _keys(truth)
    if not (keys and keys[0] and truth.right) or truth.must_refuse:
        return {}
    lead, key, tail = truth.right.output.rpartition(keys[0])
    if not key or tail not in ("", "}"):  # The value comes last, bare or in a box.
        return {}
    value = _value(key)
    misses = _of_text(key.strip(), truth) if value is None else _of_number(key, value, truth, turn)
    return {name: lead + miss + tail for name, miss in misses}


def _keys(truth: Truth) -> list[str]:
    """The accepted values. None where one among several that a reply lists may be enough."""
    case, checks = truth.case, truth.checks
    own = (check.wanted_texts(case) for check in checks if isinstance(check, ExpectsValue))
    keys = accepted_texts(case, checks) or next(own, [])
    return [] if len(keys) > 1 and any(isinstance(c, Contains) for c in checks) else keys


def _value(text: str) -> Fraction | None:
    if ratio := _RATIO.fullmatch(text.strip()):
        sign, top, bottom = ratio[1], ratio[2] or ratio[4], ratio[3] or ratio[5]
        return Fraction(int(sign + top), int(bottom))
    return plain_number(text)


def _of_number(key: str, value: Fraction, truth: Truth, turn: int) -> Iterator[tuple[Control, str]]:
    accepted = set(map(_value, _keys(truth)))
    allowed = [
        max(Fraction(check.tolerance), abs(value) * Fraction(check.relative_tolerance))
        for check in truth.checks
        if isinstance(check, Numeric)
    ]

    def is_wrong(other: Fraction) -> bool:
        return other not in accepted and abs(other - value) > min(allowed, default=0)

    sign, digits = "-" if value > 0 else "", key.strip().lstrip("-−+")
    if is_wrong(-value):
        yield "negative", sign + digits
        if value.denominator > 1:
            fraction = rf"\frac{{{abs(value.numerator)}}}{{{value.denominator}}}"
            yield "typeset_negative", rf"$\boxed{{{sign}{fraction}}}$"
        elif sign:
            yield "typeset_negative", f"\u2011{digits}"
    # Not a hundred times: 50 may be 0.5 in per cent.
    if is_wrong(tenfold := value * 10):
        exact = plain_number(key) is not None
        decimal = Decimal(tenfold.numerator) / tenfold.denominator
        yield "tenfold", format(decimal, "f") if exact else str(tenfold)
    if is_wrong(value * 10**6):
        yield "millions", f"{key.strip()} {_MILLIONS[(turn + 1) % len(_MILLIONS)]}"


def _of_text(key: str, truth: Truth) -> Iterator[tuple[Control, str]]:
    accepted = _keys(truth)
    if option := _OPTION.fullmatch(key):
        following = key.replace(option[1], chr(ord(option[1]) + 1))
        if meaning(following) not in truth.accepted:
            yield "next_option", following
            yield "two_options", f"{key} and {following}"
    elif key and _BRACKETED.fullmatch(key):
        # Not by `meaning`: a fault in that is among what this control is to find.
        other = key[:-1] + _OTHER_BRACKET[key[-1]]
        if other.replace(" ", "") not in (text.replace(" ", "") for text in accepted):
            yield "other_bracket", other
