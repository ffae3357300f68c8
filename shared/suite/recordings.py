"""Answers made earlier, which a `recorded` target replays."""

from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from calibrant.shared.agent_reports import EPISODE_FIELDS
from calibrant.shared.cases import Case
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.coercion import Misfit, fit
from calibrant.shared.files.json_reader import data_or_text
from calibrant.shared.files.problems import Problems, excerpt, suggest
from calibrant.shared.files.records import Record, is_table, is_yaml, scan_records
from calibrant.shared.files.sheets import CUT
from calibrant.shared.rows import Recorded, Row
from calibrant.shared.spool import Spool
from calibrant.shared.suite.content_ids import CasesByInput
from calibrant.shared.suite.data_file import DataFile
from calibrant.shared.suite.field_mapping import (
    FieldMapping,
    mapped_records,
    noting_formula_errors,
    without_blanks,
)
from calibrant.shared.suite.ids import IdSet, duplicates
from calibrant.shared.suite.recorded_line import NO_OUTPUT, RecordedLine
from calibrant.shared.suite.recorded_shapes import put_in_own_names

_GROUPS = ("usage", "faults")
_STRUCTURED = (*_GROUPS, *EPISODE_FIELDS, "tool_calls", "user", "masked_parts")


_FIELDS = frozenset(
    {*RecordedLine.__struct_fields__, *Row.__struct_fields__} - {"input", "expected"}
)


def recording_mapping(file: DataFile, misfits: list[Misfit]) -> FieldMapping:
    """`target` is read only if it is mapped, since published files call the right answer that."""
    own = (*(f for f in RecordedLine.__struct_fields__ if f != "finish_reason"), "input")
    return FieldMapping(file.fields or {}, (*own, "target"), own, misfits)


def beside_its_cases(answers: DataFile, cases: DataFile) -> DataFile:
    """Answers that stand in the file of cases need not say again which case each belongs to.

    A field there that holds the ground truth is not the agent's, whatever its name.
    """
    if not answers.fields or Path(answers.path) != Path(cases.path):
        return answers
    theirs = cases.fields or {}
    truth = FieldMapping({"expected": theirs.get("expected")}, ["expected"], (), []).names
    implied: dict[str, Any] = dict.fromkeys(truth.intersection(EPISODE_FIELDS))
    if "case" not in answers.fields:
        implied["input"] = theirs.get("input", "input")
    return replace(answers, fields=implied | answers.fields)


def read_recording(
    path: Path,
    target: str,
    problems: Problems,
    file: DataFile | None = None,
    cases: Iterable[Case] = (),
    in_order: bool = False,
) -> Spool[Recorded]:
    """The answers in a file. Of one that holds several targets' rows, those of `target`.

    A mapped answer that names no case is given to the one of `cases` that has its input.
    `in_order` says that the answers are known to stand in the order of their cases.
    """
    file = file or DataFile(path=path.name)
    lines, seen, suspects = array("Q"), IdSet(), set[tuple[str, int | None]]()
    spelled = is_yaml(path)
    ambiguous: list[tuple[int, Any]] = []

    def answers() -> Iterator[Recorded]:
        records = _records_of(path, file, target, problems)
        for line, record in _with_cases(records, file, cases, ambiguous):
            misfits: list[Misfit] = []
            if (recorded := _recorded(record, misfits, spelled)) is None:
                problems.extend(misfit.at(path, line) for misfit in misfits)
                continue
            if not seen.add(key := (recorded.case, recorded.repeat)):
                suspects.add(key)
            lines.append(line)
            yield recorded

    recording = Spool(Recorded, answers())
    if ambiguous and not in_order:
        line, question = ambiguous[0]
        message = (
            f"answers whose input fits several cases that expect different things: "
            f"{len(ambiguous):,}, such as that to {excerpt(question)}"
        )
        remedy = "They go to those cases in turn, which may be wrong. Map `id` and `case`."
        problems.warn(Problem(message, str(path), line, remedy=remedy))
    keys = ((recorded.case, recorded.repeat) for recorded in recording)
    for (case, _), first, line in duplicates(keys, lines, suspects):
        message = f"case {excerpt(case)} is already answered on line {first}"
        remedy = "Keep one line, or number them with `repeat` from 0."
        problems.add(Problem(message, str(path), line, "case", remedy))
    return recording


def recording_warnings(
    path: Path, recording: Spool[Recorded], cases: Spool[Case], ids: IdSet, repeats: int
) -> Iterator[Problem]:
    """Answers to cases that the suite lacks, and cases that lack an answer."""
    unknown, example, covered = 0, "", 0
    for recorded in recording:
        if recorded.case in ids:
            covered += recorded.repeat is None
        else:
            unknown, example = unknown + 1, example or recorded.case
    if unknown:
        message = f"answers to no case of the suite: {unknown:,}, such as {excerpt(example)}"
        yield Problem(message, str(path), remedy="They are not used.")
    if covered < len(cases):
        yield from _unanswered(path, recording, cases, repeats)


def _unanswered(
    path: Path, recording: Spool[Recorded], cases: Spool[Case], repeats: int
) -> Iterator[Problem]:
    answered = IdSet()
    for recorded in recording:
        answered.add((recorded.case, recorded.repeat))
    missing = (
        case.id
        for case in cases
        if (case.id, None) not in answered
        and not all((case.id, repeat) in answered for repeat in range(repeats))
    )
    if first := next(missing, None):
        message = f"cases that lack an answer: {1 + sum(1 for _ in missing):,}"
        remedy = "Their rows will be errors."
        yield Problem(f"{message}, such as {excerpt(first)}", str(path), remedy=remedy)


