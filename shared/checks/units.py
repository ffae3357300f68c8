"""Whether an answer has the unit of the expected value. Nothing is converted."""

import re

from calibrant.shared.checks.lazy import lazy_regex
from calibrant.shared.checks.normalize import normalized
from calibrant.shared.checks.number_words import AFTER_A_UNIT, MEASURE, phrases_of, trails
from calibrant.shared.checks.numbers import find_numbers, plain_number
from calibrant.shared.checks.stated_number import expected_number

_REWRITES = [
    (lazy_regex(pattern), plain)
    for pattern, plain in (
        (r"\$([^$]*)\$(?!\d)", r"\1"),
        (r"(?:,? (?:because|since|porque|which)\b|, (?:as|not|with) | \((?:as|the|an?) ).*", ""),
        (r"^.*[=≈]", ""),
        (r"(?<=\p{L})\^2\b", "²"),
        (r"(?<=\p{L})\^3\b", "³"),
        (r"\b(?:square|sq) (\p{L}+)", r"\1²"),
        (r"\bcubic (\p{L}+)", r"\1³"),
        (r"\bper ?cent\b", "%"),
        (r"\bmph\b", "mi/h"),
        (r"\b(?:kph|kmh)\b", "km/h"),
        (r"\bper\b|\b(?:an?|each|every)(?= (?:second|minute|hour|day|week|month|year)\b)", "/"),
        (r"(?:°|\bdegrees?) ?(?=[CF]\b|(?i:celsius|fahrenheit))", " "),
        (r"\\pi\b|π", "1"),
    )
]
_TOKEN = lazy_regex(r"\p{L}+|[\p{Sc}/²³°%]")
_CURRENCY = lazy_regex(r"\p{Sc}(?= ?-?\.?\d)")
_NAMES = MEASURE | {"$": "dollar", "€": "euro", "¢": "cent", "°": "deg", "£": "lb", "gbp": "lb"}
_NAMES |= {"celsius": "C", "fahrenheit": "F", "kelvin": "K"}
_NO_PART = AFTER_A_UNIT | {"is", "old", "long"}


def units_differ(stated: str, expected: str) -> bool:
    """A bare number has any unit. A K that was not asked for may mean thousands."""
    if plain_number(stated) is not None:
        return False
    ours, theirs = _units(stated), _units(expected)
    if all(len("".join(unit)) == 1 for unit in theirs) and expected_number(expected) is None:
        theirs = set()  # The m of 2h + 3m.
    return not ours <= theirs if theirs else ("K",) in ours and "kelvin" not in stated.lower()


def _units(statement: str) -> set[tuple[str, ...]]:
    text = normalized(statement)
    for pattern, plain in _REWRITES:
        text = pattern.sub(plain, text)
    units: set[tuple[str, ...]] = {(_name(sign),) for sign in _CURRENCY.findall(text)}
    numbers = list(find_numbers(text))
    ends = [*(number.span[0] for number in numbers[1:]), len(text)]
    for number, end in zip(numbers, ends, strict=False):
        tail = text[number.span[1] : end].lstrip("}").split(". ")[0]
        if number.percent:
            units.add(("%",))
            continue
        for phrase in phrases_of(tail):
            if trails(re.sub("[²³/]", " ", phrase), singular=abs(number.value) <= 1):
                tokens = _TOKEN.findall(phrase)
                last = next((at for at, token in enumerate(tokens) if token in _NO_PART), None)
                units.add(tuple(map(_name, tokens[:last])))
    return units - {()}


def _name(token: str) -> str:
    """Case tells mW from MW and Mb from MB, but not KM from km."""
    lower = token.lower()
    if len(token) <= 2 and (lower not in _NAMES or lower.endswith("b")):
        return token
    return _NAMES.get(lower) or _NAMES.get(lower.removesuffix("s"), lower.removesuffix("s"))
