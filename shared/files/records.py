"""Files that hold a list of records: JSONL, JSON, YAML, CSV, TSV, workbooks and Parquet."""

from collections.abc import Callable, Collection, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.coercion import Keys, as_text
from calibrant.shared.files.compression import is_gzip
from calibrant.shared.files.json_reader import read_json, read_jsonl
from calibrant.shared.files.layout import PLAIN, Layout, plain_name
from calibrant.shared.files.problems import Problems, excerpt, suggest
from calibrant.shared.files.table_reader import read_table
from calibrant.shared.files.yaml_reader import Document, read_documents

Record = dict[str, Any]
Reader = Callable[[Path, Problems, Layout], Iterator[tuple[int, Any]]]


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
    path: Path, fields: Collection[str], problems: Problems, layout: Layout = PLAIN
) -> Iterator[tuple[int, Record]]:
    """`read_records` for callers that `fit` records to a type and have problems of their own."""
    if (reader := _reader(path)) is None:
        remedy = f"Save it as one of {', '.join(_READERS)}. Text may be compressed, as .gz."
        raise BadInput(Problem("is not of a type that can be read", str(path), remedy=remedy))
    for setting, (readers, formats) in _SETTINGS.items():
        if getattr(layout, setting) != getattr(PLAIN, setting) and reader not in readers:
            raise BadInput(Problem(f"`{setting}` is for {formats}", str(path), remedy="Remove it."))
    known = {plain_name(field): field for field in fields}
    keys: list[str] = []
    names = keys
    for line, record in reader(path, problems, layout):
        if not isinstance(record, dict):
            message = f"a record must be an object with named fields, not {excerpt(record)}"
            problems.add(Problem(message, str(path), line))
            continue
        if (written := list(record)) != keys:  # Most records have the keys of the one before.
            keys = written
            names = [key if key in fields else known.get(plain_name(key), key) for key in keys]
        if names == keys:
            yield line, record
        elif len(set(names)) == len(names):
            yield line, dict(zip(names, record.values(), strict=True))
        else:
            message = "two fields have the same name but for capitals or spaces"
            problems.add(Problem(message, str(path), line, remedy="Rename or remove one."))


def is_table(path: Path) -> bool:
    return _reader(path) in _TABLES


def is_workbook(path: Path) -> bool:
    return _reader(path) is _read_workbook


def is_yaml(path: Path) -> bool:
    return _reader(path) is _read_yaml_list


def _reader(path: Path) -> Reader | None:
    if not is_gzip(path):
        return _READERS.get(path.suffix.lower())
    reader = _READERS.get(Path(path.stem).suffix.lower())
    return None if reader in (_read_workbook, _read_parquet) else reader


def _read_workbook(path: Path, problems: Problems, layout: Layout) -> Iterator[tuple[int, Any]]:
    from calibrant.shared.files.workbook_reader import read_workbook

    return read_workbook(path, problems, layout)


def _read_parquet(path: Path, _problems: Problems, _layout: Layout) -> Iterator[tuple[int, Any]]:
    if find_spec("pyarrow") is None:
        remedy = "Run: pip install 'calibrant[parquet]'"
        raise BadInput(Problem("reading Parquet needs pyarrow", str(path), remedy=remedy))
    from calibrant.shared.files.parquet_reader import read_parquet

    return read_parquet(path)


def _list_under(document: Document, path: str) -> tuple[list[Any], Keys]:
    value, rest = document.value, path
    keys: Keys = ()
    while rest:
        here = value if isinstance(value, dict) else {}
        key, _, rest = (rest, "", "") if rest in here else rest.partition(".")
        if key not in here:
            message = f"there is no {excerpt(path)} for `records`"
            raise BadInput(document.problem(keys, message, suggest(key, here)))
        value, keys = here[key], (*keys, key)
    if not isinstance(value, list):
        raise BadInput(document.problem(keys, "is named in `records`, but is not a list"))
    return value, keys


def _read_yaml_list(path: Path, problems: Problems, layout: Layout) -> Iterator[tuple[int, Any]]:
    """The items of a list, which may stand under `cases:`, or else a record a document."""
    for document in read_documents(path, problems):
        value = document.value
        keys: Keys = ()
        if layout.records:
            value, keys = _list_under(document, layout.records)
        elif isinstance(value, dict) and list(value) == ["cases"]:
            value, keys = value["cases"] or [], ("cases",)
        if isinstance(value, list):
            for index, item in enumerate(value):
                yield document.lines.get((*keys, index), document.lines[()]), item
        else:
            yield document.lines[()], value


_READERS: dict[str, Reader] = {
    ".jsonl": read_jsonl,
    ".ndjson": read_jsonl,
    ".json": read_json,
    ".yaml": _read_yaml_list,
    ".yml": _read_yaml_list,
    ".csv": read_table,
    ".tsv": read_table,
    ".xlsx": _read_workbook,
    ".parquet": _read_parquet,
}
_TABLES = (read_table, _read_workbook)
_SETTINGS: dict[str, tuple[tuple[Reader, ...], str]] = {
    "records": ((read_jsonl, read_json, _read_yaml_list), "JSON and YAML"),
    "sheet": ((_read_workbook,), "workbooks"),
    "header": (_TABLES, "tables"),
    "columns": (_TABLES, "tables"),
    "quoted": ((read_table,), "CSV and TSV"),
}
