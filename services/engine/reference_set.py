"""Putting one judge model through the pipeline, on answers whose worth is known."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from msgspec import UNSET
from msgspec.structs import replace

from calibrant.services.engine.core import Engine
from calibrant.services.engine.runs import execute
from calibrant.shared.calibration.assessment import Assessed, Assessment, assess
from calibrant.shared.calibration.examples import (
    Example,
    design_of,
    judged_items,
    labelled_examples,
    may_judge,
    on_one_side,
    replay_suite,
    represent_run,
    run_example,
    runs_needed,
)
from calibrant.shared.calibration.figures import HELD_OUT, REST
from calibrant.shared.calibration.held_out import (
    HELD_OUT_FILE,
    Record,
    Split,
    first_record,
    read_record,
    read_split,
    remember,
    write_record,
)
from calibrant.shared.calibration.labellers import between_labellers
from calibrant.shared.calibration.lock import Lock, lock_state, read_lock
from calibrant.shared.calibration.measure import Item, spread
from calibrant.shared.calibration.record import read_calibration
from calibrant.shared.calibration.references import Reference, references_of
from calibrant.shared.calibration.samples import label_warnings
from calibrant.shared.calibration.stored import sole_writer
from calibrant.shared.checks.grading import Grading
from calibrant.shared.errors import BadInput, CalibrantError, Problem
from calibrant.shared.files.problems import suggest
from calibrant.shared.pipeline.run_setup import Options, plan_of
from calibrant.shared.rows import JudgedBy, Row
from calibrant.shared.runs import Run
from calibrant.shared.store import Store
from calibrant.shared.store.sealed import SEALED
from calibrant.shared.suite.judge import Judge
from calibrant.shared.suite.loading import LoadedSuite
from calibrant.shared.suite.targets import AnyTarget


@dataclass
class Scored:
    """What one model made of the examples, by dimension."""

    model: str
    items: dict[str, list[Item]] = field(default_factory=lambda: defaultdict(list))
    repeated: dict[str, list[list[int | None]]] = field(default_factory=lambda: defaultdict(list))
    calls: dict[str, list[JudgedBy]] = field(default_factory=lambda: defaultdict(list))
    """By answer."""
    runs: list[str] = field(default_factory=list)
    outage: str | None = None


@dataclass
class ReferenceSet:
    """The answers that judges are measured on. If it is `deciding`, they are the held-out ones."""

    engine: Engine
    suite: LoadedSuite
    judge: Judge
    names: list[str]
    split: Split
    references: dict[str, Reference]
    examples: list[Example]
    run_id: str | None
    deciding: bool
    recorded: bool = False

    async def measure(
        self, suite: LoadedSuite, judge: Judge, member: AnyTarget, repeats: int = 1
    ) -> Scored:
        scored, store = Scored(name_of(member)), self.engine.store
        for rubric, offered in runs_needed(judge, self.names, self.examples):
            examples = [example for example in offered if may_judge(member, example, judge)]
            if kin := len(offered) - len(examples):
                note = f"{scored.model} does not judge {kin} answers of its own family."
                self.engine.observer.note(note)
            if not examples:
                continue
            of_labels = examples[0].author is None
            sealed = self.deciding and of_labels
            options = Options(repeats=repeats, judge=True, purpose="calibration", sealed=sealed)
            replaying = replay_suite(suite, rubric, member, examples)
            if of_labels and not self.recorded:
                plan_of(replaying, options)  # A run that is refused is no use of the labels.
                await self._record()
            run = await whole_run(self.engine, replaying, options)
            if of_labels:
                await store.findings.put_labels(run, {e.case.id: e.labels for e in examples})
            rows = await _rows(store, run)
            scored.outage = outage_of(scored.model, rows) or scored.outage
            for name, item, scores in judged_items(rubric, examples, rows):
                scored.items[name].append(item)
                scored.repeated[name].append(scores)
            for row in rows:
                if row.judged_by:
                    scored.calls[f"{row.case}/{row.target}"].append(row.judged_by)
            scored.runs.append(run.id)
        return scored

    def unmeasured(self, results: Sequence[Scored]) -> dict[str, str]:
        """Why, for each dimension that had nothing to judge. Raises `BadInput` if none had."""
        why = {n: self._why_not(n) for n in self.names if not any(t.items.get(n) for t in results)}
        if len(why) == len(self.names):
            raise BadInput(Problem(f"cannot be measured: {w}", field=n) for n, w in why.items())
        return why

    def assess(self, scored: Scored, name: str, repeats: int = 1) -> Assessed:
        judge, reference, items = self.judge, self.references[name], scored.items[name]
        design = design_of(judge, name)
        varies = spread(scored.repeated[name], design, repeats)
        answered = (each for each in self.examples if each.author)
        stands_for = reference.represented or represent_run(answered, items)
        found = assess(
            scored.model, items, design, judge.locales, varies, reference.sample, stands_for
        )
        people = between_labellers(self.split.labels, judge.only([name]))
        found = replace(found, labellers=people.get(name, UNSET))
        if reference.side is None:
            return found
        return replace(
            found,
            held_out=self.split.on(name),
            measured_on=HELD_OUT if self.deciding else REST,
            disagreements=() if self.deciding else found.disagreements,
        )

    async def _record(self) -> None:
        """Before the first call, so that an attempt counts however it ends."""
        self.recorded, folder = True, self.suite.folder
        async with sole_writer(folder / HELD_OUT_FILE):
            if self.split.record is None:
                remember(folder, Record(measured_before=True))
                return
            committed = Record(uses=first_record(read_calibration(folder).values()).uses)
            record = self.split.recorded(committed.joined(read_record(folder)), used=self.deciding)
            write_record(folder, record)
        self.split = replace(self.split, record=record)

    def _why_not(self, name: str) -> str:
        if floor := self.judge.dimensions[name].floor:
            if self.run_id is None:
                return f"its reference is the check `{floor}`. Name a run of the suite with --run."
            return f"the run has no answer that `{floor}` graded and that the chain may judge."
        if self.split.share and any(label.has(name) for label in self.split.labels):
            how_many = "none" if self.deciding else "every one"
            return f"{how_many} of its labels is held out. Label answers to other questions."
        return (
            "no label scores it. Add some with `calibrant label`, or `labels export` and `import`."
        )


async def read_reference_set(
    engine: Engine,
    suite: LoadedSuite,
    judge: Judge,
    dimensions: Sequence[str],
    run_id: str | None,
    *,
    commit: bool = False,
) -> ReferenceSet:
    """Reads all the files first, so that a damaged one costs no calls."""
    if unknown := [name for name in dimensions if name not in judge.dimensions]:
        raise BadInput(
            Problem(f"the rubric has no dimension `{name}`", remedy=suggest(name, judge.dimensions))
            for name in unknown
        )
    names = [name for name in judge.dimensions if name in dimensions or not dimensions]
    split = read_split(suite)
    _require_files(suite, judge, split, commit=commit)
    deciding = commit and bool(split.share)
    references = references_of(suite, split, held_out=deciding)
    labelled = [on_one_side(each, references) for each in labelled_examples(suite, judge)]
    for warning in label_warnings(suite, judge):
        engine.observer.warn(str(warning))
    answered = await _run_examples(engine.store, run_id, suite, judge) if run_id else []
    examples = [*labelled, *answered]
    return ReferenceSet(engine, suite, judge, names, split, references, examples, run_id, deciding)


def name_of(member: AnyTarget) -> str:
    return member.model or f"{member.kind} judge"


async def whole_run(engine: Engine, suite: LoadedSuite, options: Options) -> Run:
    run = await execute(engine, suite, options)
    if run.stopped:
        raise CalibrantError(f"Calibration run {run.id} did not finish: {run.stopped}")
    return run


def outage_of(model: str, rows: Iterable[Row]) -> str | None:
    """None unless the judge answered no call."""
    errors = [row.judged_by.error for row in rows if row.judged_by]
    return f"{model} could not be reached: {errors[0]}" if errors and all(errors) else None


async def keep_findings(engine: Engine, assessment: Assessment) -> None:
    for run_id in assessment.runs:
        await engine.store.findings.put(await engine.store.runs.get(run_id), assessment)


def require_lock(lock: Lock | None, judge: Judge, before: str) -> None:
    if lock_state(lock, judge) != "locked":
        message = f"the agreement design {'differs from its lock' if lock else 'has no lock'}"
        raise BadInput(Problem(message, remedy=f"Run `calibrant lock` before {before}."))


def _require_files(suite: LoadedSuite, judge: Judge, split: Split, *, commit: bool) -> None:
    """With held-out labels even a draft needs the lock, or another share would show them."""
    lock = read_lock(suite.folder)
    if commit:
        require_lock(lock, judge, "--commit")
    elif split.share or (lock and lock.current.design.held_out):
        require_lock(lock, judge, "measuring a suite that holds labels out")
    if split.share and split.record is None:
        remedy = "Restore it from version control. Failing that, `calibrant lock` makes a new one."
        raise BadInput(Problem("is missing", str(suite.folder / HELD_OUT_FILE), remedy=remedy))


async def _rows(store: Store, run: Run) -> list[Row]:
    sealed = await store.sealed.take(run) if run.plan.sealed else {}
    rows = [
        replace(row, judge=sealed.get(number, row.judge))
        async for number, row in store.rows.numbered(run)
    ]
    unread = any(s.score is None and s.reason == SEALED for row in rows for s in row.judge.values())
    if unread or len(rows) < run.plan.rows:
        raise CalibrantError(f"The scores of run {run.id} were pruned before they could be read.")
    return rows


async def _run_examples(
    store: Store, run_id: str, suite: LoadedSuite, judge: Judge
) -> list[Example]:
    run = await store.runs.get(run_id)
    if run.plan.suite != suite.spec.name:
        message = f"run {run.id} is of the suite `{run.plan.suite}`, not `{suite.spec.name}`"
        raise BadInput(Problem(message, remedy="Name a run of this suite."))
    if run.plan.monitor:
        message = f"run {run.id} is of production's traces, which have no ground truth"
        raise BadInput(Problem(message, remedy="Label its answers, and calibrate without --run."))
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
        example
        async for row in store.rows.stream(run)
        if (example := run_example(row, cases[row.case], snapshot.suite, judge, grading))
    ]
