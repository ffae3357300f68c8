"""Reads the one lettered option that a statement chooses."""

import re
import string
import unicodedata
from collections.abc import Iterator

from calibrant.shared.checks.explanations import DISOWNING, DOUBT, describes, disowns, explains
from calibrant.shared.checks.lazy import lazy_re
from calibrant.shared.checks.normalize import comparable, normalized, unwrapped
from calibrant.shared.checks.sources import input_texts
from calibrant.shared.checks.stated_number import expected_number
from calibrant.shared.checks.statements import NoSingleAnswer, split_explanation

_CHOICE = lazy_re(
    r"""
    [\s"'“‘$]*
    (?i:(?:the\ )?(?:correct\ |best\ )?(?:option|choice|answer|letter)(?:\ is)?:?\ )?
    (?: \((?P<round>[A-Za-z])\) | \[(?P<square>[A-Za-z])\] | (?P<bare>[A-Za-z])(?![^\W_]) )
    ["'”’$]*
    """,
    re.VERBOSE,
)
# What may come between a bare letter and its option's text or an explanation.
_DIVIDER = lazy_re(
    r"\Z|[).:。]+(?:\s|\Z)|\)(?=\w)|\s[-–]\s(?=\w\w)|\s?—|\s\((?=[^)]*\w)"
    r"|,?\s(?:because|since|which)\b|,\s(?:as|not|so|with|[a-z]+ing)\b|\sis\s(?:correct|right)\b"
)
_TAKEN_BACK = lazy_re(
    r"\A\W*(?:or|and|ou|maybe|perhaps|actually)\b|\A\W*(?:is )?(?:wrong|incorrect)\W*\Z"
    r"|\A ?is(?: not|n['’]t| wrong| incorrect| false)\b|\((?:or|maybe|perhaps) |\A ?[-+*/^=?]\S"
    r"|\A\W*(?:which|this|that|it) is (?:wrong|incorrect|not (?:right|correct))\b",
    re.IGNORECASE,
)
_LETTER = lazy_re(
    r"(?<![\w'’°-])[A-Z](?![\w+#]|['’-]\w)|(?<![\w)])\(?[a-z]\)"
    r"|(?:\b(?:or|and|is|be|option|choice|maybe) |[,/] ?|\A\W*)[a-z](?=\W*\Z|[.,] )"
)
_VERBS = "is|was|or|and|also|too|seems|looks|works|fits|could|might|may|would|should|instead"
_RULED_OUT = r"\bnot\ \(?{letter}\b|\b{letter}\)?\ is\ (?:wrong|incorrect|false)\b"
_WRONG_LETTER = lazy_re(r"(?:(?:because|since) )?\(?[A-Z]\)? is (?:wrong|incorrect|false)")
# Where a letter is part of a name or a sentence, or is an option that is ruled out.
_NO_CHOICE = lazy_re(
    rf"""
      \b[A-Z]\.\ (?!(?:{_VERBS})\b)[a-z]{{3,}}                                 # E. coli
    | (?:\A\W*|[.:]\ )A\ (?!(?:{_VERBS})\b)\w\w+ | \bI\ (?!(?:is|or|and)\b)[a-z]+
    | \b(?i:vitamin|hepatitis|influenza|type|group|class|factor|protein|point|war)\ [A-Z]\b
    | \b[A-Z]\ (?:cells?|major|minor)\b | \d\ ?[ACFJ]\b | \bI(?:,|\ and)\ I[IV]
    | {_RULED_OUT.format(letter="[A-Z]")}
    """,
    re.VERBOSE,
)
_CORRECTED = lazy_re(
    r"(?:\A\W*|[.!] )(?:no|sorry|wait|hmm|oops), (?:it|I)\b|\bI meant?\b", re.IGNORECASE
)
_AFTER_LETTER = lazy_re(r"\A[).:]*\s*(?:[-–—]\s|is (?:correct|right)\b)?")
_AS_A_LABEL = lazy_re(r"\W*(?:\w+ )?\(?[A-Za-z][).:] +\w")
_PHRASE = lazy_re(r"[^:]{1,200}")
_OPTION_LINE = lazy_re(r"^[ \t]*\(?([A-Z])[).:][ \t]+(.+)", re.MULTILINE)
# A figure, a symbol or a capital begins each word of a name, but for "E. coli" and "I and II".
_NAME_WORD = (
    r"(?>(?![AI] )[A-Z]\.? [a-z]+|[A-Z]\.(?= )|(?![a-z]{2})[^\s,;()\[\]—]*[^\s,;()\[\]—.:!?])"
)
_NAME = lazy_re(rf"{_NAME_WORD}(?: (?:(?:and|or|of|the) )*{_NAME_WORD})*[$\"'”’]?")
_USUAL_LETTERS = "ABCDEFGHIJ"


