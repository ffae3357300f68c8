"""From a record of a case file, in whichever format, to a `Case`."""

import functools
import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from calibrant.shared.cases import Case
from calibrant.shared.checks import AnyCheck
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.coercion import YES_NO, Misfit, as_text, fit
from calibrant.shared.files.json_reader import data_or_text
from calibrant.shared.files.problems import Problems
from calibrant.shared.files.records import Record, is_table, is_yaml, scan_records
from calibrant.shared.files.yaml_writer import as_yaml
from calibrant.shared.suite.content_ids import ContentIds
from calibrant.shared.suite.data_file import DataFile
from calibrant.shared.suite.field_mapping import (
    FieldMapping,
    listing,
    mapped_records,
    noting_formula_errors,
    without_blanks,
)

_FIELDS = frozenset(Case.__struct_fields__)
# Tables had input fields of these names before cases had them, and those keep their meaning.
_COLUMNS = _FIELDS - {"metadata", "turns", "criteria"}
_UNNAMED = ""
"""The id of a case until its content is known."""
_TAG_SEPARATOR = re.compile(r"[,;|\n]")
_PYTHON_LIST = re.compile(r"\[\s*('[^']*'[\s,]*)+\]")


def case_mapping(file: DataFile, misfits: list[Misfit]) -> FieldMapping:
    return FieldMapping(file.fields or {}, Case.__struct_fields__, _COLUMNS, misfits)


def read_cases(
    path: Path, problems: Problems, columns: Collection[str] = (), file: DataFile | None = None
) -> Iterator[tuple[int, Case]]:
    """Stream the cases with their lines. A record that is no case is added to `problems`.

    A table's header may write `columns`, the names that the suite uses, in other capitals.
    """
    file = file or DataFile(path=path.name)
    if file.fields is None:
        records = _as_written(path, problems, columns, file)
    else:
        records = _mapped(path, problems, columns, file)
    return _cases(records, path, problems, is_yaml(path))


def listed_cases(
    records: Iterable[Record], path: Path, problems: Problems
) -> Iterator[tuple[int, Case]]:
    """As `read_cases`, for records that are in no file. Each one's number serves as its line."""
    return _cases(enumerate(records, 1), path, problems, spelled=False)


def _cases(
    records: Iterable[tuple[int, Record]], path: Path, problems: Problems, spelled: bool
) -> Iterator[tuple[int, Case]]:
    ids = ContentIds()
    for line, record in records:
        if unnamed := "id" not in record:
            record["id"] = _UNNAMED
        misfits: list[Misfit] = []
        if case := _case(record, misfits, spelled):
            yield line, ids.named(case) if unnamed else case
        else:
            problems.extend(misfit.at(path, line) for misfit in misfits)


def _as_written(
    path: Path, problems: Problems, columns: Collection[str], file: DataFile
) -> Iterator[tuple[int, Record]]:
    table = is_table(path)
    found = scan_records(path, {*columns, *_COLUMNS} if table else _FIELDS, problems, file.layout())
    if (first := next(found, None)) is None:
        return found
    if _needs_mapping(first[1], table, columns):
        raise BadInput(_no_input(path, file, *first))
    records = itertools.chain([first], found)
    return _table_records(records, path, problems, file) if table else records


def _needs_mapping(first: Record, table: bool, columns: Collection[str]) -> bool:
    """Beside an `id`, any column is an input field. Without one, each must be asked for."""
    if not table:
        return "input" not in first and "cases" not in first and not _FIELDS.issuperset(first)
    fields = [name for name in first if _meaning(name)[0] == "input"]
    asked = bool(fields) and all(name in columns or _is_named_input(name) for name in fields)
    return "id" not in first and not asked


def _is_named_input(column: str) -> bool:
    return column.lower().partition(".")[0] == "input"


def _table_records(
    rows: Iterable[tuple[int, Record]], path: Path, problems: Problems, file: DataFile
) -> Iterator[tuple[int, Record]]:
    for line, row in noting_formula_errors(rows, path, file, problems):
        # A row with a blank id is more often a remark than a case.
        yield line, {"id": None} | _from_cells(row) if "id" in row else _from_cells(row)


def _mapped(
    path: Path, problems: Problems, columns: Collection[str], file: DataFile
) -> Iterator[tuple[int, Record]]:
    misfits: list[Misfit] = []
    mapping, table, first = case_mapping(file, misfits), is_table(path), True
    if misfits:
        raise BadInput(misfit.at(path, None) for misfit in misfits)
    claims = [name for name in columns if _meaning(name)[0] == "claims"]
    for line, record, rest in mapped_records(path, file, mapping, problems, claims):
        if table:
            own = [n for n in rest if "." in n and _meaning(n)[0] not in (file.fields or ())]
            named = [n for n in own if _is_named_input(n) or _meaning(n)[0] == "claims"]
            groups = {_meaning(name)[0] for name in named}
            cells = {group: record.pop(group) for group in sorted(groups) if group in record}
            record |= _from_cells(cells | {name: rest.pop(name) for name in named})
        if first and "input" not in record:
            raise BadInput(_no_input(path, file, line, rest | record))
        first = False
        yield line, _settled(record, rest, table)


