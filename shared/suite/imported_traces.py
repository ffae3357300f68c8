"""Turns a collector's files into cases and a recording of their answers."""

import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import msgspec

from calibrant.shared.errors import BadInput, Problem, writing
from calibrant.shared.files.problems import Problems
from calibrant.shared.suite.recorded_line import RecordedLine
from calibrant.shared.traces.episode import episode_of
from calibrant.shared.traces.exported import exports_in
from calibrant.shared.traces.spans import Span, decode_span
from calibrant.shared.traces.traced import Traced, Unread

CASES, ANSWERS, UNREAD = NAMES = "cases.jsonl", "answers.jsonl", "unread.jsonl"
_IN_ORDER = "SELECT trace, span FROM spans ORDER BY min(start) OVER (PARTITION BY trace), trace"


@dataclass
class Imported:
    episodes: int = 0
    failed: int = 0
    """Those of the episodes whose agent failed."""
    unread: Counter[str] = field(default_factory=Counter)
    examples: dict[str, Unread] = field(default_factory=dict)
    invalid_spans: int = 0
    other_signals: int = 0

    def explanations(self) -> Iterator[str]:
        for reason, count in self.unread.most_common():
            example = self.examples[reason]
            yield f"{reason}: {count:,}, such as {example.trace}. {example.detail}"
        if self.invalid_spans:
            yield f"Spans left out for want of ids in hex: {self.invalid_spans:,}."
        if self.other_signals:
            yield f"Exports of metrics or logs, which are not read: {self.other_signals:,}."


def import_traces(files: Sequence[Path], out: Path) -> Imported:
    """The oldest trace comes first. Nothing is written if a file is bad or no trace is read."""
    imported = Imported()
    with writing(out):
        _refuse_overwriting(out)
    # A trace may be spread over any of the files, and they may not fit in memory.
    with closing(sqlite3.connect("")) as scratch:
        scratch.execute("CREATE TABLE spans (trace TEXT, start REAL, span BLOB)")
        rows = ((s.trace, float(s.start), msgspec.json.encode(s)) for s in _spans(files, imported))
        scratch.executemany("INSERT INTO spans VALUES (?, ?, ?)", rows)
        traces = groupby(scratch.execute(_IN_ORDER), itemgetter(0))
        _write(
            (episode_of([decode_span(s) for _, s in spans]) for _, spans in traces), out, imported
        )
    return imported


def _refuse_overwriting(out: Path) -> None:
    if taken := [out / name for name in NAMES if (out / name).exists()]:
        remedy = "Choose another folder."
        raise BadInput(Problem("already exists", str(path), remedy=remedy) for path in taken)


def _spans(files: Sequence[Path], imported: Imported) -> Iterator[Span]:
    problems = Problems()
    for export in (each for path in files for each in exports_in(path, problems)):
        if export is None:
            imported.other_signals += 1
        else:
            imported.invalid_spans += export.invalid
            yield from export.spans
    problems.raise_any()


def _write(read: Iterator[Traced | Unread], out: Path, imported: Imported) -> None:
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out, prefix=".") as folder:
            drafts = [Path(folder, name) for name in NAMES]
            with (
                drafts[0].open("wb") as cases,
                drafts[1].open("wb") as answers,
                drafts[2].open("wb") as unread,
            ):
                for each in read:
                    if isinstance(each, Unread):
                        imported.unread[each.reason] += 1
                        imported.examples.setdefault(each.reason, each)
                        unread.write(_line(msgspec.structs.asdict(each)))
                    else:
                        imported.episodes += 1
                        imported.failed += each.answer.status == "error"
                        cases.write(_line(each.case))
                        answers.write(_line(_recorded(each)))
            if not imported.episodes:
                what = "No trace could be read" if imported.unread else "The files hold no spans"
                lines = f"{what}, so nothing was written.", *imported.explanations()
                raise BadInput(map(Problem, lines))
            _refuse_overwriting(out)
            for draft in drafts if imported.unread else drafts[:2]:
                draft.rename(out / draft.name)


def _recorded(traced: Traced) -> RecordedLine:
    """The calls are left to `messages`, where arguments of any depth are only text."""
    answer = msgspec.structs.asdict(traced.answer)
    answer.update(case=traced.case.id, tool_calls=())
    return RecordedLine(**{k: answer[k] for k in RecordedLine.__struct_fields__ if k in answer})


def _line(record: object) -> bytes:
    return msgspec.json.encode(record) + b"\n"
