"""From a suite and some choices to a run. Whatever can be refused is, before any call."""

import asyncio
import dataclasses
import datetime
import secrets
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import NamedTuple

import msgspec
from msgspec import UNSET, UnsetType

from calibrant.shared.caching import compared_agents
from calibrant.shared.calibration.evidence import read_evidence
from calibrant.shared.calibration.run_samples import RunSample, samples_of
from calibrant.shared.calibration.status import Standing, read_standing
from calibrant.shared.checks.version import GRADER_VERSION, code_hash
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.problems import suggest
from calibrant.shared.gate.lanes import check_lane
from calibrant.shared.pipeline.baseline_grading import graded_alike
from calibrant.shared.pipeline.baselines import Source, in_lane
from calibrant.shared.rows import ANSWERED, UNCOVERED, Answer, faults_of
from calibrant.shared.runs import Destination, Looks, Plan, Purpose, Run, Sides, judge_name
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.store import Store
from calibrant.shared.suite.loading import LoadedSuite
from calibrant.shared.suite.spec import Suite
from calibrant.shared.suite.targets import ModelApi, RecordedTarget, Target
from calibrant.shared.suite.user import USER_PLACE
from calibrant.shared.suite.variants import bases, target_names

LARGEST_BUDGET_USD = 1_000_000


class Options(msgspec.Struct, frozen=True, kw_only=True):
    """What is left unset comes from the suite."""

    targets: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    failed: str | None = None
    """A run's id, `latest`, or for a local run an `--out` folder."""
    sample: int | None = None
    seed: int | None = None
    limit: int | None = None
    stop_early: bool | None = None
    repeats: int | None = None
    judge: bool = True
    lane: str | None = None
    subject: str | None = None
    baseline: Source | None = None
    budget_usd: Decimal | None = None
    cache: bool | None = None
    fresh: tuple[str, ...] = ()
    answers_of: str | None = None
    purpose: Purpose = "eval"
    prefer: Sides | UnsetType = UNSET
    sealed: bool = False
    for_server: Destination | None = None


def plan_of(suite: LoadedSuite, options: Options) -> Plan:
    """The plan, still without the hashes that `pin` gives it."""
    spec = suite.spec
    names = target_names(spec, options.targets)
    if not names:
        raise BadInput(Problem("there is no target to run", remedy="Add one under `targets:`."))
    if unknown := [name for name in names if name not in spec.targets]:
        known = [*bases(spec).values(), *spec.targets]
        raise BadInput(
            Problem(f"suite {spec.name} has no target `{name}`", remedy=suggest(name, known))
            for name in unknown
        )
    cache = spec.cache if options.cache is None else options.cache
    if check_lane(spec, options.lane).baseline and options.purpose == "eval":
        cache = no_cache(options.cache)
    cases = len(suite.part.cases if suite.part else suite.cases)
    plan = Plan(
        suite=spec.name,
        snapshot="",
        targets=names,
        cases=min(cases, options.limit or cases),
        repeats=options.repeats or spec.repeats,
        judge=bool(options.judge and spec.judge and spec.judge.chain),
        lane=options.lane,
        subject=options.subject,
        budget_usd=spec.budget_usd if options.budget_usd is None else options.budget_usd,
        cache=cache,
        fresh=options.fresh if cache else (),
        answers_of=options.answers_of,
        purpose=options.purpose,
        prefer=options.prefer,
        sealed=options.sealed or UNSET,
        looks=Looks.after(0) if stops_early(spec, options) else UNSET,
        for_server=options.for_server or UNSET,
    )
    check_budget(spec, plan, suite.unlisted)
    return plan


