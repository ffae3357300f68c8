"""Adds a case to a user's file and keeps every other byte. An edit counts once it reads back."""

import csv
import gzip
import io
import json
import re
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from calibrant.shared.cases import Case
from calibrant.shared.checks.expected import text_of
from calibrant.shared.errors import BadInput
from calibrant.shared.files.compression import is_gzip
from calibrant.shared.files.layout import plain_name
from calibrant.shared.files.problems import Problems
from calibrant.shared.files.records import Record, is_table, is_yaml, scan_records
from calibrant.shared.files.text import reading
from calibrant.shared.files.yaml_writer import as_yaml
from calibrant.shared.suite.approval import as_in_a_table
from calibrant.shared.suite.case_records import case_mapping, read_cases
from calibrant.shared.suite.data_file import DataFile

_JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}]')
_LISTS_TRIED = 8


class CannotAppend(Exception):
    """Its text says why."""


class CaseFile:
    """The file as it would be. Nothing here writes to it."""

    def __init__(self, path: Path, file: DataFile, columns: Collection[str]) -> None:
        self._path, self._file, self._columns = path, file, columns
        self._lines, self.cases = self._read(path)
        with reading(path):
            self.content = path.read_bytes()

    def append(self, case: Case, *, any_id: bool) -> Case:
        """The case as it reads back: a table drops its metadata, and may have no ids."""
        if self._path.suffix.lower() in (".xlsx", ".parquet"):
            raise CannotAppend("a file of this type is not rewritten")
        packed = is_gzip(self._path)
        old = gzip.decompress(self.content) if packed else self.content
        for text in self._edits(old.decode(), self._record(case)):
            new = text.encode()
            if packed:
                is_added = new.startswith(old)
                new = (
                    self.content + gzip.compress(new[len(old) :])
                    if is_added
                    else gzip.compress(new)
                )
            with tempfile.TemporaryDirectory() as folder:
                (trial := Path(folder, self._path.name)).write_bytes(new)
                try:
                    lines, cases = self._read(trial)
                except BadInput:
                    continue
            if cases and cases[:-1] == self.cases and self._is(cases[-1], case, any_id):
                self.content, self._lines, self.cases = new, lines, cases
                return cases[-1]
        shape = "`fields`" if self._file.fields else "columns" if is_table(self._path) else "layout"
        raise CannotAppend(f"with the file's {shape}, the case would not read back as it is")

    def _read(self, path: Path) -> tuple[list[int], list[Case]]:
        problems = Problems()
        found = list(read_cases(path, problems, self._columns, self._file))
        problems.raise_any()
        return [line for line, _ in found], [case for _, case in found]

    def _is(self, read: Case, meant: Case, any_id: bool) -> bool:
        if is_table(self._path):
            meant = replace(meant, metadata=read.metadata, id=read.id if any_id else meant.id)
        if self._file.fields and isinstance(meant.input, str) and isinstance(read.input, str):
            meant, read = (replace(each, input=str(each.input).strip()) for each in (meant, read))
        return as_in_a_table(read) == as_in_a_table(meant)

    def _record(self, case: Case) -> Record:
        """Under the file's own names, as far as `fields` can be read backwards."""
        record: Record = msgspec.json.decode(msgspec.json.encode(case))
        mapped: Record = {}

        def place(source: Any, value: Any) -> None:
            if isinstance(source, dict):
                for key, inner in source.items():
                    place(inner, value.get(key) if isinstance(value, dict) else None)
            elif isinstance(source, str) and "{" not in source and mapped.get(source) is None:
                mapped[source] = value

        for name, source in (self._file.fields or {}).items():
            place(source, record.pop(name, None))
        return mapped | record

    def _edits(self, text: str, record: Record) -> Iterator[str]:
        newline = found[0] if (found := re.search(r"\r\n|\r|\n", text)) else "\n"
        ended = text if text.lstrip("\ufeff")[-1:] in "\r\n" else text + newline
        if is_table(self._path):
            yield from (ended + row + newline for row in self._rows(record))
            return
        line = json.dumps(record, ensure_ascii=False)
        if is_yaml(self._path):
            yield from _in_yaml(ended, record, self._lines[-1:], newline)
            yield from _in_a_list(text, line, newline)
            yield ended + f"---\n{as_yaml(record)}".replace("\n", newline)
        elif self._file.records or re.match(r'\ufeff?\s*(\[|\{\s*"cases"\s*:\s*\[)', text):
            yield from _in_a_list(text, line, newline)
        else:
            yield ended + line + newline

    def _rows(self, record: Record) -> Iterator[str]:
        """With each delimiter, and with a first cell for a column that has no name."""
        names = case_mapping(self._file, []).names if self._file.fields else ()
        first = next(scan_records(self._path, (), Problems(), self._file.layout(names)), None)
        if first is None:
            raise CannotAppend("the table has no row to go by")
        given = record.get("input")
        for name, value in given.items() if isinstance(given, dict) else ():
            record |= {name: value, f"input.{name}": value}
        record.pop("metadata", None)
        values = {plain_name(name): value for name, value in record.items()}
        cells = [_cell(values.get(plain_name(column))) for column in first[1]]
        if any(re.match(r"\s*(?:[=@]|[+-](?![\d.,]+$))", cell) for cell in cells):
            raise CannotAppend("a spreadsheet would take one of its cells for a formula")
        for row in (cells, ["", *cells]):
            for delimiter in ",\t;|":
                if self._file.quoted:
                    csv.writer(out := io.StringIO(), delimiter=delimiter).writerow(row)
                    yield out.getvalue().removesuffix("\r\n")
                else:
                    yield delimiter.join(row)


def _cell(value: Any) -> str:
    return "" if value is None else text_of(value)


def _in_yaml(text: str, record: Record, last: list[int], newline: str) -> Iterator[str]:
    """As an item after the one that starts on the `last` line."""
    lines = io.StringIO(text, newline="").readlines()
    item = [line.removeprefix("  ") for line in as_yaml([record]).split("\n")[:-1]]
    if not last:
        yield text + "".join(line + newline for line in item)
    elif dash := re.match(r"\ufeff?( *)-\s", lines[last[0] - 1]):
        inside = re.compile(rf"\s*(#|$)|{dash[1]} ")
        end = next(
            (n for n in range(last[0], len(lines)) if not inside.match(lines[n])), len(lines)
        )
        yield "".join([*lines[:end], *(dash[1] + line + newline for line in item), *lines[end:]])


def _in_a_list(text: str, item: str, newline: str) -> Iterator[str]:
    """At the end of each of the outermost bracketed lists in turn."""
    ends, depth = [], 0
    for token in _JSON_TOKEN.finditer(text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if token[0] == "]":
            ends.append((depth, token.start()))
    for depth, end in sorted(ends, key=lambda each: (each[0], -each[1]))[:_LISTS_TRIED]:
        before = text[:end].rstrip()
        comma = "" if before.endswith(("[", ",")) else ","
        yield f"{before}{comma}{newline}{'  ' * (depth + 1)}{item}{text[len(before) :]}"
