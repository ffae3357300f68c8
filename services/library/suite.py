"""`calibrant.Suite`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from os import PathLike
from typing import Any, Literal

StrPath = str | PathLike[str]
Section = Mapping[str, Any]
"""A mapping as suite.yaml has it."""
Target = Callable[[dict[str, Any]], Any] | Section
Check = Callable[[dict[str, Any], dict[str, Any]], Any] | Section


@dataclass(frozen=True, kw_only=True, repr=False)
class Suite:
    """A suite written in Python, with the keys of suite.yaml. It is validated when evaluated.

    `cases` is a list of cases, a file's path, or `{"path": …, "fields": …}`. A target, a check,
    the `environment` or the `model` of the `user` may be a function, alone or as
    `{"function": f, …}` with the settings of the `python` kind.
    Paths start from the working directory.
    """

    name: str
    cases: Iterable[Section] | StrPath | Section
    targets: Mapping[str, Target] | None = None
    checks: Sequence[Check] | None = None
    gate: Section | None = None
    judge: Section | None = None
    embeddings: Section | None = None
    system: str | Section | None = None
    prompt: str | Section | None = None
    variants: Mapping[str, Section] | None = None
    tools: Sequence[Section] | None = None
    environment: Callable[[dict[str, Any]], Any] | Section | None = None
    user: Section | None = None
    max_turns: int | None = None
    max_steps: int | None = None
    repeats: int | None = None
    prices: StrPath | Sequence[StrPath] | None = None
    budget_usd: Decimal | float | str | None = None
    cache: bool | None = None
    description: str | None = None
    provenance: str | None = None
    format_version: Literal[1] = 1

    def __post_init__(self) -> None:
        if isinstance(self.cases, Iterator):  # It would be empty the second time.
            object.__setattr__(self, "cases", tuple(self.cases))

    def __repr__(self) -> str:
        return f"<calibrant.Suite {self.name}>"
