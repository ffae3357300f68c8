"""The operator's file, CALIBRANT_CONFIG: all that a request from the network may choose from."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from calibrant.shared.files.documents import read_yaml
from calibrant.shared.suite.section import Positive, Section
from calibrant.shared.suite.targets import AnyTarget

Scope = Literal["read", "submit", "admin"]


class Token(Section, frozen=True, kw_only=True):
    """A bearer token for HTTP. `name` is the caller that it identifies."""

    name: str
    token_env: str
    scopes: Annotated[tuple[Scope, ...], msgspec.Meta(min_length=1)]


class Access(Section, frozen=True, kw_only=True):
    """What requests may do with one suite. The lane with no name is `default`."""

    lanes: tuple[str, ...] | None = None
    no_brought_answers: tuple[str, ...] = ()
    """The lanes in which only targets that the server calls itself count."""


class Limits(Section, frozen=True, kw_only=True):
    body_bytes: Positive = 16 << 20
    rows: Positive = 1_000_000


class Operator(Section, frozen=True, kw_only=True):
    format_version: Literal[1] = 1
    suites: tuple[str, ...] = ()
    targets: dict[str, AnyTarget] = {}
    tokens: tuple[Token, ...] = ()
    access: dict[str, Access] = {}
    limits: Limits = Limits()

    @property
    def folders(self) -> list[Path]:
        return [Path(folder) for folder in self.suites]


def read_operator(config: str | None) -> Operator:
    """Paths in the file are relative to it."""
    if config is None:
        return Operator()
    operator = read_yaml(Path(config), Operator)
    beside = Path(config).absolute().parent
    return msgspec.structs.replace(operator, suites=tuple(str(beside / s) for s in operator.suites))
