"""The words that may stand beside a number and leave it as it is. Any other may change it."""

import re

from calibrant.shared.checks.lazy import lazy_re, lazy_regex

UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""The scripts in which a word may touch the next: Thai, Lao, Japanese, Chinese and Korean."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_LEADING = _set("""
    is are was were been am equal equals total totals totaling totalling answer result
    about approx approximately around roughly exactly precisely just only still now also
    so thus hence therefore then it's that's in for at with him her them me us you
    has have had get gets got make makes made need needs needed take takes took cost costs
    pay pays paid earn earns earned spend spends spent save saves saved buy buys bought
    sell sells sold give gives gave leave leaves left eat eats ate use uses used read reads
    receive receives received weigh weighs weighed run runs ran walk walks walked want wants
    travel travels traveled travelled drive drives drove hold holds held contain contains
    remain remains last lasts own owns owe owes find found count counted yield yields
    es son hay tiene é são tem est sont ist sind è sono aproximadamente environ etwa равно
    usd eur gbp jpy inr rs
""")
_SOFTENING = _set("about approximately around roughly exactly just only")
_LEADING_PHRASE = lazy_re(
    r"(?:\b(?:(?:equals?|comes?|amounts?|simplifies|evaluates) to|(?:total|sum|profit|cost) of)"
    r"|\b(?:will|would|must|should|has to|out to) be"
    r"|\b[A-Z]{1,2}\$ ?|(?<![不非])[是为為]|等于|[约約共有は은는])\Z"
)
# Each entry is one unit, so that 5 km is not taken for 5 m.
_MEASURES = """
    mm millimeter millimetre, cm centimeter centimetre, m meter metre, km kilometer kilometre,
    inch inches, ft foot feet, yd yard, mi mile, mg milligram, g gram, kg kilogram kilo,
    lb pound, oz ounce, ml milliliter millilitre, l liter litre, gal gallon, ms millisecond,
    s sec second, min minute, h hr hour, day, week, month, yr year, cent, dollar usd, euro eur,
    kb, mb, gb, tb, rad radian, deg degree
"""
MEASURE = {word: each.split()[0] for each in _MEASURES.split(",") for word in each.split()}
_UNITS = MEASURE.keys() | _set("""
    mph kph kmh rpm bpm psi hz khz mhz ghz kw kwh mw kj kcal cal mol pa kpa atm ohm nm µm μm dm
    ha cc tsp tbsp px pt cp db ppm gbp jpy cny inr brl chf cad aud yen yuan won am pm o'clock
    celsius fahrenheit kelvin people children men women teeth mice geese sheep fish deer cattle
    th st nd rd dice staff aircraft unit item point jahre tage stunden minuten anni giorni ore
    руб рублей долларов км м кг лет дней часов минут
""")
_SYMBOLS = _set("A C F J K N V W Ω")
_COUNTERS = lazy_re(
    "(?:[美日]?元|[个個只人名天日年岁歳本件次回种张块米円度秒개명원]|小时|分钟|公里|千米|厘米|千克|公斤"
    "|ドル|時間|です|입니다|บาท)+"
)
AFTER_A_UNIT = _set("""
    per a an each every in of on for to at left total altogether overall remaining apiece
    daily weekly monthly yearly exactly approximately only por par pro
