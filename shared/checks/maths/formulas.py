"""Turns a statement into plain LaTeX, if every part of it is a notation that is understood.

Math-Verify's own extraction is not used: it looks for something to compare and drops the rest.
"""

import re
from collections.abc import Iterable

from calibrant.shared.checks.explanations import DENIAL, HEDGE, commits, explains
from calibrant.shared.checks.lazy import lazy_re
from calibrant.shared.checks.maths.process import Undecided
from calibrant.shared.checks.normalize import unstyled, with_carets
from calibrant.shared.checks.number_words import trails
from calibrant.shared.checks.numbers import plain_number
from calibrant.shared.checks.stated_number import alters, expected_number

LONGEST = 2000

_FUNCTIONS = "sqrt|ln|log|exp|(?:arc)?(?:sin|cos|tan|cot|sec|csc)|sinh|cosh|tanh"
_COMMANDS = lazy_re(
    rf"""\\(?:
        (?:begin|end)\{{[pb]?matrix\}} | mathbb\{{[NZQRC]\}} | [\\{{}}%]
      | (?:{_FUNCTIONS}|frac|d?binom|cdot|times|div|pm|infty|cup|cap|setminus|emptyset|in
          |[lg]eq?|neq?|[lr]floor|[lr]ceil|pi|alpha|beta|gamma|delta|theta|lambda|mu|rho|sigma
          |tau|phi|omega)(?![A-Za-z])
    )""",
    re.VERBOSE,
)
_PLAIN = lazy_re(r"[-+*/^_=<>!|&,.()\[\]{} A-Za-z0-9]*")
# The parser would misread a word, a base as in 101_2, 1 2, 5!!, 0.3..., 1e3 + 1, A^T and 2^3^2.
_NOT_READ = lazy_re(r"[A-Za-z]{4}|\d\}? ?_|\d +\d|!!|\.\.|\.\d+\.|\de\d|\^\{?T|\^\{\w+\}\^")
_SYMBOLS = str.maketrans(
    {"π": r"\pi ", "∞": r"\infty ", "×": r"\times ", "·": r"\cdot ", "÷": r"\div ", "–": "-"}
    | {"≤": r"\le ", "≥": r"\ge ", "≠": r"\ne ", "±": r"\pm ", "∪": r"\cup ", "∩": r"\cap "}
    | {"∈": r"\in ", "∅": r"\emptyset ", "θ": r"\theta ", "√": r"\sqrt ", "$": "", "%": r"\%"}
    | {"½": r"\frac{1}{2}", "¼": r"\frac{1}{4}", "¾": r"\frac{3}{4}"}
)
_GROUP = r"\(((?>(?:[^()]|\([^()]*\))*))\)"
_REWRITES = [
    (lazy_re(pattern), latex)
    for pattern, latex in (
        (rf"(?<![\\A-Za-z])({_FUNCTIONS}|pi)(?![A-Za-z])", r"\\\1"),
        (r"(?<![\\A-Za-z])(?:infinity|inf)\b", r"\\infty"),
        (r"\\varnothing", r"\\emptyset"),
        (r"log_(\d+)", r"log_{\1}"),
        (r"<=", r"\\le "),
        (r">=", r"\\ge "),
        (rf"(\\sqrt|\^) ?{_GROUP}", r"\1{\2}"),
        (r"(\\sqrt|\^) ?(-?\d+(?:\.\d+)?|[a-z])", r"\1{\2}"),
        (r"(?<![\d.^_/])(\d+) ?(\\frac\{\d+\}\{\d+\})(?!\^)", r"(\1+\2)"),
        (r"(?<![\d.^_/])(\d+) (\d+/\d+)(?![\d.^])", r"(\1+\2)"),
        (r"(?<!\d)\.(?=\d)", "0."),
        (r"(?<=\d),(?=0\d\d(?!\d))", ""),
        (r",? (?:and|or) ", ","),
        (r", ?", ", "),
    )
]
_UNSEEN = str.maketrans("", "", " {}")
_SET_APART = lazy_re(r"(?<!\\)(?:\$\$?|\\[()\[\]])")
_THOUSANDS = lazy_re(r"(?<=\d)(?:\{,\}|,\\! ?)(?=\d{3})")
# It ends at the first "is" that is not a passive's, so "x is 3 and y is 5" is not read as 5.
_LEAD_IN = lazy_re(
    r"(?:[A-Za-z]{2,}|[a-z])\b.*? (?:is|are|equals)(?: equal to)?:? (?![a-z]{2,}ed\b)"
)
_EXPLANATION = lazy_re(
    r"\. (?=[A-Z][a-z]* [a-z])|,? (?:because|since|which)\b"
    r"| \((?=[A-Za-z]{2,} [A-Za-z]{2})[^()]*\)\.?\Z"
)
_UNIT = lazy_re(r"(?<=[\d}) ])(?<!\\)([A-Za-z]{2,}(?>(?:[ /][A-Za-z]+)*))(?:\^\{?[23]\}?)?\Z")
_LETTER_AS_UNIT = lazy_re(r"\\(?:text|mathrm|mbox)\{ ?[msgh]\}(?:\^\{?[23]\}?)?(?=[$.}]*\Z)")
_WORDS_IN_TEXT = lazy_re(r"\\(?:text|mbox|mathrm)\{(?=[A-Za-z]{2})")
# In a formula 5m is a product, 1,2 is a list, and neither a bracket nor an equation is an aside.
_FORMULA_LIKE = lazy_re(r"\d[A-Za-z]|[=(\[]|\d,(?!\d{3}\b)\d")


