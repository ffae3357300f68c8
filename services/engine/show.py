"""One case of a run, whole: every answer to it, and the baseline's."""

import os
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from calibrant.services.engine.core import Engine
from calibrant.shared.cases import Case
from calibrant.shared.errors import NotFound, Problem
from calibrant.shared.files.problems import excerpt, suggest
from calibrant.shared.gate.monitored import window_notes
from calibrant.shared.phrasing import counted
from calibrant.shared.pipeline import baselines
from calibrant.shared.pipeline.baselines import Source
from calibrant.shared.report.answers import BaselineAnswers, CaseAnswers
from calibrant.shared.report.whole_rows import whole_rows
from calibrant.shared.rows import Row, lacks_answer
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.baseline_folder import is_out_folder, read_rows, started_at
from calibrant.shared.scorecard.comparison import counterparts
from calibrant.shared.store import Store
from calibrant.shared.suite.variants import bases

_SUGGESTED_AMONG = 5000
_NAME_ONE = "`--baseline RUN` shows any run's answers beside these."


async def show_case(
    engine: Engine, source: str, case_id: str, baseline: str | None = None
) -> CaseAnswers:
    """`source` is a run, an `--out` folder or a named baseline. So is `baseline`, if it is given.

    Otherwise the baseline is the one that the run was compared with.
    """
    store, run = engine.store, None
    if is_out_folder(source):
        shown = _in_folder(Path(source), case_id)
    else:
        run = await _run(store, source)
        shown = await _in_store(store, run, case_id)
        if run.plan.monitor and baseline is None:
            return _noted(shown, *(note.detail for note in window_notes(run.plan.monitor)))
    if baseline is not None:
        if run is None and not os.path.isdir(baseline):  # noqa: PTH112 (`Path` raises for long names)
            baseline = (await _run(store, baseline)).id
        found = await baselines.find(store, baseline, run.plan.full_name if run else None)
        return await _beside(store, shown, found, run)
    if run is None:
        return _noted(shown, f"A folder does not hold its baseline's answers. {_NAME_ONE}")
    if (used := await baselines.used_by(store, run)) is None:
        return _noted(shown, f"The run has no baseline. {_NAME_ONE}")
    if why := _why_not_at_hand(run, used):
        shown = replace(shown, baseline=BaselineAnswers(name=used.outcomes.name))
        return _noted(shown, f"The baseline's answers are not at hand: {why}. {_NAME_ONE}")
    return await _beside(store, shown, used, run)


async def rows_of(store: Store, source: Source, cases: Container[str]) -> list[Row]:
    """The rows of those cases, with `input` and `expected` unless a folder was written without."""
    place = source.place or ""
    if Path(place).is_absolute():
        return [row for row in read_rows(Path(place)) if row.case in cases]
    return [
        row async for row in whole_rows(store, await store.runs.get(place)) if row.case in cases
    ]


def without_case(row: Row) -> Row:
    return replace(row, input=UNSET, expected=UNSET)


async def _run(store: Store, text: str) -> Run:
    try:
        return await store.runs.get(text)
    except NotFound:
        if (named := await baselines.named_run(store, text)) is None:
            raise
    return await store.runs.get(named)


async def _in_store(store: Store, run: Run, case_id: str) -> CaseAnswers:
    position, case = await _find_case(store, run, case_id)
    wanted = len(run.plan.targets) * run.plan.repeats
    rows = [row async for row in store.rows.stream(run, position * wanted, (position + 1) * wanted)]
    shown = CaseAnswers(run=run.id, case=case, rows=tuple(rows))
    if missing := wanted - len(rows):
        return _noted(shown, f"The run has not stored {counted(missing, 'row')} of this case.")
    return shown


