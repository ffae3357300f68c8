"""Putting each member of a judge's chain through the pipeline, on answers whose worth is known."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec import UNSET
from msgspec.structs import replace

from calibrant.services.engine.core import Engine
from calibrant.services.engine.runs import execute
from calibrant.shared.calibration import record
from calibrant.shared.calibration.assessment import Assessed, Assessment, assess
from calibrant.shared.calibration.labellers import between_labellers
from calibrant.shared.calibration.labels import suite_labels
from calibrant.shared.calibration.lock import read_lock
from calibrant.shared.calibration.measure import Item, spread
from calibrant.shared.calibration.references import Reference, chains_of, read_references
from calibrant.shared.calibration.samples import label_warnings
from calibrant.shared.calibration.status import read_standing
from calibrant.shared.calibration.trial import (
    Exhibit,
    design_of,
    labelled_exhibits,
    may_judge,
    represent_run,
    run_exhibit,
    sittings,
    trial_items,
    trial_suite,
)
from calibrant.shared.checks.grading import Grading
from calibrant.shared.errors import BadInput, CalibrantError, Problem
from calibrant.shared.files.problems import suggest
from calibrant.shared.pipeline.run_setup import Options
from calibrant.shared.providers import target_problems
from calibrant.shared.runs import judge_name
from calibrant.shared.store import Store
from calibrant.shared.suite.judge import Judge
from calibrant.shared.suite.loading import LoadedSuite
from calibrant.shared.suite.targets import AnyTarget


@dataclass
class _Trial:
    """What one member made of the exhibits, by dimension."""

    model: str
    items: dict[str, list[Item]] = field(default_factory=lambda: defaultdict(list))
    repeated: dict[str, list[list[int | None]]] = field(default_factory=lambda: defaultdict(list))
    runs: list[str] = field(default_factory=list)
    outage: str | None = None


async def calibrate(
    engine: Engine,
    suite: LoadedSuite,
    judge: Judge,
    run_id: str | None,
    repeats: int,
    *,
    commit: bool,
    dimensions: Sequence[str] = (),
) -> Assessment:
    """Measure the chain, and keep the figures beside the suite unless a member had an outage."""
    if not judge.chain:
        raise BadInput(Problem("names no model", field="judge.chain", remedy="Add one to measure."))
    # Read first: a damaged file must cost no calls, and a label edited meanwhile must be stale.
    held, references = read_lock(suite.folder), read_references(suite)
    standing = read_standing(suite)
    assert standing is not None
    if commit and standing.lock != "locked":
        message = f"the agreement design {'differs from its lock' if held else 'has no lock'}"
        raise BadInput(Problem(message, remedy="Run `calibrant lock` before --commit."))

    names = chosen_dimensions(judge, dimensions)
    assessment = await _measure_chain(engine, suite, judge, names, references, run_id, repeats)
    if not assessment.outages:
        measured = assessment.entries(chains_of(judge), references, held)
        record.save(suite.folder, judge, measured, commit=commit)
        assessment = replace(assessment, committed=commit)
    for trial_run in assessment.runs:
        await engine.store.findings.put(await engine.store.runs.get(trial_run), assessment)
    return assessment


def chosen_dimensions(judge: Judge, names: Sequence[str]) -> list[str]:
    if unknown := [name for name in names if name not in judge.dimensions]:
        raise BadInput(
            Problem(f"the rubric has no dimension `{name}`", remedy=suggest(name, judge.dimensions))
            for name in unknown
        )
    return [name for name in judge.dimensions if name in names or not names]


async def _measure_chain(
    engine: Engine,
    suite: LoadedSuite,
    judge: Judge,
    names: list[str],
    references: dict[str, Reference],
    run_id: str | None,
    repeats: int,
) -> Assessment:
    """Measure every dimension that has a reference. Raises `BadInput` if none has."""
    _check_members(suite, judge)
    labelled = labelled_exhibits(suite, judge)
    for warning in label_warnings(suite, judge):
        engine.observer.note(f"warning: {warning}")
    answered = await _run_exhibits(engine.store, run_id, suite, judge) if run_id else []
    trials = [
        await _try(engine, suite, judge, member, names, [*labelled, *answered], repeats)
        for member in judge.chain
    ]
    measured = [name for name in names if any(name in t.items for t in trials)]
    unmeasured = {
        name: _why_not(judge.dimensions[name].floor, run_id)
        for name in names
        if name not in measured
    }
    if not measured:
        raise BadInput(
            Problem(f"cannot be measured: {why}", field=n) for n, why in unmeasured.items()
        )
    people = between_labellers(suite_labels(suite), judge)
    first, *fallbacks = (
        {
            name: replace(
                _assess(trial, judge, name, repeats, references[name], answered),
                labellers=people.get(name, UNSET),
            )
            for name in measured
        }
        for trial in trials
    )
    return Assessment(
        design=judge.agreement,
        dimensions=first,
        fallbacks=tuple(fallbacks),
        unmeasured=unmeasured,
        outages=tuple(trial.outage for trial in trials if trial.outage),
        runs=tuple(run for trial in trials for run in trial.runs),
    )


def _check_members(suite: LoadedSuite, judge: Judge) -> None:
    """A fallback's missing key should come to light before the first member has been paid."""
    if problems := [
        Problem(problem, str(suite.path), field=judge_name(position))
        for position, member in enumerate(judge.chain)
        for problem in target_problems(member, suite.folder)
    ]:
        raise BadInput(problems)


