"""From a record of a case file, in whichever format, to a `Case`."""

import functools
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from calibrant.shared.cases import Case
from calibrant.shared.checks import AnyCheck
from calibrant.shared.errors import Problem
from calibrant.shared.files.coercion import YES_NO, Misfit, as_text, fit
from calibrant.shared.files.json_reader import data_or_text
from calibrant.shared.files.problems import Problems
from calibrant.shared.files.records import Record, is_table, is_yaml, scan_records

_FIELDS = frozenset(Case.__struct_fields__)
# Tables had input fields named `metadata` before cases had any, and those keep their meaning.
_COLUMNS = _FIELDS - {"metadata"}
_TAG_SEPARATOR = re.compile(r"[,;|\n]")
_PYTHON_LIST = re.compile(r"\[\s*('[^']*'[\s,]*)+\]")


def read_cases(
    path: Path, problems: Problems, columns: Collection[str] = ()
) -> Iterator[tuple[int, Case]]:
    """Stream the cases with their lines. A record that is no case is added to `problems`.

    A table's header may write `columns`, the names that the suite uses, in other capitals.
    """
    table, spelled = is_table(path), is_yaml(path)
    for line, record in scan_records(path, {*columns, *_COLUMNS} if table else _FIELDS, problems):
        if table:
            if "id" not in record:
                remedy = "The first row must name the columns, and one of them `id`."
                problems.add(Problem("there is no `id` column", str(path), remedy=remedy))
                return
            record = _from_cells(record)
        misfits: list[Misfit] = []
        if case := _case(record, misfits, spelled):
            yield line, case
        else:
            problems.extend(misfit.at(path, line) for misfit in misfits)


def listed_cases(
    records: Iterable[Record], path: Path, problems: Problems
) -> Iterator[tuple[int, Case]]:
    """As `read_cases`, for records that are in no file. Each one's number serves as its line."""
    for number, record in enumerate(records, 1):
        misfits: list[Misfit] = []
        if case := _case(record, misfits, spelled=False):
            yield number, case
        problems.extend(misfit.at(path, number) for misfit in misfits)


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
    misfits[:] = map(_point_to_input, misfits)
    return None if misfits else msgspec.convert(record, Case)


def _tidy(record: Record) -> None:
    """Settle the common liberties here, where it is cheap; `fit` takes care of the rest."""
    if isinstance(name := record.get("id"), str) or type(name) is int:
        record["id"] = str(name).strip()
    if isinstance(tags := record.get("tags"), str):
        record["tags"] = _tags(tags)


def _tags(text: str) -> Any:
    if text.startswith("["):
        return re.findall("'([^']*)'", text) if _PYTHON_LIST.fullmatch(text) else data_or_text(text)
    return [tag.strip() for tag in _TAG_SEPARATOR.split(text) if tag.strip()]


def _point_to_input(misfit: Misfit) -> Misfit:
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