""")
_CHANGING = lazy_re(
    r"""
      (?:m|b|tr|quadr|quint)il+(?:i?[oóõ]n|i?ard|jo|jard|yo|yar|h[aãoõ]|iar|iõ).* | mil | mill[ei]
    | milhar(?:es)? | millar(?:es)? | milliers? | mila | mio | mrd | mln | mld | mn | bn
    | (?-i:MM) | thous | quarters
    | (?:hundred|thousand|dozen|lakh|lac|crore|docena|douzaine|dúzia|centena|centaine|decena
        |dezena|dizaine|ciento|myriad|hundredth|thousandth)s?
    | gross | grand | tausend | hundert | duizend | tusen | tys | tysi.* | bin | ribu | juta | triệu
    | zero | two | three | four | five | six | seven | eight | nine | tens? | eleven | twelve
    | \w+teen(?:ths?)? | (?:twen|thir|for|fif|six|seven|eigh|nine)t(?:y|ieths?)
    | half | halves | halved | thirds? | (?:four|fif|six|seven|eigh|nin|ten|eleven|twelf)ths
    | (?:terci|terç|cuart|quart|quint|sext|octav|décim|centésim|milésim|medi|mei)[oa]s?
    | tiers | quarts | demis? | \w+ièmes?
    | plus | minus | negative | menos | moins | más | mais | fois | veces | vezes | negativ[oa]s?
    | squared | cubed | factorial | doubled? | tripled? | twice | power | roots? | sqrt | cbrt
    | multiplied | divided | reciprocal | inverse | mod | modulo | repeating | recurring
    | pi | pis | tau | ln | log | exp | sin | cos | tan | infinity
    | than | least | most | less | fewer | over | under | above | below | between | or
    | wrong | incorrect | false | maximum | minimum
    """,
    re.VERBOSE | re.IGNORECASE,
)
_WORD = lazy_regex(r"\p{L}[\p{L}\p{M}]*+(?:['’-]\p{L}++)*+")
_OPENING = lazy_regex(r"(?r)(?:[\s\"'“‘«(\[~≈]|\p{Sc})*\Z")
_PUNCTUATION = lazy_regex(r"(?:[\s\"'“”‘’«»()\[\],;:。、°✅✓✔]|\p{Sc}|\.(?!\.))*+")
_IN_A_UNIT = lazy_regex(r"(?<=[\p{L}\p{Sc}]) ?[/·] ?(?=\p{L})|^[/-](?=\p{L}{2})|(?<=\p{L}{2})!")
_SCALE_OF_MONEY = lazy_regex(r" ?[Km] ?\p{Sc}(?<!\$)| miles de\b")
_THE_ANSWER = lazy_re(
    r"\bis (?:the|my) (?:(?:final|correct|right) )?answer\b|\bis (?:correct|right)\b"
)
_SCALE = lazy_re(r"(?i)(?:ten|dozen|hundred|thousand|(?:m|b|tr)illion|lakh|crore)(?:th)?s")
_REMARK = lazy_re(
    r"[,;:(\[!。—]|\.(?!\w)|\s[-–]\s"
    r"|\b(?:is|are|was|were|would|but|as|which|because|since|(?:al)?though)(?:n['’]t)?\b"
)


def changes_value(word: str) -> bool:
    """Whether it is a scale, a fraction, an operation or a bound."""
    return bool(_CHANGING.fullmatch(word))


def is_scale(word: str) -> bool:
    """Whether a number may be counted in these, as in "thousands"."""
    return bool(_SCALE.fullmatch(word))


def remark_in(text: str) -> str:
    """Of what follows a value, all that comes after the phrase which the value begins."""
    start = _REMARK.search(text)
    return text[start.start() :] if start else ""


def phrases_of(text: str) -> list[str]:
    return _REMARK.split(text)


def leads_in(text: str) -> bool:
    """Whether a number may follow: it ends in nothing, a label, or a word such as "is"."""
    opening = _OPENING.match(text)
    lead = text[: opening.start()] if opening else text
    if not lead:
        return True
    if _LEADING_PHRASE.search(lead[-40:]) or _LEADING_PHRASE.search(text[-40:]):
        return True
    words = _WORD.findall(lead[-80:])
    if lead[-1] in ":,.!":
        return bool(words) and lead[-2:-1].isalpha() and not changes_value(words[-1])
    if not (words and lead.endswith(words[-1])):
        return False
    # In "less than about 6" and "the root of just 6", the word that counts is further back.
    while len(words) > 1 and words[-1].lower() in _SOFTENING:
        words.pop()
    return words[-1].lower().replace("’", "'") in _LEADING


def trails(text: str, *, singular: bool = False) -> bool:
    """Whether it may follow a number: punctuation, or a unit and the rest of its phrase."""
    if _SCALE_OF_MONEY.match(text) or re.match(r"\. [A-Z]", text):  # A sentence is no unit.
        return False
    text = _IN_A_UNIT.sub(" ", _COUNTERS.sub(" ", _THE_ANSWER.sub("", text)))
    if not _PUNCTUATION.fullmatch(_WORD.sub(" ", text)):
        return False
    words = _WORD.findall(text)
    if any(changes_value(part) for word in words for part in word.split("-")):
        return False
    if any(len(word) == 1 and not (_is_unit(word) or word in "aI") for word in words):
        return False
    remark = _WORD.findall(remark_in(text))
    if words == ["a"] or not all(word in AFTER_A_UNIT or _is_unit(word) for word in remark):
        return False
    ends = (at for at, word in enumerate(words) if word.lower() in AFTER_A_UNIT and word != "A")
    named = words[: next(ends, len(words))]
    if not named or (singular and named[0].isascii() and len(named[0]) > 2):
        return True
    return any(map(_is_unit, named[:3])) and not re.search(f"[{UNSPACED}]", named[0])


def _is_unit(word: str) -> bool:
    """A known unit, or a plural: things that are counted cannot all be listed."""
    if len(word) == 1:
        return word in _SYMBOLS or word in _UNITS or word == "L"
    lower = word.lower()
    return lower in _UNITS or (lower.endswith("s") and (len(lower) > 3 or lower[:-1] in _UNITS))