async def _find_case(store: Store, run: Run, case_id: str) -> tuple[int, Case]:
    others: list[str] = []
    position = 0
    async for case in store.content.stream_cases(await store.content.snapshot(run.plan.snapshot)):
        if case.id == case_id:
            if position >= run.plan.cases:
                raise _not_asked(run, case_id)
            return position, case
        if position < min(run.plan.cases, _SUGGESTED_AMONG):
            others.append(case.id)
        position += 1
    raise _no_such_case(f"run {run.id}", case_id, others)


def _not_asked(run: Run, case_id: str) -> NotFound:
    if not run.plan.stopped_early:
        return NotFound(Problem(f"run {run.id} has no case {excerpt(case_id)}: it was left out"))
    message = f"run {run.id} stopped early, before it came to case {excerpt(case_id)}"
    return NotFound(Problem(message, remedy=f"`calibrant run --resume {run.id}` asks the rest."))


def _in_folder(folder: Path, case_id: str) -> CaseAnswers:
    rows, others = [], list[str]()
    for row in read_rows(folder):
        if row.case == case_id:
            rows.append(row)
        elif len(others) < _SUGGESTED_AMONG:
            others.append(row.case)
    if not rows:
        raise _no_such_case(str(folder), case_id, others)
    first = rows[0]
    asked: Any = None if first.input is UNSET else first.input
    expected = None if first.expected is UNSET else first.expected
    case = Case(case_id, asked, expected, tags=first.tags, locale=first.locale)
    shown = CaseAnswers(run=str(folder), case=case, rows=tuple(map(without_case, rows)))
    if asked is None:
        return _noted(shown, "This rows.jsonl was written without inputs and expected values.")
    return shown


def _no_such_case(where: str, case_id: str, others: list[str]) -> NotFound:
    remedy = suggest(case_id, others)
    return NotFound(Problem(f"{where} has no case {excerpt(case_id)}", remedy=remedy))


def _why_not_at_hand(run: Run, used: Source) -> str | None:
    name = used.outcomes.name
    if used.place is None:
        if run.plan.baseline_place is None:
            return f"the run was given only the outcomes of {name}"
        return f"{name} is gone, or has changed since the run"
    # After `run --baseline out --out out`, the outcomes may be the same and the answers new.
    folder = Path(used.place)
    started = started_at(folder) if folder.is_absolute() else None
    return f"{name} has been written over" if started and started >= run.created_at else None


async def _beside(store: Store, shown: CaseAnswers, source: Source, run: Run | None) -> CaseAnswers:
    models = bases((await store.content.snapshot(run.plan.snapshot)).suite) if run else None
    against = counterparts(source.outcomes.targets, (row.target for row in shown.rows), models)
    every = await rows_of(store, source, {shown.case.id})
    rows = tuple(row for row in every if row.target in against.values())
    baseline = BaselineAnswers(name=source.outcomes.name, against=against, rows=rows)
    notes = _differences(shown.rows, baseline) if every else ["The baseline lacks this case."]
    return _noted(replace(shown, baseline=baseline), *notes)


def _differences(rows: Sequence[Row], baseline: BaselineAnswers) -> Iterator[str]:
    answered = {row.target for row in baseline.rows}
    if alone := [row.target for row in rows if baseline.against.get(row.target) not in answered]:
        yield f"The baseline has no counterpart for {', '.join(dict.fromkeys(alone))}."
    if not (rows and baseline.rows):
        return
    new, old = rows[0], baseline.rows[0]
    if any(map(lacks_answer, baseline.rows)):
        yield "The baseline's rows.jsonl has outcomes without their answers."
    hashes = [{row.case_hash, row.pair_hash or row.case_hash} for row in (new, old)]
    if new.case_hash and old.case_hash and not hashes[0] & hashes[1]:
        yield "The case has been edited since the baseline answered it."
    if new.graded_by and old.graded_by and new.graded_by.differs(old.graded_by):
        yield "The checks have changed since. The baseline's results are shown as they were then."


def _noted(shown: CaseAnswers, *notes: str) -> CaseAnswers:
    return replace(shown, notes=(*shown.notes, *notes))
