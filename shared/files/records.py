"""Files that hold a list of records: JSONL, JSON, YAML, CSV and TSV."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.coercion import Keys, as_text
from calibrant.shared.files.json_reader import read_json, read_jsonl
from calibrant.shared.files.problems import Problems, excerpt
from calibrant.shared.files.table_reader import read_table
from calibrant.shared.files.yaml_reader import read_documents

Record = dict[str, Any]


def read_records(path: Path, fields: Collection[str] = ()) -> Iterator[tuple[int, Record]]:
    """Each record with the line that it starts on. Raises `BadInput` with every bad line.

    A key that is one of `fields` but for its capitals or spaces (`ID`, `Latency ms`) is given
    as that field. Cells of a table are text, and so are YAML's `007`, `1.10` and `no`.
    """
    problems = Problems()
    spelled = is_yaml(path)
    with problems.gathering():
        for line, record in scan_records(path, fields, problems):
            yield line, as_text(record) if spelled else record
    problems.raise_any()


def scan_records(
    path: Path, fields: Collection[str], problems: Problems
) -> Iterator[tuple[int, Record]]:
    """`read_records` for callers that `fit` records to a type and have problems of their own."""
    if (reader := _READERS.get(path.suffix.lower())) is None:
        remedy = f"Save it as one of {', '.join(_READERS)}."
        raise BadInput(Problem("is not of a type that can be read", str(path), remedy=remedy))
    known = {_plain(field): field for field in fields}
    keys: list[str] = []
    names = keys
    for line, record in reader(path, problems):
        if not isinstance(record, dict):
            message = f"a record must be an object with named fields, not {excerpt(record)}"
            problems.add(Problem(message, str(path), line))
            continue
        if (written := list(record)) != keys:  # Most records have the keys of the one before.
            keys = written
            names = [key if key in fields else known.get(_plain(key), key) for key in keys]
        if names == keys:
            yield line, record
        elif len(set(names)) == len(names):
            yield line, dict(zip(names, record.values(), strict=True))
        else:
            message = "two fields have the same name but for capitals or spaces"
            problems.add(Problem(message, str(path), line, remedy="Rename or remove one."))


def is_table(path: Path) -> bool:
    return _READERS.get(path.suffix.lower()) is read_table


def is_yaml(path: Path) -> bool:
    return _READERS.get(path.suffix.lower()) is _read_yaml_list


def _plain(name: str) -> str:
    return "_".join(name.lower().split())


def _read_yaml_list(path: Path, problems: Problems) -> Iterator[tuple[int, Any]]:
    """The items of a list, which may stand under `cases:`, or else a record a document."""
    for document in read_documents(path, problems):
        value = document.value
        keys: Keys = ()
        if isinstance(value, dict) and list(value) == ["cases"]:
            value, keys = value["cases"] or [], ("cases",)
        if isinstance(value, list):
            for index, item in enumerate(value):
                yield document.lines.get((*keys, index), document.lines[()]), item
        else:
            yield document.lines[()], value


_READERS: dict[str, Callable[[Path, Problems], Iterator[tuple[int, Any]]]] = {
    ".jsonl": read_jsonl,
    ".ndjson": read_jsonl,
    ".json": read_json,
    ".yaml": _read_yaml_list,
    ".yml": _read_yaml_list,
    ".csv": read_table,
    ".tsv": read_table,
}
