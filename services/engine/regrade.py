"""A regrade is a run whose targets are recordings of an earlier run."""

import dataclasses
from collections.abc import Collection
from itertools import islice, product
from pathlib import Path

from msgspec import UNSET
from msgspec.structs import replace

from calibrant.services.engine.core import Engine
from calibrant.services.engine.runs import execute
from calibrant.shared.caching import cached_from
from calibrant.shared.cases import Case
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.hashing import digest
from calibrant.shared.phrasing import counted
from calibrant.shared.pipeline.baselines import used_by
from calibrant.shared.pipeline.run_setup import Options
from calibrant.shared.rows import Answer, Recorded, Row, faults_of, not_asked
from calibrant.shared.runs import Run
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.spool import Spool
from calibrant.shared.suite.loading import IN_PYTHON, LoadedSuite
from calibrant.shared.suite.prices import target_place
from calibrant.shared.suite.selection import Part
from calibrant.shared.suite.spec import Suite
from calibrant.shared.suite.targets import RecordedTarget
from calibrant.shared.suite.variants import prompt_parts, variant_settings

_OTHER_QUESTION = not_asked("the case's input has changed since this answer")
_NEVER_STORED = replace(not_asked("the run was interrupted before this row"), status="cancelled")
_AS_ANSWERED = (
    *("system", "prompt", "tools", "variants"),
    *("environment", "user", "max_turns", "max_steps"),
)


async def suite_file_of(engine: Engine, run: Run) -> Path:
    """Where the run's suite was when it was made."""
    snapshot = await engine.store.content.snapshot(run.plan.snapshot)
    if snapshot.file == IN_PYTHON:
        message = f"the suite of run {run.id} was written in Python, and is in no file"
        raise BadInput(Problem(message, remedy="Name a suite.yaml with --suite."))
    return Path(snapshot.folder, snapshot.file)


async def regrade(engine: Engine, run: Run, today: LoadedSuite, options: Options) -> Run:
    """Of `options`, the judge, lane, baseline and budget count. The rest is the run's own."""
    if run.plan.sealed:
        message = f"run {run.id} is of held-out labels, whose scores are never shown"
        raise BadInput(Problem(message, remedy="Measure again with `calibrant calibrate`."))
    if run.plan.monitor:
        message = f"run {run.id} is of production's traces, and not of the suite's cases"
        raise BadInput(Problem(message, remedy="The monitor's next window has today's checks."))
    plan, snapshot = run.plan, await engine.store.content.snapshot(run.plan.snapshot)
    options = replace(
        options,
        targets=plan.targets,
        limit=plan.cases if plan.cases < snapshot.case_count and not snapshot.selection else None,
        repeats=plan.repeats,
        lane=options.lane or plan.lane,
        subject=plan.subject,
        baseline=options.baseline or await used_by(engine.store, run),
        cache=plan.cache,
        answers_of=plan.answers_of or run.id,
        purpose="regrade",
    )
    return await execute(engine, await _replaying(engine, run, snapshot, today), options)


async def _replaying(engine: Engine, run: Run, pinned: Snapshot, today: LoadedSuite) -> LoadedSuite:
    """Today's suite, with the run's answers as its targets, and the prompt that they answer."""
    store, note = engine.store, engine.observer.note
    then = pinned.suite
    asked = {
        case.id: question_hash(then, case) async for case in store.content.stream_cases(pinned)
    }
    if run.plan.stopped_early:
        asked = dict(islice(asked.items(), run.plan.cases))
    changed = {c.id for c in today.cases if c.id in asked and asked[c.id] != question_hash(then, c)}
    if changed:
        note(f"warning: {counted(len(changed), 'case')} with a new input will give error rows.")

    recordings = {name: Spool(Recorded, ()) for name in run.plan.targets}
    # As mere gaps in a recording, `min_coverage` would forgive the rows of an interrupted run.
    planned = product(islice(asked, run.plan.cases), run.plan.targets, range(run.plan.repeats))
    lacking = dict.fromkeys(planned if run.state != "decided" else ())
    async for row in store.rows.stream(run):
        lacking.pop((row.case, row.target, row.repeat), None)
        answer = _OTHER_QUESTION if row.case in changed else _answer(row)
        source = cached_from(row, pinned.suite.targets[row.target])
        answer = replace(answer, faults=faults_of(row), cached_from=source)
        recordings[row.target].extend([Recorded(row.case, answer, row.repeat)])
    for case, name, repeat in lacking:
        recordings[name].extend([Recorded(case, _NEVER_STORED, repeat)])

    targets = dict(today.spec.targets)
    for name in recordings:
        was = pinned.suite.targets[name]
        targets[name] = RecordedTarget(
            path=f"run {run.id}", model=was.model, family=was.family, price=was.price
        )
    spec = replace(today.spec, **{key: getattr(then, key) for key in _AS_ANSWERED})
    approval, outdated = today.approval, []
    if prompt_parts(spec) != prompt_parts(today.spec):
        episodic = any(each.environment or each.user for each in (then, today.spec))
        parts = "prompt, environment or user" if episodic else "prompt or tools"
        note(f"warning: the {parts} have changed, and these answers are to the old ones.")
        approval = None  # It covers today's prompt.
        outdated.append("prompt")
    if variant_settings(spec) != variant_settings(today.spec):
        note("warning: the variants have changed, and these answers are from the old ones.")
        outdated.append("variants")
    spec = replace(spec, targets=targets)
    part = _same_part(run, pinned, asked, today)
    guests = tuple(name for name in recordings if name not in today.spec.targets)
    return dataclasses.replace(
        today,
        spec=spec,
        recordings=recordings,
        approval=approval,
        part=part,
        guests=guests,
        unlisted=_unlisted(run, pinned, today),
        outdated=tuple(outdated) if spec.gate else (),
    )


def _unlisted(run: Run, pinned: Snapshot, today: LoadedSuite) -> dict[str, str]:
    """The answers keep the prices of their run. Only calls that are made now have today's."""
    answered = set(map(target_place, run.plan.targets))
    then = {place: why for place, why in (pinned.unlisted or {}).items() if place in answered}
    return {place: why for place, why in today.unlisted.items() if place not in answered} | then


def _same_part(
    run: Run, pinned: Snapshot, asked: Collection[str], today: LoadedSuite
) -> Part | None:
    """The cases that were chosen then. Choosing again might give some that have no answer."""
    if not pinned.selection:
        return None
    if not (cases := Spool(Case, (case for case in today.cases if case.id in asked))):
        raise BadInput(f"The suite no longer has any of the cases that run {run.id} answered.")
    went_to_the_end = pinned.selection.shuffled and run.plan.cases == pinned.case_count
    if went_to_the_end and len(cases) < len(today.cases):
        return None  # The suite has grown, which is no early stop.
    gone = pinned.selection.gone + len(asked) - len(cases)
    return Part(cases, replace(pinned.selection, gone=gone))


def question_hash(spec: Suite, case: Case) -> str:
    """A case's `metadata` sets up its environment and its simulated user."""
    setting = case.metadata if spec.environment or spec.user else None
    return digest([case.input, case.turns, setting])[:16]


def _answer(row: Row) -> Answer:
    answer = Answer(**{field: getattr(row, field) for field in Answer.__struct_fields__})
    paid = row.embedded if row.embedded and not row.embedded.error else None
    return replace(answer, embedded=replace(paid, replayed=True) if paid else UNSET)