def reads_as_number(statement: str) -> bool:
    """Whether it is one number, perhaps with a unit or in a sentence, and so needs no algebra."""
    if len(statement) > LONGEST or _FORMULA_LIKE.search(unstyled(statement)):
        return False
    return expected_number(statement) is not None


def formula_of(statement: str) -> str | None:
    if len(statement) > LONGEST:
        raise Undecided(f"it is over the limit of {LONGEST:,} characters")
    text = _LETTER_AS_UNIT.sub("", _THOUSANDS.sub("", statement))
    text = unstyled(_WORDS_IN_TEXT.sub(r" \g<0>", text)).replace("$", "").strip()
    text = _without_prose(text)
    if (value := plain_number(text)) is not None:
        return str(value)
    text = with_carets(text, "{{{}}}").translate(_SYMBOLS)
    for pattern, latex in _REWRITES:
        text = pattern.sub(latex, text)
    if not re.search("sin|cos|tan|cot|sec|csc", text):
        text = text.replace("°", "")
    rest = _COMMANDS.sub("&", text)
    understood = _PLAIN.fullmatch(rest) and not (_NOT_READ.search(rest) or DENIAL.search(rest))
    return text.strip() if understood else None


def restates(formula: str, expected: str, question: Iterable[str]) -> bool:
    """Whether it is a formula of the question, which equals its result without being an answer."""
    bare = formula.translate(_UNSEEN)
    if bare == expected.translate(_UNSEEN) or expected_number(formula) is not None:
        return False
    set_apart = (each for text in question for each in _SET_APART.split(text)[1::2])
    asked = (formula_of(each) for each in set_apart if len(each) <= LONGEST)
    return any(each and each.translate(_UNSEEN) == bare for each in asked)


def _without_prose(text: str) -> str:
    """Without a lead-in, an explanation, a full stop and a unit, where these change nothing."""
    if (cut := _EXPLANATION.search(text)) and not _qualifies(text[cut.start() :]):
        text = text[: cut.start()]
    if (lead := _LEAD_IN.match(text)) and commits(lead[0]) and not HEDGE.search(lead[0]):
        text = text[lead.end() :]
    text = text.removesuffix(".").strip()
    if (unit := _UNIT.search(text)) and trails(unit[1]) and commits(unit[1]) and _is_apart(unit):
        text = text[: unit.start()]
    return text.strip()


def _qualifies(explanation: str) -> bool:
    return not explains(explanation) or alters(explanation)


def _is_apart(unit: re.Match[str]) -> bool:
    """2mg and x + mg are algebra, and 2 mg is a weight."""
    before = unit.string[: unit.start()]
    return before.endswith(" ") and not before.rstrip().endswith(tuple("-+*/=,"))
