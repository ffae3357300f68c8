"""The operator's file, CALIBRANT_CONFIG: all that a request from the network may choose from."""

import os
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec.structs import replace

from calibrant.shared.files.documents import convert_document, read_document
from calibrant.shared.files.problems import Problems
from calibrant.shared.functions import source_file, split_reference
from calibrant.shared.suite.prices import (
    LIST,
    priced,
    read_prices,
    sources,
    told_from_files,
    with_prices,
)
from calibrant.shared.suite.references import name_problems
from calibrant.shared.suite.section import Positive, Section
from calibrant.shared.suite.spec import PriceSources, Suite
from calibrant.shared.suite.targets import (
    AnyTarget,
    CommandTarget,
    EmbeddingModel,
    PythonTarget,
    RecordedTarget,
    Target,
    WebTarget,
)

T = TypeVar("T", bound=Target)

Scope = Literal["read", "submit", "publish", "label", "admin"]


class Token(Section, frozen=True, kw_only=True):
    """A bearer token for HTTP. `name` is the caller that it identifies."""

    name: Annotated[str, msgspec.Meta(min_length=1, max_length=100)]
    token_env: str
    scopes: Annotated[tuple[Scope, ...], msgspec.Meta(min_length=1)]


class Access(Section, frozen=True, kw_only=True):
    """What requests may do with one suite. The lane with no name is `default`."""

    lanes: tuple[str, ...] | None = None
    no_brought_answers: tuple[str, ...] = ()
    """The lanes in which only what the server measured itself counts."""


class Limits(Section, frozen=True, kw_only=True):
    body_bytes: Positive = 16 << 20
    rows: Positive = 1_000_000
    wait_s: Annotated[float, msgspec.Meta(gt=0, le=600)] = 10
    """How long a request over HTTP waits for a database that does not answer."""


class Operator(Section, frozen=True, kw_only=True):
    """The file that CALIBRANT_CONFIG names."""

    format_version: Literal[1] = 1
    suites: tuple[str, ...] = ()
    targets: dict[str, AnyTarget] = {}
    embeddings: dict[str, EmbeddingModel] = {}
    """The models that an uploaded suite may name."""
    prices: PriceSources = None
    tokens: tuple[Token, ...] = ()
    access: dict[str, Access] = {}
    plugins: tuple[str, ...] = ()
    """The kinds of check from installed packages that an uploaded suite may use."""
    limits: Limits = Limits()

    @property
    def folders(self) -> list[Path]:
        return [Path(folder) for folder in self.suites]

    @property
    def takes_list_prices(self) -> bool:
        """They are looked up for each run, since a suite's variants have a say."""
        return LIST in sources(self.prices)


def read_operator(config: str | None) -> Operator:
    """Paths in the file are relative to it, and come back absolute."""
    if config is None:
        return Operator()
    problems = Problems()
    document = read_document(Path(config), problems)
    operator = convert_document(document, Operator, problems)
    beside = Path(config).absolute().parent

    # Its targets are held to the same rules as a suite's.
    as_suite = Suite(name="operator", cases="", targets=operator.targets)
    problems.extend(document.problem(*misfit) for misfit in name_problems(as_suite))
    problems.raise_any()
    if operator.prices:
        operator = replace(operator, prices=told_from_files(operator.prices, beside))
        prices = read_prices(operator.prices, beside.joinpath)
        as_suite = with_prices(as_suite, prices)
        embeddings = {name: priced(model, prices) for name, model in operator.embeddings.items()}
        operator = replace(operator, embeddings=embeddings)
    return replace(
        operator,
        suites=tuple(str(beside / folder) for folder in operator.suites),
        targets={name: _anchored(target, beside) for name, target in as_suite.targets.items()},
        embeddings={name: _anchored(model, beside) for name, model in operator.embeddings.items()},
    )


def _anchored(target: T, folder: Path) -> T:
    """A target runs in the folder of whichever suite uses it, where its own files are not."""
    # `Path.is_file` raises for an argument that is too long to be a name.
    argv = tuple(str(folder / a) if os.path.isfile(folder / a) else a for a in target.command())  # noqa: PTH113
    if isinstance(target, RecordedTarget):
        return replace(target, path=str(folder / target.path))
    if isinstance(target, CommandTarget):
        return replace(target, argv=argv)
    if isinstance(target, WebTarget):
        return replace(target, api_key_command=argv)
    if isinstance(target, PythonTarget) and (file := source_file(target.function, folder)):
        return replace(target, function=f"{file}:{split_reference(target.function)[1]}")
    return target