def _settled(mapped: Record, rest: Record, table: bool) -> Record:
    """A mapped record as a case's own file would have it."""
    own = mapped.pop("metadata", None)
    if own is None and isinstance(rest.get("metadata"), dict):
        own = rest.pop("metadata")
    if own is not None:
        rest |= own if isinstance(own, dict) else {"metadata": own}
    record: Record = {"metadata": rest}
    for name, value in mapped.items():
        if table and name in ("claims", "checks", "turns", "criteria") and isinstance(value, str):
            value = data_or_text(value.strip())
        if name == "input":
            value = None if without_blanks(value) is None else value
        elif name != "checks" and not (name == "expected" and _is_structured(value)):
            value = without_blanks(value)
        if value not in (None, "") or name == "id":
            record[name] = value
    return record


def _is_structured(expected: Any) -> bool:
    """In JSON to compare with, or tool calls, a blank is part of the truth."""
    if isinstance(expected, list):
        return not expected or any(isinstance(item, dict | list) for item in expected)
    return isinstance(expected, dict)


def _no_input(path: Path, file: DataFile, line: int, record: Record) -> Problem:
    from calibrant.shared.suite.mapping_guess import guess_mapping

    guessed = guess_mapping(file, record, is_table(path))
    fields = {"input": "FIELD"} | (guessed.fields or {}) | (file.fields or {})
    block = as_yaml({"cases": msgspec.structs.replace(guessed, fields=fields)})
    lack = "no `id` column, and no `fields`" if "input" in record else "no `input`"
    message = f"there is {lack}. The fields are {listing(record)}"
    remedy = f"Say which is which in the suite, for example:\n\n{block}"
    return Problem(message, str(path), line, remedy=remedy)


def _case(record: Record, misfits: list[Misfit], spelled: bool) -> Case | None:
    _tidy(record)
    if not spelled:
        try:
            case = msgspec.convert(record, Case)
            if case.checks:
                msgspec.convert(case.checks, tuple[AnyCheck, ...])
            return case
        except msgspec.ValidationError:
            pass
    if isinstance(record.get("cases"), list):
        misfits.append(Misfit(("cases",), "has other keys beside it", "Keep `cases` alone."))
        return None
    if "input" in record:
        record["input"] = as_text(record["input"])
    if isinstance(checks := record.get("checks"), list):
        record["checks"] = fit(checks, tuple[AnyCheck, ...], misfits, ("checks",))
        if misfits:
            del record["checks"]
    record = fit(record, Case, misfits)
    misfits[:] = map(_with_its_remedy, misfits)
    return None if misfits else msgspec.convert(record, Case)


def _tidy(record: Record) -> None:
    """Settle the common liberties here, where it is cheap; `fit` takes care of the rest."""
    if isinstance(name := record.get("id"), str) or type(name) is int:
        record["id"] = str(name).strip()
    if isinstance(tags := record.get("tags"), str):
        record["tags"] = _tags(tags)
    # A list that could not be read must not pass for one criterion.
    if isinstance(one := record.get("criteria"), str) and not one.lstrip().startswith("["):
        record["criteria"] = [one]


def _tags(text: str) -> Any:
    if text.startswith("["):
        return re.findall("'([^']*)'", text) if _PYTHON_LIST.fullmatch(text) else data_or_text(text)
    return [tag.strip() for tag in _TAG_SEPARATOR.split(text) if tag.strip()]


def _with_its_remedy(misfit: Misfit) -> Misfit:
    if misfit.keys[:1] == ("turns",):
        remedy = 'Give only what the user says, as a JSON list: ["Yes, please.", "Thanks."]'
        return misfit._replace(remedy=remedy)
    if misfit.keys[:1] == ("criteria",):
        return misfit._replace(remedy='Give texts, as a JSON list: ["Apologises.", "Is brief."]')
    if misfit.message == "unknown key" and len(misfit.keys) == 1:
        return misfit._replace(remedy=f"{misfit.remedy} Fields for the prompt go under `input`.")
    return misfit


def _from_cells(row: Record) -> Record:
    """A blank cell sets nothing, except that it is an input field's empty text."""
    record: Record = {}
    fields: dict[str, str] = {}
    claims: dict[str, Any] = {}
    for column, text in row.items():
        group, name = _meaning(column)
        if group == "input":
            fields[name] = text
        elif not (text := text.strip()):
            continue
        elif group == "claims":
            claims[name] = YES_NO.get(text.lower(), text)
        else:
            record[name] = data_or_text(text) if name in ("claims", "checks") else text
    if claims and isinstance(record.setdefault("claims", {}), dict):
        record["claims"] |= claims
    if any(map(str.strip, fields.values())):
        record["input"] = fields["input"] if list(fields) == ["input"] else fields
    return record


@functools.lru_cache(maxsize=1024)
def _meaning(column: str) -> tuple[str, str]:
    """Whether a column is a field of the case, of its input or of its claims, and which."""
    prefix, _, name = column.partition(".")
    if name and prefix.lower() in ("input", "claims"):
        return prefix.lower(), name
    return "case" if column in _COLUMNS and column != "input" else "input", column