def stops_early(spec: Suite, options: Options) -> bool:
    """The suite's own setting gives way where the run could not decide for the whole suite."""
    chosen = options.cases or options.tags or options.failed or options.sample or options.limit
    if options.stop_early and not spec.gate:
        message = "a suite with no `gate:` has no verdict to stop at"
        raise BadInput(Problem(message, remedy="Give it a rule, or leave out --stop-early."))
    if options.stop_early and chosen:
        message = "stopping early chooses the cases itself"
        raise BadInput(Problem(message, remedy="Leave out --stop-early, or what chooses cases."))
    wanted = bool(spec.gate and spec.gate.early_stop and not chosen)
    return options.purpose == "eval" and (
        wanted if options.stop_early is None else options.stop_early
    )


def no_cache(asked: bool | None) -> bool:
    """For a lane with a named baseline. The cache would replay the baseline's own answers."""
    if asked:
        message = "this lane compares fresh answers with its baseline"
        raise BadInput(Problem(message, remedy="Leave out --cache."))
    return False


def live_targets(spec: Suite, plan: Plan) -> list[str]:
    """Without any, no environment is started and no user is played."""
    return [name for name in plan.targets if not isinstance(spec.targets[name], RecordedTarget)]


def called(spec: Suite, plan: Plan) -> Iterator[tuple[str, Target]]:
    """Everything that the run calls, under its place in suite.yaml."""
    for name in (asked := live_targets(spec, plan)):
        yield f"targets.{name}", spec.targets[name]
    if asked and spec.user:
        yield USER_PLACE, spec.user.model
    if spec.embeddings:
        yield "embeddings", spec.embeddings
    if plan.judge and spec.judge:
        for index, member in enumerate(spec.judge.chain):
            yield judge_name(index), member


def check_budget(spec: Suite, plan: Plan, unlisted: Mapping[str, str]) -> None:
    if (budget := plan.budget_usd) is None:
        return
    if not (budget.is_finite() and 0 <= budget <= LARGEST_BUDGET_USD):
        raise BadInput(f"A budget must be between 0 and {LARGEST_BUDGET_USD:,} USD, not {budget}.")
    remedy = "Give it a `price` (zero if it is free), or drop the budget."
    check_prices(spec, plan, unlisted, "a budget", remedy)


def check_prices(
    spec: Suite, plan: Plan, unlisted: Mapping[str, str], budget: str, remedy: str
) -> None:
    if_agent = " An agent that reports its `cost_usd` needs `reports_cost: true`."
    lacks = {place: f"list price ({why})" for place, why in unlisted.items()}
    if problems := [
        Problem(
            f"has no {lacks.get(field, 'price')}, so {budget} cannot be kept",
            field=field,
            remedy=remedy if isinstance(target, ModelApi) else remedy + if_agent,
        )
        for field, target in called(spec, plan)
        if target.price is None and not target.reports_cost
    ]:
        raise BadInput(problems)


class JudgeFiles(NamedTuple):
    """What a run takes from the suite's lock, calibration and labels."""

    standing: Standing | None
    samples: tuple[RunSample, ...]


def read_judge_files(suite: LoadedSuite) -> JudgeFiles:
    judge, evidence = suite.spec.judge, read_evidence(suite)
    samples = samples_of(evidence.labels, evidence.draws, judge) if judge and judge.chain else ()
    return JudgeFiles(read_standing(dataclasses.replace(suite, evidence=evidence)), samples)


def snapshot_of(
    suite: LoadedSuite, targets: Iterable[str] = (), judge_files: JudgeFiles | None = None
) -> Snapshot:
    return Snapshot(
        suite=suite.spec,
        folder=str(suite.folder.absolute()),
        file=suite.path.name,
        cases=suite.cases.hash,
        case_count=len(suite.cases),
        recordings={n: suite.recordings[n].hash for n in targets if n in suite.recordings},
        approval=suite.approval,
        standing=judge_files.standing if judge_files else read_standing(suite),
        guests=suite.guests or UNSET,
        outdated=suite.outdated or UNSET,
        grader=GRADER_VERSION,
        check_code=code_hash(suite.functions, suite.folder) or UNSET,
        functions=suite.functions or UNSET,
        callables=suite.callables.check_fingerprints() or UNSET,
        unlisted=dict(suite.unlisted) or UNSET,
        version=suite.version or UNSET,
        kept_local=suite.kept_local or UNSET,
    )


