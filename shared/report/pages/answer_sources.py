"""Where a page finds the answers to a few cases: in a stored run, or in a baseline's folder."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import UNSET

from calibrant.shared.cases import Case
from calibrant.shared.errors import BadInput, NotFound
from calibrant.shared.report.pages.recent import Recent
from calibrant.shared.rows import Row, decode_row, lacks_answer
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.baseline_folder import read_heading, started_at
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.store import Store

_PAGE = 500
_positions: Recent[dict[str, int]] = Recent(4)
_offsets: Recent[dict[str, list[int]] | None] = Recent(4)


class Answers(NamedTuple):
    """One case, and every target's rows for it."""

    case: Case | None = None
    position: int | None = None
    rows: tuple[Row, ...] = ()

    def of(self, target: str) -> list[Row]:
        return [row for row in self.rows if row.target == target]


class StoredRun(NamedTuple):
    store: Store
    run: Run
    snapshot: Snapshot

    async def answers(self, case: str, likely_at: int | None = None) -> Answers:
        found = Answers() if likely_at is None else await self.at(likely_at)
        if found.case and found.case.id == case:
            return found
        positions = await _positions.get(self.snapshot.cases, self._read_positions)
        return await self.at(positions[case]) if case in positions else Answers()

    async def at(self, position: int) -> Answers:
        if position >= (plan := self.run.plan).cases:
            return Answers()
        size = len(plan.targets) * plan.repeats
        rows = self.store.rows.stream(self.run, position * size, (position + 1) * size)
        cases = await self.store.content.cases(self.snapshot, [position])
        return Answers(cases[position], position, tuple([row async for row in rows]))

    def stream(self) -> AsyncIterator[Row]:
        return self.store.rows.stream(self.run)

    async def _read_positions(self) -> dict[str, int]:
        ids = [case.id async for case in self.store.content.stream_cases(self.snapshot)]
        return {case: position for position, case in enumerate(ids)}


class Folder(NamedTuple):
    file: Path
    offsets: dict[str, list[int]]
    prompt: str | None
    """Its hash. The folder does not hold the prompt itself."""

    async def answers(self, case: str, likely_at: int | None = None) -> Answers:
        rows = await asyncio.to_thread(self._read, self.offsets.get(case, []))
        if not rows or rows[0].input is UNSET:
            return Answers(rows=rows)
        first = rows[0]
        expected = None if first.expected is UNSET else first.expected
        return Answers(Case(case, first.input, expected, tags=first.tags), rows=rows)

    async def stream(self) -> AsyncIterator[Row]:
        every = [offset for offsets in self.offsets.values() for offset in offsets]
        for start in range(0, len(every), _PAGE):
            for row in await asyncio.to_thread(self._read, every[start : start + _PAGE]):
                yield row

    def _read(self, offsets: list[int]) -> tuple[Row, ...]:
        with self.file.open("rb") as lines:
            return tuple(decode_row(lines.readline()) for at in offsets if lines.seek(at) == at)


class Absent(NamedTuple):
    why: str

    async def answers(self, case: str, likely_at: int | None = None) -> Answers:
        return Answers()


AnswerSource = StoredRun | Folder | Absent


async def stored_run(store: Store, run: Run) -> StoredRun:
    return StoredRun(store, run, await store.content.snapshot(run.plan.snapshot))


async def baseline_answers(
    store: Store, run: Run, name: str, first_run: str | None
) -> AnswerSource:
    """Those of the run's own baseline, which is called `name`. `first_run` first got them."""
    place = run.plan.baseline_place
    if place and Path(place).is_absolute():
        return await _in_folder(Path(place), run, name, first_run)
    with suppress(NotFound):
        # The first release kept only a baseline's name, and a client may send any.
        old = await store.runs.get(place or name)
        if old.id == (place or name) and first_run in (None, old.plan.answers_of or old.id):
            return await stored_run(store, old)
    if place:
        return Absent(f"run {place} has been pruned")
    return Absent(f"the run was given only the outcomes of {name}")


async def _in_folder(folder: Path, run: Run, name: str, first_run: str | None) -> Folder | Absent:
    file = folder / "rows.jsonl"
    try:
        heading, status = read_heading(folder / "scorecard.json"), file.stat()
        made = started_at(folder) or datetime.fromtimestamp(status.st_mtime, UTC)
        if made >= run.created_at or first_run not in (None, heading.answers_of or heading.run):
            return Absent(f"the folder {name} has been written over")
        key = file, status.st_mtime_ns, status.st_size
        offsets = await _offsets.get(key, lambda: asyncio.to_thread(_read_offsets, file))
    except (OSError, BadInput, msgspec.DecodeError):
        return Absent(f"the folder {name} is gone, or cannot be read from here")
    if not offsets:
        return Absent(f"the folder {name} has only outcomes")
    return Folder(file, offsets, heading.hashes.get("prompt"))


def _read_offsets(file: Path) -> dict[str, list[int]] | None:
    """None if the file was stripped of its answers."""
    offsets = defaultdict(list)
    for at, row in _rows_in(file):
        if lacks_answer(row):
            return None
        offsets[row.case].append(at)
    return dict(offsets)


def _rows_in(file: Path) -> Iterator[tuple[int, Row]]:
    at = 0
    with file.open("rb") as lines:
        for line in lines:
            if line.strip():
                yield at, decode_row(line)
            at += len(line)