def _records(path: Path, file: DataFile, problems: Problems) -> Iterator[tuple[int, Record]]:
    if file.fields is not None:
        return _mapped(path, file, problems)
    records = scan_records(path, _FIELDS, problems, file.layout())
    return _table_records(records, path, file, problems) if is_table(path) else records


def _table_records(
    rows: Iterable[tuple[int, Record]], path: Path, file: DataFile, problems: Problems
) -> Iterator[tuple[int, Record]]:
    def used(column: str) -> bool:
        return column.partition(".")[0] in _FIELDS

    for line, row in noting_formula_errors(rows, path, file, problems, used):
        yield line, _from_cells(row) | ({"target": row["target"]} if "target" in row else {})


def _mapped(path: Path, file: DataFile, problems: Problems) -> Iterator[tuple[int, Record]]:
    misfits: list[Misfit] = []
    mapping, table = recording_mapping(file, misfits), is_table(path)
    if misfits:
        raise BadInput(misfit.at(path, None) for misfit in misfits)
    for line, record, rest in mapped_records(path, file, mapping, problems):
        if table:
            cells = {n: rest[n] for n in rest if "." in n and n.partition(".")[0] in _GROUPS}
            cells = {n: text for n, text in cells.items() if n.partition(".")[0] not in record}
            cells |= {n: record.pop(n) for n in list(record) if isinstance(record[n], str)}
            record |= _from_cells(cells)
        for group in _GROUPS:
            if group in record and (counts := without_blanks(record.pop(group))):
                record[group] = counts
        yield line, record


def _with_cases(
    records: Iterable[tuple[int, Record]],
    file: DataFile,
    cases: Iterable[Case],
    ambiguous: list[tuple[int, Any]],
) -> Iterator[tuple[int, Record]]:
    known, mapped = None, file.fields or {}
    by_input = "input" in mapped and "case" not in mapped
    for line, record in records:
        if mapped and "input" in record and (by_input or "case" not in record):
            known = known or CasesByInput(cases)
            found = known.next_id(record["input"], record.get("repeat"))
            if known.is_ambiguous(record["input"]):
                ambiguous.append((line, record["input"]))
            record["case"] = found or f"line {line}: {record['input']}"[:200]
        yield line, record


def _records_of(
    path: Path, file: DataFile, target: str, problems: Problems
) -> Iterator[tuple[int, Record]]:
    wanted: str | None = None
    for line, record in _records(path, file, problems):
        if "target" in record:
            wanted = wanted or _pick_target(path, file, target)
            if str(record["target"]) != wanted:
                continue
        yield line, record


def _pick_target(path: Path, file: DataFile, target: str) -> str:
    records = _records(path, file, Problems())
    names = sorted({str(record["target"]) for _, record in records if "target" in record})
    if len(names) > 1 and target not in names:
        message = f"holds the rows of several targets, and none is named `{target}`"
        remedy = f"Name the target after the one to replay. {suggest(target, names)}"
        raise BadInput(Problem(message, str(path), field="target", remedy=remedy))
    return target if target in names else names[0]


def _from_cells(row: Record) -> Record:
    """A blank cell is an unknown value, except that a blank output is an empty answer."""
    record: Record = {}
    for name, text in row.items():
        group, _, part = name.partition(".")
        if name == "output":
            record[name] = text
        elif not (text := text.strip()):
            continue
        elif part and group in _GROUPS and isinstance(record.setdefault(group, {}), dict):
            record[group][part] = text
        else:
            record[name] = data_or_text(text) if name in _STRUCTURED else text
    return record


def _recorded(record: Record, misfits: list[Misfit], spelled: bool) -> Recorded | None:
    if "output" not in record and (
        record.get("tool_calls") or record.get("error") or record.get("status") in NO_OUTPUT
    ):
        record["output"] = ""
    for name in (*EPISODE_FIELDS, "tool_calls"):
        if isinstance(text := record.get(name), str) and text.endswith(CUT):
            misfits.append(Misfit((name,), "was cut to fit its cell", "Use the run's rows.jsonl."))
            return None
    if "output" not in record and "messages" not in record:
        remedy = "Give the answer as `output`, or the conversation as `messages`."
        misfits.append(Misfit(("output",), "is missing", remedy))
        record["output"], spelled = "", True  # For whatever else is wrong with it.
    if isinstance(record.get("cost_usd"), dict | list):
        record["cost_usd"], record["unknown_fields"] = None, ["cost_usd"]
    if not isinstance(record.get("faults", {}), dict):
        del record["faults"]  # The writer's own use of the word, passed over like any other key.
    if type(record.get("case")) is int:
        record["case"] = str(record["case"])
    put_in_own_names(record)
    if not spelled:
        try:
            # Not strict, so that a table's cells can be numbers.
            return msgspec.convert(record, RecordedLine, strict=False).recorded()
        except msgspec.ValidationError:
            pass
    record = fit(record, RecordedLine, misfits)
    return None if misfits else msgspec.convert(record, RecordedLine).recorded()
