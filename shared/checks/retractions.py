"""For checks of a whole message: whether a later one takes back the answer in an earlier one."""

from calibrant.shared.checks.json_values import read_json
from calibrant.shared.checks.lazy import lazy_re
from calibrant.shared.checks.numbers import find_numbers, plain_number
from calibrant.shared.checks.scope import Miss, Weight

_MOST_WORDS = 3
_COURTESY = lazy_re(
    r"(?i)(?:\W*+(?:you(?:['’]re| are) (?:very )?welcome|(?:good)?bye|thank(?:s| you)(?: again)?"
    r"|no (?:problem|worries)|my pleasure|any ?time|(?:glad|happy) to help|take care|cheers"
    r"|(?:all )?done|all set|ok(?:ay)?|got it|see you(?: \w+)?|enjoy(?: \w+){0,2}|have fun"
    r"|good luck|safe travels"
    r"|de nada|gracias|obrigad[oa]|adi[oó]s|tchau|hasta luego|at[eé] logo)\b){1,3}\W*+"
)
_CORRECTION = lazy_re(
    r"(?i)\b(?:I (?:was wrong|was mistaken|meant(?! to)|misspoke|made a mistake|take \w+ back)"
    r"|(?:that|answer) (?:was|is) (?:wrong|incorrect|a mistake|not right|not correct)"
    r"|my mistake|scratch that|(?<![\w] )make that|me equivoqu[eé]|me enganei"
    r"|(?:actually|wait),? (?:it|that|the answer)(?:['’]s| is| should be)"
    r"|(?:sorry|no), (?:it|the answer)(?:['’]s| is) \w+\W*+\Z)(?!\w)"
    r"|\b(?:correction|correcci[oó]n|corre[cç][aã]o):"
)
_NO_AMOUNT = lazy_re(
    r"(?i)\b24/7\b|\b\d{4}-\d\d-\d\d\b|\b(?:order|ticket|case|booking|reference) #?\d+|#\d+"
)
_TIME = lazy_re(
    r"(?i)\b\d\d?:\d\d\b|\b(?:\d{1,3} ?(?:[-–]|to) ?)?\d{1,3}[ -](?:business |working )?"
    r"(?:minute|hour|day|week|month)s?\b"
)
_MONEY_OR_SHARE = lazy_re(r"[$€£¥₹%]|\b(?:USD|EUR|GBP|dollars|euros)\b")
_NEGATION = lazy_re(r"(?i)\b(?:not?|never|minus|less|more|over|under|twice|half|n[aã]o)\b|n['’]t\b")


def weigh_by_form(miss: Miss) -> Weight:
    """`Lyon` takes back `Paris`, and `41` takes back `42`. `Anything else?` does neither."""
    if miss.right is None or _COURTESY.fullmatch(miss.text):
        return "silence"
    form = _form(miss.right.strip())
    rivals = form is not None and form == _form(miss.text.strip())
    if form == "number":
        rivals = rivals or has_another_number(miss.text, miss.right)
    return "wrong_answer" if rivals or retracts(miss) else "silence"


def retracts(miss: Miss) -> bool:
    """Whether it says in so many words that what came before was wrong."""
    return miss.right is not None and bool(_CORRECTION.search(miss.text))


def has_another_number(text: str, right: str) -> bool:
    """A ticket's number is no rival to an answer, nor are 5 days to $42, nor is $42 said again."""
    text = _NO_AMOUNT.sub(" ", text)
    if _MONEY_OR_SHARE.search(right):
        text = _TIME.sub(" ", text)
    said, was = ({(n.value, n.percent) for n in find_numbers(each)} for each in (text, right))
    signs = _MONEY_OR_SHARE.findall(text)  # Without one, the unit may have changed unseen.
    repeats = said <= was and signs and signs == _MONEY_OR_SHARE.findall(right)
    return bool(said) and not (repeats and not _NEGATION.search(text))


def _form(text: str) -> str | None:
    if plain_number(text.rstrip(".!?")) is not None:
        return "number"
    try:
        read_json(text)
    except ValueError:
        form = "question" if text.endswith("?") else "few words"
        return form if len(text.split(None, _MOST_WORDS)) <= _MOST_WORDS else None
    return "json"
