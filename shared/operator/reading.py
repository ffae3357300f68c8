"""Reading the operator's file."""

import os
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from calibrant.shared.files.documents import convert_document, read_document
from calibrant.shared.files.problems import Problems
from calibrant.shared.functions import source_file, split_reference
from calibrant.shared.operator.model import Operator
from calibrant.shared.operator.references import blanks, misfits
from calibrant.shared.suite.prices import (
    disambiguated,
    priced,
    read_prices,
    with_prices,
)
from calibrant.shared.suite.references import name_problems
from calibrant.shared.suite.spec import Suite
from calibrant.shared.suite.targets import (
    CommandTarget,
    PythonTarget,
    RecordedTarget,
    Target,
    WebTarget,
)

T = TypeVar("T", bound=Target)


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
    problems.extend(document.problem(*misfit) for misfit in misfits(operator))
    problems.extend(document.problem(*misfit) for misfit in blanks(operator, document.value))
    problems.raise_any()
    if operator.prices:
        operator = replace(operator, prices=disambiguated(operator.prices, beside))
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