async def _run_exhibits(
    store: Store, run_id: str, suite: LoadedSuite, judge: Judge
) -> list[Exhibit]:
    run = await store.runs.get(run_id)
    if run.plan.suite != suite.spec.name:
        message = f"run {run.id} is of the suite `{run.plan.suite}`, not `{suite.spec.name}`"
        raise BadInput(Problem(message, remedy="Name a run of this suite."))
    if not run.plan.evaluates:
        message = f"run {run.id} is part of {run.plan.made_for}, and holds no target's own answers"
        raise BadInput(Problem(message, remedy="Name one that `calibrant run` made."))
    snapshot = await store.content.snapshot(run.plan.snapshot)
    cases = {case.id: case async for case in store.content.stream_cases(snapshot)}
    # Ground truth is today's, for as long as the question is the one that was answered.
    asked = {name: (case.input, case.turns) for name, case in cases.items()}
    cases |= {c.id: c for c in suite.cases if asked.get(c.id) == (c.input, c.turns)}
    grading = Grading(suite.spec.checks)
    return [
        exhibit
        async for row in store.rows.stream(run)
        if (exhibit := run_exhibit(row, cases[row.case], snapshot.suite, judge, grading))
    ]


async def _try(
    engine: Engine,
    suite: LoadedSuite,
    judge: Judge,
    member: AnyTarget,
    names: list[str],
    every: list[Exhibit],
    repeats: int,
) -> _Trial:
    trial = _Trial(member.model or f"{member.kind} judge")
    for rubric, offered in sittings(judge, names, every):
        exhibits = [exhibit for exhibit in offered if may_judge(member, exhibit, judge)]
        if kin := len(offered) - len(exhibits):
            engine.observer.note(f"{trial.model} does not judge {kin} answers of its own family.")
        if not exhibits:
            continue
        options = Options(repeats=repeats, judge=True, purpose="calibration")
        run = await execute(engine, trial_suite(suite, rubric, member, exhibits), options)
        if run.stopped:
            raise CalibrantError(f"Calibration run {run.id} did not finish: {run.stopped}")
        rows = [row async for row in engine.store.rows.stream(run)]
        errors = [row.judged_by.error for row in rows if row.judged_by]
        if errors and all(errors):
            trial.outage = f"{trial.model} could not be reached: {errors[0]}"
        for name, item, scores in trial_items(rubric, exhibits, rows):
            trial.items[name].append(item)
            trial.repeated[name].append(scores)
        trial.runs.append(run.id)
    return trial


def _assess(
    trial: _Trial,
    judge: Judge,
    name: str,
    repeats: int,
    reference: Reference,
    answered: list[Exhibit],
) -> Assessed:
    design = design_of(judge, name)
    varies = spread(trial.repeated[name], design, repeats)
    items = trial.items[name]
    represented = reference.represented or represent_run(answered, items)
    return assess(trial.model, items, design, judge.locales, varies, reference.sample, represented)


def _why_not(floor: str | None, run_id: str | None) -> str:
    if floor is None:
        return (
            "no label scores it. Add some with `calibrant label`, or `labels export` and `import`."
        )
    if run_id is None:
        return f"its reference is the check `{floor}`. Name a run of the suite with --run."
    return f"the run has no answer that `{floor}` graded and that the chain may judge."
