"""Answers made earlier, which a `recorded` target replays."""

from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from calibrant.shared.agent_reports import EPISODE_FIELDS, calls_in, episode_fields
from calibrant.shared.cases import Case
from calibrant.shared.chat_reader import read_messages
from calibrant.shared.conversation import last_said
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.coercion import Misfit, fit
from calibrant.shared.files.json_reader import data_or_text
from calibrant.shared.files.problems import Problems, excerpt, suggest
from calibrant.shared.files.records import Record, is_table, is_yaml, scan_records
from calibrant.shared.files.sheets import CUT
from calibrant.shared.phrasing import shortened
from calibrant.shared.rows import (
    ANSWERED,
    CUT_SHORT,
    LONGEST_ERROR,
    LONGEST_REASON,
    UNANSWERED,
    UNCOVERED,
    Answer,
    Answerer,
    Count,
    Faults,
    Recorded,
    Row,
    Simulated,
    Status,
    ToolCall,
    Usage,
    few_fields,
    status_of,
)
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
from calibrant.shared.suite.recorded_shapes import put_in_own_names

_YEAR_MS = 365 * 24 * 3600 * 1000
_Milliseconds = Annotated[float, msgspec.Meta(ge=0, le=_YEAR_MS)]
_GROUPS = ("usage", "faults")
_STRUCTURED = (*_GROUPS, *EPISODE_FIELDS, "tool_calls", "user")
_NO_OUTPUT = (*UNANSWERED, *UNCOVERED)


class RecordedLine(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One line of a recording. Other keys are passed over, so a line of rows.jsonl reads too."""

    case: str
    output: str | UnsetType | None = UNSET
    """It may be left out beside `messages`."""
    repeat: Count | None = None
    status: Status | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    error: str | None = None
    model: str | None = None
    usage: Usage | None = None
    cache_write_1h: Count | UnsetType = UNSET
    cost_usd: Decimal | None = None
    unpriced: str | UnsetType = UNSET
    latency_ms: _Milliseconds | None = None
    faults: Faults | UnsetType = UNSET
    cached_from: Answerer | UnsetType = UNSET
    same_as_repeat: Count | UnsetType = UNSET
    unknown_fields: tuple[str, ...] | UnsetType = UNSET
    finish_reason: str | UnsetType | None = UNSET
    first_token_ms: _Milliseconds | UnsetType | None = UNSET
    messages: Any = UNSET
    """Any shape is let in, here and below. One that Calibrant does not read is skipped."""
    contexts: Any = UNSET
    state: Any = UNSET
    given_messages: Count | UnsetType = UNSET
    user: Any = UNSET
    ended_by: Any = UNSET

    def __post_init__(self) -> None:
        if self.output is UNSET:
            try:
                read_messages(self.messages, [])
            except ValueError as why:
                cause = f", and `messages` cannot stand in: {why}" if self.messages else ""
                raise ValueError(f"`output` is missing{cause}") from None
        if self.cost_usd is not None and not (self.cost_usd.is_finite() and self.cost_usd >= 0):
            raise ValueError(f"`cost_usd` must be zero or more, not {self.cost_usd}")
        if (self.cache_write_1h or 0) > (self.usage.cache_write if self.usage else 0):
            raise ValueError("`cache_write_1h` is a part of `usage.cache_write`, so cannot be more")

    def recorded(self) -> Recorded:
        skipped = list(self.unknown_fields or ())
        report = {name: getattr(self, name) for name in EPISODE_FIELDS}
        episode = episode_fields({k: v for k, v in report.items() if v is not UNSET}, skipped)
        own = episode.get("messages", ())[self.given_messages or 0 :]
        output, calls = self.output or "", self.tool_calls or calls_in(own)
        if self.output is UNSET or not (output or self.status):
            output = last_said(own)
        status = self.status or "ok"
        if self.error and status == "ok":
            status = "error"
        if status in ANSWERED:
            status = status_of(output, calls, cut=status == "truncated")
        first = self.first_token_ms
        answer = Answer(
            status=status,
            output=output,
            tool_calls=calls,
            error=self.error,
            model=self.model,
            usage=self.usage,
            cache_write_1h=self.cache_write_1h,
            cost_usd=self.cost_usd,
            unpriced=self.unpriced and shortened(self.unpriced, LONGEST_ERROR),
            latency_ms=None if self.latency_ms is None else round(self.latency_ms),
            replayed=True,
            faults=self.faults,
            cached_from=self.cached_from,
            same_as_repeat=self.same_as_repeat,
            unknown_fields=few_fields(skipped),
            finish_reason=shortened(self.finish_reason or "", LONGEST_REASON) or UNSET,
            first_token_ms=UNSET if first is None or first is UNSET else round(first),
            ended_by=self.ended_by
            if status in _NO_OUTPUT and self.ended_by in CUT_SHORT
            else UNSET,
            **episode,
            **(self._of_a_played_episode() if "messages" in episode else {}),
        )
        return Recorded(self.case.strip(), answer, self.repeat)

    def _of_a_played_episode(self) -> dict[str, Any]:
        """Only a run's own rows say how many messages were given. Others' `user` is not ours."""
        if self.given_messages is UNSET:
            return {}
        fields: dict[str, Any] = {"given_messages": self.given_messages}
        with suppress(msgspec.ValidationError):
            fields["user"] = msgspec.convert(self.user, Simulated)
        return fields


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
        record.get("tool_calls") or record.get("error") or record.get("status") in _NO_OUTPUT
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