def expected_choice(text: str) -> str | None:
    letter = comparable(text).removesuffix(")").upper()
    return letter if len(letter) == 1 and letter in string.ascii_uppercase else None


def stated_choice(statement: str, question: object) -> str:
    """The letter, in upper case. Its option's text or an explanation may follow it."""
    text = unicodedata.normalize("NFKC", normalized(statement))
    choice = _CHOICE.match(text)
    if choice is None:
        raise NoSingleAnswer("does not begin with an option's letter")
    letter = (choice["round"] or choice["square"] or choice["bare"]).upper()
    rest = text[choice.end() :]
    options = {key: comparable(option) for key, option in _options(question)}
    said = comparable(_AFTER_LETTER.sub("", rest))
    if said == options.get(letter):
        return letter
    if said in options.values() or (said and comparable(text) in options.values()):
        raise NoSingleAnswer("gives the text of another option")
    ruled_out = re.search(_RULED_OUT.format(letter=letter), rest)
    if (choice["bare"] and not _DIVIDER.match(rest)) or _TAKEN_BACK.search(rest) or ruled_out:
        raise NoSingleAnswer("does not commit to one option")
    mentions = _LETTER.findall(_NO_CHOICE.sub(" … ", rest))
    others = {mention.rstrip(")")[-1].upper() for mention in mentions} - {letter}
    usual = _USUAL_LETTERS if letter in _USUAL_LETTERS else string.ascii_uppercase
    others &= {*usual, *options}
    if others:
        raise NoSingleAnswer(f"also names the option {min(others)}")
    is_label = bool(_AS_A_LABEL.match(text))
    fits = _fits(rest, letter, options, list(input_texts(question)), is_label)
    if _CORRECTED.search(rest) or not fits:
        raise NoSingleAnswer("goes on with something other than that option's text or a reason")
    return letter


def _fits(
    rest: str, letter: str, options: dict[str, str], question: list[str], is_label: bool
) -> bool:
    """Whether it is the option's own text, an explanation that offers no other option, or both."""

    def is_understood(part: str) -> bool:
        rules_out = part.startswith("not ") and comparable(part[4:]) in others
        return rules_out or bool(_WRONG_LETTER.fullmatch(part)) or describes(part, question)

    rest, others = _AFTER_LETTER.sub("", rest), {options[key] for key in options.keys() - {letter}}
    own = options.get(letter) or comparable(_unlisted_text(rest, letter, question, is_label))
    text, explanation = split_explanation(rest, len(own))
    if comparable(text) != own:
        explanation = rest
    offered = comparable(explanation)
    rivals = (each for each in others if re.search(r"[^\W\d]{3}", each))
    return explains(explanation, is_understood) and not any(
        re.search(rf"(?<!\w)(?<!not ){re.escape(rival)}(?!\w| is not)", offered) for rival in rivals
    )


def _unlisted_text(rest: str, letter: str, question: list[str], is_label: bool) -> str:
    """What may be the option's text: the input's words, a quantity, a name, or what it labels."""
    text = split_explanation(rest, 2)[0].removesuffix(".")
    bare = unwrapped(text)
    labelled = re.compile(rf"(?<!\w){letter}[).:] *{re.escape(bare)}(?!\w)", re.IGNORECASE)
    if any(labelled.search(each) or comparable(each) == comparable(text) for each in question):
        return text
    is_quantity = re.match(r"\W*\d", bare) and expected_number(bare) is not None
    is_name = _NAME.fullmatch(bare) and not (DOUBT.search(bare) or DISOWNING.search(bare))
    is_labelled = is_label and _PHRASE.fullmatch(bare) and not disowns(bare)
    return text if is_quantity or is_name or is_labelled else ""


def _options(question: object) -> Iterator[tuple[str, str]]:
    """Each letter with its text, as far as the case's input shows them."""
    if isinstance(question, str):
        yield from _OPTION_LINE.findall(question)
    elif isinstance(question, list):
        for part in question:
            yield from _options(part)
    elif isinstance(question, dict):
        for key, value in question.items():
            if key in ("choices", "options") and isinstance(value, list):
                for letter, option in zip(string.ascii_uppercase, map(str, value), strict=False):
                    yield letter, re.sub(rf"\A\(?{letter}[).:] ", "", option)
            elif key in tuple(string.ascii_uppercase):
                yield key, str(value)
            else:
                yield from _options(value)
