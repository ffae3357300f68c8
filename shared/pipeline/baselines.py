"""Finds the baseline that a run is compared with, and gives runs their names as baselines."""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from calibrant.shared.errors import BadInput, NotFound, Problem
from calibrant.shared.files.problems import excerpt
from calibrant.shared.gate.coverage import partial_findings
from calibrant.shared.gate.lanes import check_lane
from calibrant.shared.pipeline.scoring import baseline_of_run
from calibrant.shared.rows import Row
from calibrant.shared.runs import NamedBaseline, Run
from calibrant.shared.scorecard.baseline import Baseline
from calibrant.shared.scorecard.baseline_folder import read_baseline, read_heading, read_rows
from calibrant.shared.scorecard.run_hashes import graded_by
from calibrant.shared.store import Store
from calibrant.shared.suite.gate import check_baseline_name
from calibrant.shared.suite.selection import CaseSelection
from calibrant.shared.suite.spec import Suite


class Source(NamedTuple):
    """A baseline as it was graded. Without `rows`, its answers are not at hand."""

    outcomes: Baseline
    rows: Callable[[], AsyncIterator[Row]] | None = None
    place: str | None = None
    """The run's id, or the folder's whole path."""
    stopped_early: bool = False
    """Its answers decided how many cases it has, which holds of its regrades too."""


async def from_run(store: Store, run: Run) -> Source:
    if run.plan.monitor:
        raise BadInput(f"Run {run.id} was made for {run.plan.made_for}. Name an evaluation.")
    outcomes, rows = await baseline_of_run(store, run), partial(store.rows.stream, run)
    snapshot = await store.content.snapshot(run.plan.snapshot)
    chosen = snapshot.selection or CaseSelection()
    return Source(outcomes, rows, run.id, chosen.cut_short(run.plan.cases, snapshot.case_count))


def from_folder(folder: Path) -> Source:
    async def rows() -> AsyncIterator[Row]:
        for row in read_rows(folder):
            yield row

    outcomes, heading = read_baseline(folder), read_heading(folder / "scorecard.json")
    stopped_early = (heading.selection or CaseSelection()).cut_short(
        heading.cases, heading.suite_cases
    )
    return Source(outcomes, rows, str(folder.absolute()), stopped_early)


async def from_name(store: Store, suite: str, name: str) -> Source | None:
    if (entry := await store.baselines.current(suite, name)) is None:
        return None
    source = await from_run(store, await store.runs.get(entry.run))
    return source._replace(outcomes=source.outcomes.with_origin(named=name))


async def named_run(store: Store, name: str) -> str | None:
    """The run that a baseline's name stands for, where no suite is given."""
    entries = [entry for entry in await store.baselines.history(name=name) if entry.current]
    if len(entries) > 1:
        runs = ", ".join(f"{entry.run} of {entry.suite}" for entry in entries)
        raise BadInput(f"Several suites have a baseline `{name}`. Name one of their runs: {runs}.")
    return entries[0].run if entries else None


async def find(store: Store, text: str, suite: str | None = None) -> Source:
    """A folder, or else a run, or else one of the suite's named baselines."""
    if os.path.isdir(text):  # noqa: PTH112 (`Path.is_dir` raises for a name too long)
        return from_folder(Path(text))
    with suppress(NotFound):
        return await from_run(store, await store.runs.get(text))
    if suite is not None and (source := await from_name(store, suite, text)):
        return source
    raise NotFound(
        f"{text!r} is neither a folder nor a run, nor the name of a baseline. "
        "See `calibrant runs` and `calibrant baseline list`."
    )


async def in_lane(
    store: Store, suite: Suite, full_name: str, lane: str | None, given: Source | None
) -> Source | None:
    """A lane that names a baseline is compared with that one or with none, whatever was given."""
    if (name := check_lane(suite, lane).baseline) is None:
        return given
    source = await from_name(store, full_name, name)
    if source and given and given.place != source.place:
        outcomes = source.outcomes.with_origin(instead_of=given.outcomes.name)
        return source._replace(outcomes=outcomes)
    return source


async def used_by(store: Store, run: Run) -> Source | None:
    """The run's own baseline, with its answers if those are still as they were."""
    if run.plan.baseline is None:
        return None
    pinned = await store.content.baseline(run.plan.baseline)
    with suppress(BadInput, OSError):
        source = await find(store, run.plan.baseline_place or pinned.name)
        outcomes = replace(source.outcomes, name=pinned.name)
        if outcomes.identity() == pinned.identity():
            return source._replace(outcomes=outcomes.with_origin(named=pinned.made.named))
    # What the run was compared with stood for its own checks, even if it did not say so.
    then = graded_by(await store.content.snapshot(run.plan.snapshot))
    return Source(pinned.with_origin(graded_by=pinned.made.graded_by or [then], instead_of=None))


async def set_name(store: Store, name: str, run: Run, by: str | None) -> NamedBaseline:
    """Raises `BadInput` unless the run is a whole evaluation. Its verdict need not be a pass."""
    try:
        check_baseline_name(name)
    except ValueError as error:
        raise BadInput(str(error)) from None
    refusal = f"run {run.id} cannot be the baseline {excerpt(name)}"
    if not run.plan.evaluates:
        raise BadInput(Problem(f"{refusal}: it was made for {run.plan.made_for}"))
    scorecard = await store.results.scorecard(run) if run.state == "decided" else None
    if scorecard is None:
        remedy = f"`calibrant run --resume {run.id}` takes it to the end."
        raise BadInput(Problem(f"{refusal}: it is partial, with no verdict yet", remedy=remedy))
    snapshot = await store.content.snapshot(run.plan.snapshot)
    if gaps := list(partial_findings(snapshot.suite.gate, scorecard)):
        raise BadInput(
            Problem(f"{refusal}: it is partial. {gap.detail}", remedy=gap.remedy) for gap in gaps
        )
    return await store.baselines.set(name, run, by)
