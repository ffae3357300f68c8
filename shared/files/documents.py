"""Files that hold one typed document."""

from pathlib import Path
from typing import TypeVar, get_args

import msgspec

from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.coercion import Misfit, fit
from calibrant.shared.files.problems import Problems
from calibrant.shared.files.yaml_reader import Document, read_documents

T = TypeVar("T", bound=msgspec.Struct)


def read_yaml(path: Path, kind: type[T]) -> T:
    """A YAML or JSON file as a struct. Raises `BadInput` with every problem in it."""
    problems = Problems()
    return convert_document(read_document(path, problems), kind, problems)


def read_document(path: Path, problems: Problems) -> Document:
    documents = list(read_documents(path, problems))
    if not documents:
        raise BadInput(
            Problem("is empty", str(path), remedy="Write its settings, or check the path.")
        )
    if len(documents) > 1:
        remedy = "Remove the `---` above it."
        raise BadInput(documents[1].problem((), "a second document starts here", remedy))
    return documents[0]


def convert_document(document: Document, kind: type[T], problems: Problems) -> T:
    """The document as a struct. Raises `BadInput` with its problems and those found before."""
    _refuse_newer_format(document, kind)
    misfits: list[Misfit] = []
    value = fit(document.value, kind, misfits)
    problems.extend(document.problem(*misfit) for misfit in misfits)
    problems.raise_any()
    return msgspec.convert(value, kind)


def _refuse_newer_format(document: Document, kind: type[msgspec.Struct]) -> None:
    """A newer file is full of keys that only look like mistakes, so say this alone."""
    written = document.value.get("format_version") if isinstance(document.value, dict) else None
    for field in msgspec.structs.fields(kind):
        known = get_args(field.type) if field.name == "format_version" else ()
        if known and isinstance(written, int) and written > max(known):
            message = f"is {written}, and this Calibrant reads up to {max(known)}"
            raise BadInput(document.problem(("format_version",), message, "Upgrade Calibrant."))
