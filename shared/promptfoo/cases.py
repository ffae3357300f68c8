"""promptfoo's tests, wherever they are written, with `defaultTest` applied to each."""

import itertools
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from calibrant.shared.files.json_reader import read_jsonl
from calibrant.shared.files.problems import Problems
from calibrant.shared.files.table_reader import read_table
from calibrant.shared.promptfoo.assertions import Asserted
from calibrant.shared.promptfoo.findings import Findings, Place, Unsupported, entries, mapping
from calibrant.shared.promptfoo.nunjucks import SPACE, is_template, json_of, render, text_of
from calibrant.shared.promptfoo.sources import (
    DATA,
    data_in,
    dereferenced,
    file_named,
    files_named,
    is_file,
    text_in,
)
from calibrant.shared.promptfoo.table import cell_as_assertion, row_as_test

_KEYS = ("description", "vars", "assert", "options", "metadata")
_OPTIONS = ("prefix", "suffix", "provider", "disableVarExpansion", "disableDefaultAsserts")
_TEXTS = (".txt", ".md", ".html", ".xml", ".csv", *DATA)
_NAME = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_MOST_COMBINATIONS = 10_000


@dataclass
class Test:
    """One question. A test whose variables are lists gives one for each combination."""

    name: str
    place: Place
    variables: dict[str, Any]
    prefix: str
    suffix: str
    metadata: dict[str, Any]
    asserted: Asserted


@dataclass
class _Written:
    fields: dict[str, Any]
    place: Place
    in_table: bool = False

    def part(self, key: str, known: tuple[str, ...] | None = None) -> dict[str, Any]:
        return mapping(self.fields.get(key), self.place / key, known)


class TestReader:
    def __init__(self, config: Path, findings: Findings) -> None:
        self._config, self._folder, self._findings = config, config.parent, findings
        self._count = 0

    def read(self, config: dict[str, Any], place: Place) -> list[Test]:
        tests: list[Test] = []
        with self._findings.leaving_out("every test", place / "defaultTest"):
            given, at = config.get("defaultTest"), place / "defaultTest"
            if is_file(given):
                given, at = data_in(file_named(str(given), self._folder, DATA))
            default = _Written(mapping(given, at, _KEYS), at)
            # With no tests at all, promptfoo asks each prompt once.
            listed = config.get("tests") or ([] if config.get("scenarios") else {})
            for entry, where in entries(listed, place / "tests"):
                with self._findings.leaving_out("the tests in it", where):
                    tests += self._of_entry(entry, where, default)
        return tests

    def _of_entry(self, entry: Any, place: Place, default: _Written) -> Iterator[Test]:
        for given, at, in_table in self._records(entry, place):
            self._count += 1
            found: list[Test] = []
            with self._findings.leaving_out("the test", at):
                fields = row_as_test(given, at) if in_table else mapping(given, at, _KEYS)
                found = list(self._tests(_Written(fields, at, in_table), default))
            yield from found

    def _records(self, entry: Any, place: Place) -> Iterator[tuple[Any, Place, bool]]:
        if not isinstance(entry, str):
            yield entry, place, False
            return
        for path in files_named(entry, self._folder, (".csv", ".jsonl", *DATA)):
            problems, suffix = Problems(), path.suffix.lower()
            if suffix in DATA:
                value, at = data_in(path)
                records = [(*each, False) for each in entries(dereferenced(value, at), at)]
            else:
                rows = (read_table if suffix == ".csv" else read_jsonl)(path, problems)
                records = [(row, Place.on_line(path, n), suffix == ".csv") for n, row in rows]
            problems.raise_any()
            if not records:
                raise Unsupported(f"{path.name} holds no tests")
            yield from records

    def _tests(self, own: _Written, default: _Written) -> Iterator[Test]:
        options = default.part("options", _OPTIONS) | own.part("options", _OPTIONS)
        description = " ".join(text_of(own.fields.get("description")).split())
        name = "".join(filter(str.isprintable, description))[:200].strip() or f"test-{self._count}"
        metadata = json.loads(
            json.dumps(default.part("metadata") | own.part("metadata"), default=str)
        )
        prefix, suffix = (text_of(options.get(end)) for end in ("prefix", "suffix"))
        given = self._given(default) | self._given(own)
        for combination in _combinations(given, not options.get("disableVarExpansion")):
            variables = self._variables(combination)
            asserted = Asserted(variables, self._config, self._findings)
            for written in (own,) if options.get("disableDefaultAsserts") else (default, own):
                self._assert(written, asserted)
            grading = own if "provider" in own.part("options") else default
            for rubric in asserted.rubrics if "provider" in options else ():
                named = options["provider"], grading.place / "options" / "provider"
                rubric.grader = rubric.grader or named
            yield Test(name, own.place, variables, prefix, suffix, metadata, asserted)

    def _assert(self, written: _Written, asserted: Asserted) -> None:
        if not written.in_table:
            for each in entries(written.fields.get("assert"), written.place / "assert"):
                asserted.add(*each)
            return
        for column, cell in written.fields["assert"].items():
            with asserted.losing("the assertion", written.place / column):
                asserted.add(cell_as_assertion(*cell), written.place / column)

    def _given(self, written: _Written) -> dict[str, Any]:
        if isinstance(named := written.fields.get("vars"), str):
            if written.place.document.path.parent != self._folder:
                raise Unsupported("it is not certain which folder `vars` is relative to")
            return mapping(*data_in(file_named(named, self._folder, DATA)))
        return written.part("vars")

    def _variables(self, given: dict[str, Any]) -> dict[str, Any]:
        read = {name: self._variable(value) for name, value in given.items()}
        filled = {k: _resolved(v, read) if isinstance(v, str) else v for k, v in read.items()}
        plain: dict[str, Any] = json.loads(json_of(filled))
        return plain

    def _variable(self, value: Any) -> Any:
        if not isinstance(value, str):
            if '"file://' in json_of(value):
                raise Unsupported("a file is named inside a variable's list or mapping")
            return value
        if value.startswith("package:"):
            raise Unsupported("a variable comes from code, which is never run")
        if not is_file(value):
            return value.removesuffix("\n")
        path = file_named(value, self._folder, _TEXTS)
        if path.suffix.lower() in (".yaml", ".yml"):
            return json_of(data_in(path)[0])
        return text_in(path).strip(SPACE)


def _resolved(text: str, variables: dict[str, Any]) -> str:
    """A variable may name others. A name that no variable has stays as it is written."""
    if not is_template(text):
        return text
    known = [name in variables for name in _NAME.findall(text)]
    if not is_template(_NAME.sub("", text)):
        if not any(known):
            return text
        # promptfoo fills in five at most.
        if all(known) and len(known) <= 5 and not is_template(filled := render(text, variables)):
            return filled
    raise Unsupported("a variable is a template that does more than name a few others")


def _combinations(given: dict[str, Any], expand: bool) -> Iterator[dict[str, Any]]:
    choices = [
        value
        if expand and isinstance(value, list) and value and isinstance(value[0], str)
        else [value]
        for value in given.values()
    ]
    if math.prod(map(len, choices)) > _MOST_COMBINATIONS:
        raise Unsupported(f"its lists of variables make over {_MOST_COMBINATIONS:,} combinations")
    return (dict(zip(given, values, strict=True)) for values in itertools.product(*choices))
