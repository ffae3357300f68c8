"""Reads and compares the JSON in answers."""

import re
from typing import Any

import msgspec

_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


def read_json(text: str) -> Any:
    """The JSON value that is the whole text, perhaps in a code fence. Raises ValueError."""
    fenced = _FENCED.fullmatch(text.strip())
    try:
        return msgspec.json.decode(fenced[1] if fenced else text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from error


def same_json(wanted: Any, got: Any, *, extra_keys: bool = False) -> bool:
    """Equality as JSON has it: 1 is 1.0, but unlike in Python it is not true."""
    if isinstance(wanted, dict) and isinstance(got, dict):
        keys_fit = wanted.keys() <= got.keys() if extra_keys else wanted.keys() == got.keys()
        return keys_fit and all(same_json(wanted[k], got[k], extra_keys=extra_keys) for k in wanted)
    if isinstance(wanted, list) and isinstance(got, list):
        return len(wanted) == len(got) and all(
            same_json(*pair, extra_keys=extra_keys) for pair in zip(wanted, got, strict=True)
        )
    return isinstance(wanted, bool) == isinstance(got, bool) and bool(wanted == got)
