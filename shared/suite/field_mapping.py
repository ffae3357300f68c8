"""`fields`: making a case, or a recorded answer, of a record that has other names and shapes."""

import functools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from calibrant.shared.errors import BadInput
from calibrant.shared.files.coercion import Keys, Misfit, as_text
from calibrant.shared.files.json_reader import data_or_text
from calibrant.shared.files.layout import plain_name
from calibrant.shared.files.problems import Problems, excerpt, suggest
from calibrant.shared.files.records import Record, is_table, is_workbook, is_yaml, scan_records
from calibrant.shared.suite.data_file import DataFile

_FORMULA_ERROR = re.compile(
    r"#(N/A|(REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC|ERROR|FIELD)!|NAME\?|NOT_CALCULATED)|Err:5\d\d"
)
_INDEX = re.compile(r"-?\d{1,9}")
_HAS_NO = "the record has no"
_WHOLE_RECORD = "record"
_SETTINGS = ("kind", "name", "scope", "match", "metric", "compare")
"""Of a mapped check. They stand for themselves, unless the record has a field of that name."""
_ABSENT: Any = object()
_plain = functools.lru_cache(maxsize=4096)(plain_name)

Getter = Callable[[Record], Any]


class _Unmappable(Exception):
    def __init__(self, misfit: Misfit) -> None:
        self.misfit = misfit


class FieldMapping:
    """Compiles `fields` once. What is wrong with it is added to `misfits`.

    `own` are the fields that a record may have under their right names, with no mapping.
    """

    def __init__(
        self,
        fields: Mapping[str, Any],
        known: Collection[str],
        own: Collection[str],
        misfits: list[Misfit],
    ) -> None:
        self.names: set[str] = set()
        """What the mapping reads of a record."""
        self._whole: set[str] = set()
        self._misfits = misfits
        self._own = [name for name in own if name not in fields]
        self._getters = {}
        for name, source in fields.items():
            if name not in known:
                remedy = f"{suggest(name, known)} Ours is on the left, the file's on the right."
                misfits.append(Misfit((name,), "unknown key", remedy))
            elif source is not None:
                self._getters[name] = self._compile(source, (name,))

    def apply(self, record: Record, misfits: list[Misfit]) -> tuple[Record, Record]:
        """The mapped fields, and those of the record that were not taken whole."""
        mapped = {}
        for name, getter in self._getters.items():
            try:
                mapped[name] = getter(record)
            except _Unmappable as error:
                misfits.append(error.misfit)
        taken = {_key(record, name) for name in self._whole}
        for name in self._own:
            if (key := _key(record, name)) is not None:
                mapped[name] = record[key]
                taken.add(key)
        return mapped, {key: value for key, value in record.items() if key not in taken}

    def read_from(self, row: Record) -> Record:
        """The cells of a table's row that `apply` reads."""
        keys = (_key(row, name) for name in (*self.names, *self._own))
        return {key: row[key] for key in keys if key is not None}

    def _compile(self, source: Any, keys: Keys) -> Getter:
        if isinstance(source, dict):
            parts = {key: self._compile(part, (*keys, key)) for key, part in source.items()}
            return lambda record: {key: getter(record) for key, getter in parts.items()}
        if isinstance(source, list):
            items = [self._compile(item, (*keys, at)) for at, item in enumerate(source)]
            return lambda record: [getter(record) for getter in items]
        written, source = source, str(source)
        if "{{" in source or "{%" in source:
            return self._template(source, keys)
        self._whole.add(source)
        self.names |= {source, source.partition(".")[0]}
        if keys[0] == "checks" and (keys[-1] in _SETTINGS or not isinstance(written, str)):
            return lambda record: written if (v := _follow(record, source)) is _ABSENT else v
        return functools.partial(_field, source, keys)

    def _template(self, source: str, keys: Keys) -> Getter:
        from calibrant.shared.suite.template import FieldTemplate

        try:
            template = FieldTemplate(source)
        except BadInput as error:
            remedy = "Write a name that has spaces as {{ record['Best Answer'] }}."
            self._misfits.extend(Misfit(keys, each.message, remedy) for each in error.problems)
            return lambda _: None
        self.names |= template.fields | template.keys_of(_WHOLE_RECORD)

        def value(record: Record) -> Any:
            found = {name: _key(record, name) for name in template.fields}
            variables = {name: record[key] for name, key in found.items() if key is not None}
            try:
                return template.value({_WHOLE_RECORD: record, **variables})
            except ValueError as error:
                message = f"the template cannot be filled in: {error}"
                raise _Unmappable(Misfit(keys, message, _it_has(record))) from None

        return value


