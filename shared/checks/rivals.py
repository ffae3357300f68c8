"""For checks of a whole message: whether a later one is another try at the same answer."""

from calibrant.shared.checks.json_values import read_json
from calibrant.shared.checks.numbers import plain_number
from calibrant.shared.checks.scope import Miss, Weight

_MOST_WORDS = 3


def weigh_by_form(miss: Miss) -> Weight:
    """`Lyon` takes back `Paris`, and `41` takes back `42`. `Anything else?` does neither."""
    form = None if miss.right is None else _form(miss.right.strip())
    return "wrong_answer" if form and form == _form(miss.text.strip()) else "silence"


def _form(text: str) -> str | None:
    if plain_number(text.rstrip(".!?")) is not None:
        return "number"
    try:
        read_json(text)
    except ValueError:
        ending = text[-1] if text.endswith((".", "!", "?")) else ""
        return f"few words{ending}" if len(text.split(None, _MOST_WORDS)) <= _MOST_WORDS else None
    return "json"