async def pin(
    store: Store,
    suite: LoadedSuite,
    plan: Plan,
    given: Source | None,
    judge_files: JudgeFiles | None = None,
) -> Plan:
    """Store all that the run reads, so that no service needs the suite's files."""
    judge_files = judge_files or read_judge_files(suite)
    snapshot, cases = snapshot_of(suite, plan.targets, judge_files), suite.cases
    if suite.part:
        cases, selection = suite.part
        snapshot = msgspec.structs.replace(
            snapshot, cases=cases.hash, selection=selection, all_cases=suite.cases.hash
        )
    if plan.evaluates and (
        source := await in_lane(store, suite.spec, plan.full_name, plan.lane, given)
    ):
        graded = await graded_alike(source, snapshot, suite.cases, suite.callables, plan.grant)
        baseline = await store.content.pin(graded)
        plan = msgspec.structs.replace(plan, baseline=baseline, baseline_place=source.place)
        if plan.cache:
            plan = msgspec.structs.replace(plan, fresh=compared_agents(suite.spec, plan.targets))
    if plan.evaluates and plan.judge:
        snapshot = msgspec.structs.replace(snapshot, samples=judge_files.samples or UNSET)
    if unused := await asyncio.to_thread(_beyond_repeats, suite, snapshot.recordings, plan.repeats):
        snapshot = msgspec.structs.replace(snapshot, unused_answers=unused)
    if plan.looks is not UNSET and await asyncio.to_thread(_has_known_gaps, suite, plan):
        plan = msgspec.structs.replace(plan, looks=UNSET)
    await store.content.pin_cases(cases)
    for name in snapshot.recordings:
        await store.content.pin_recording(suite.recordings[name])
    return msgspec.structs.replace(plan, snapshot=await store.content.pin(snapshot))


def _has_known_gaps(suite: LoadedSuite, plan: Plan) -> bool:
    """Whether a gated recording has a row that the gate may refuse, and a stop might not reach.

    One with no answers at all only stands in for those to come, in a request that is checked.
    """
    gated = (suite.spec.gate and suite.spec.gate.targets) or plan.targets
    for name in suite.recordings.keys() & gated & set(plan.targets):
        given, lacks = set(), set()
        for line in suite.recordings[name]:
            answer = line.answer
            if answer.status in ANSWERED:
                lacks.add(_lacking(answer))
            if answer.status in UNCOVERED or faults_of(answer).crashes or answer.masked_parts:
                return True
            if len(lacks) > 1 or (plan.baseline and answer.cached_from):
                return True
            given.add((line.case, line.repeat))
        own = (case.id for case in suite.cases if (case.id, None) not in given)
        if given and any((case, n) not in given for case in own for n in range(plan.repeats)):
            return True
    return False


def _lacking(answer: Answer) -> tuple[object, ...]:
    """What a check may err for want of. If every answer lacks the same, the first ones show it."""
    parts = (answer.messages, answer.contexts, answer.state)
    figures = (answer.latency_ms, answer.usage, answer.cost_usd)
    missing = (each is None or each is UNSET for each in (*parts, *figures))
    return *missing, frozenset(answer.unknown_fields or ())


def _beyond_repeats(suite: LoadedSuite, recorded: Iterable[str], repeats: int) -> dict[str, int]:
    counts = {
        name: sum((line.repeat or 0) >= repeats for line in suite.recordings[name])
        for name in recorded
    }
    return {name: count for name, count in counts.items() if count}


def new_run(
    plan: Plan,
    now: datetime.datetime,
    *,
    served: bool,
    caller: str | None = None,
    request_id: str | None = None,
) -> Run:
    return Run(
        id=f"{now:%Y%m%d}-{secrets.token_hex(5)}",
        plan=plan,
        created_at=now,
        served=served,
        caller=caller,
        request_id=request_id,
    )
