"""The base of checks that hold an answer against a value, by default the case's `expected`."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from calibrant.shared.cases import Case
from calibrant.shared.checks.scope import TextCheck


class ExpectsValue(TextCheck, frozen=True, kw_only=True):
    value: Any = None

    def wanted(self, case: Case) -> Any:
        return case.expected if self.value is None else self.value

    def wanted_texts(self, case: Case) -> list[str]:
        return texts_of(self.wanted(case))

    def problems(self, case: Case) -> Iterator[str]:
        texts = self.wanted_texts(case)
        if texts and all(text.strip() for text in texts):
            yield from self.value_problems(case)
        else:
            yield (
                "there is nothing to compare the answer with. Give the case an `expected`, "
                "give the check a `value`, or limit the check with `tags`."
            )

    def value_problems(self, case: Case) -> Iterator[str]:
        """What is wrong with a wanted value that is present."""
        return iter(())


def listed(value: Any, of: Any) -> Any:
    """A spreadsheet's cell holds a list as JSON text. Any other value stays as it is."""
    if isinstance(value, str):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(value, type=of)
    return value


def text_of(value: object) -> str:
    """A value as an answer would write it, whichever type YAML or JSON gave it."""
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def texts_of(value: object) -> list[str]:
    """The items of a list, or the one value, as text."""
    values = value if isinstance(value, list | tuple) else [value]
    return [text_of(item) for item in values if item is not None]