def mapped_records(
    path: Path,
    file: DataFile,
    mapping: FieldMapping,
    problems: Problems,
    known: Collection[str] = (),
) -> Iterator[tuple[int, Record, Record]]:
    """Each record's line, its mapped fields and its others. A bad one is added to `problems`."""
    table, spelled = is_table(path), is_yaml(path)
    for line, record in scan_records(path, known, problems, file.layout(mapping.names)):
        misfits: list[Misfit] = []
        if table:
            # Spaces around one line are slips of the hand. Around several, they may be indents.
            record = {
                k: text if "\n" in text.strip() else text.strip() for k, text in record.items()
            }
            if file.formula_errors == "refuse":
                misfits += _formula_errors(mapping.read_from(record))
        if not misfits:
            mapped, rest = mapping.apply(as_text(record) if spelled else record, misfits)
        if not misfits:
            yield line, mapped, rest
        problems.extend(misfit.at(path, line) for misfit in misfits)
        lacking = any(misfit.message.startswith(_HAS_NO) for misfit in misfits)
        if table and lacking and not any("." in name for name in mapping.names):
            return  # Every row lacks that column.


def _formula_errors(cells: Record) -> Iterator[Misfit]:
    """A spreadsheet saves a failed formula as text, which would be asked or graded as it is."""
    for column, text in cells.items():
        if _FORMULA_ERROR.fullmatch(text.strip()):
            remedy = (
                "Mend the formula and save the file from a spreadsheet. "
                "If the text is meant, set `formula_errors: keep` beside `path`."
            )
            yield Misfit((column,), f"holds the formula error {excerpt(text)}", remedy)


def noting_formula_errors(
    rows: Iterable[tuple[int, Record]],
    path: Path,
    file: DataFile,
    problems: Problems,
    used: Callable[[str], bool] = bool,
) -> Iterator[tuple[int, Record]]:
    """For a table with no mapping. In such a CSV file, `#N/A` has always been text."""
    careful = is_workbook(path) and file.formula_errors == "refuse"
    for line, row in rows:
        if careful:
            cells = {name: text for name, text in row.items() if used(name)}
            problems.extend(misfit.at(path, line) for misfit in _formula_errors(cells))
        yield line, row


def without_blanks(value: Any) -> Any:
    """Text trimmed, and lists and objects less their blank members. None if nothing is left."""
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, list):
        return [item for item in map(without_blanks, value) if item is not None] or None
    if isinstance(value, dict):
        items = ((key, without_blanks(item)) for key, item in value.items())
        return {key: item for key, item in items if item is not None} or None
    return value


def listing(record: Record) -> str:
    return ", ".join(map(excerpt, list(record)[:40])) + (", …" if len(record) > 40 else "")


def _it_has(record: Record) -> str:
    return f"Its fields are {listing(record)}."


def _key(record: Record, name: str) -> str | None:
    if name in record:
        return name
    alike = [key for key in record if _plain(key) == _plain(name)]
    return alike[0] if len(alike) == 1 else None


def _field(name: str, keys: Keys, record: Record) -> Any:
    if (value := _follow(record, name)) is _ABSENT:
        remedy = _it_has(record)
        if name.isidentifier():
            remedy += f' If only some records have it, write "{{{{ {name} | default(none) }}}}".'
        raise _Unmappable(Misfit(keys, f"{_HAS_NO} {excerpt(name)}", remedy))
    return value


def _follow(value: Any, path: str) -> Any:
    """A name that has a dot in it comes before a path."""
    if isinstance(value, str):  # A cell may hold JSON.
        value = data_or_text(value.strip())
    step, _, rest = path.partition(".")
    if isinstance(value, dict):
        if (key := _key(value, path)) is not None:
            return value[key]
        if rest and (key := _key(value, step)) is not None:
            return _follow(value[key], rest)
    elif isinstance(value, list) and _INDEX.fullmatch(step):
        at = int(step)
        if -len(value) <= at < len(value):
            return _follow(value[at], rest) if rest else value[at]
    return _ABSENT
