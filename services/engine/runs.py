"""Takes a run to its verdict: in this process, or through the services on CALIBRANT_AMQP_URL."""

import asyncio
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from calibrant.services.engine.callables import check_given_again, prepare_cache
from calibrant.services.engine.core import Engine, Watch
from calibrant.services.engine.workers import WORKERS, working
from calibrant.shared.bus.memory import MemoryBus
from calibrant.shared.caching import may_answer
from calibrant.shared.callables import NO_CALLABLES, Callables
from calibrant.shared.environments import environment_problems
from calibrant.shared.errors import BadInput, CalibrantError, Interrupted, Problem
from calibrant.shared.pipeline import baselines
from calibrant.shared.pipeline.fingerprints import differences
from calibrant.shared.pipeline.narrowing import narrowed, on_this_machine
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.resuming import check_same_choices, to_the_end, with_budget
from calibrant.shared.pipeline.run_setup import (
    Options,
    called,
    live_targets,
    new_run,
    pin,
    plan_of,
)
from calibrant.shared.providers import target_problems
from calibrant.shared.runs import Plan, Run
from calibrant.shared.store.coordination import RECONCILER_LEASE, RUN_LEASE, has_ended
from calibrant.shared.suite.loading import LoadedSuite
from calibrant.shared.suite.spec import Suite

_LOOK_S = 0.12
_LAST_LOOK_S = 0.02


class Invocation(NamedTuple):
    """What `calibrant run` or `evaluate` was given."""

    options: Options
    baseline: str | None = None
    resume: str | None = None
    suite: LoadedSuite | str | None = None
    """A resume uses the suite that its run pinned. That must be this one, or have this name."""
    callables: Callables = NO_CALLABLES


async def against(engine: Engine, options: Options, baseline: str | None, suite: str) -> Options:
    """The options with the folder, the run or the suite's named baseline that `baseline` means."""
    source = await baselines.find(engine.store, baseline, suite) if baseline else None
    return msgspec.structs.replace(options, baseline=source)


async def evaluate(engine: Engine, asked: Invocation) -> Run:
    """Start a run or resume one, and give it back decided."""
    what, options = await resolve(engine, asked)
    if isinstance(what, LoadedSuite):
        return await execute(engine, what, options)
    done = await resume(engine, what, options, asked.callables)
    if what.state == "decided" and done.revision == what.revision:
        engine.observer.warn(f"Run {done.id} had nothing to retry, so no target was asked again.")
    return done


async def resolve(engine: Engine, asked: Invocation) -> tuple[LoadedSuite | Run, Options]:
    """The suite to start or the run to resume, and the options with their baseline."""
    if asked.resume:
        run = await engine.store.runs.get(asked.resume)
        await _check_resumable(engine, run, asked)
        return run, await against(engine, asked.options, asked.baseline, run.plan.full_name)
    suite = asked.suite
    assert isinstance(suite, LoadedSuite)
    return suite, await against(engine, asked.options, asked.baseline, suite.spec.name)


async def _check_resumable(engine: Engine, run: Run, asked: Invocation) -> None:
    if server := run.plan.for_server:
        message = f"Run {run.id} only made answers, for a server to decide on"
        raise BadInput(Problem(message, remedy=engine.observer.how_to_send(run.id, server.url)))
    snapshot, suite = await engine.store.content.snapshot(run.plan.snapshot), asked.suite
    check_given_again(run, snapshot, asked.callables)
    if isinstance(suite, str):
        if suite != run.plan.suite:
            message = f"Run {run.id} is of the suite {run.plan.suite}, not {suite}"
            raise BadInput(Problem(message, remedy=f"See `calibrant runs --suite {suite}`."))
    elif parts := suite and differences(suite, snapshot, run.plan.targets):
        message = f"Run {run.id} was started with a suite that differs in its {', '.join(parts)}"
        raise BadInput(Problem(message, remedy="Give that suite, or start a new run."))


def check_early(engine: Engine, suite: LoadedSuite, options: Options) -> None:
    """Refuse what `execute` would, ahead of slow work. Services have keys of their own."""
    plan = plan_of(suite, options)
    if engine.settings.amqp_url is None:
        _check_targets(suite.spec, plan, suite.folder, str(suite.path), suite.callables)


async def execute(engine: Engine, suite: LoadedSuite, options: Options) -> Run:
    """Start a run, and give it back decided."""
    plan, served = await prepare(engine, suite, options)
    run, _ = await engine.store.runs.create(new_run(plan, engine.store.now(), served=served))
    return await (_watch(engine, run) if served else _do(engine, run, suite.callables))


async def prepare(engine: Engine, suite: LoadedSuite, options: Options) -> tuple[Plan, bool]:
    """The pinned plan, and whether services would do it. Every refusal belongs here."""
    suite = await narrowed(suite, options, on_this_machine(engine.store))
    plan = plan_of(suite, options)
    # No service could call a function that lives in this process.
    served = not suite.callables and await _has_services(engine)
    if not served:
        _check_targets(suite.spec, plan, suite.folder, str(suite.path), suite.callables)
    prepare_cache(suite.spec, plan, suite.callables, engine.observer)
    plan = await pin(engine.store, suite, plan, options.baseline)
    if plan.cache and live_targets(suite.spec, plan) and not may_answer(suite.spec):
        engine.observer.note("The cache is not used with an environment or a simulated user.")
    elif plan.fresh:
        names = ", ".join(plan.fresh)
        engine.observer.note(f"To compare {names} with a baseline, the cache is not read.")
    return plan, served


async def resume(engine: Engine, run: Run, options: Options, callables: Callables) -> Run:
    """Do what an interrupted run has not stored, or retry what a decided one could not score."""
    plan, doer = await prepare_resume(engine, run, options, callables)
    if doer == "already services":
        return await _watch(engine, run)
    if doer == "services":
        return await _watch(engine, await engine.store.runs.resume(run, plan, served=True))
    await _take_over(engine, run)
    return await _do(engine, await engine.store.runs.resume(run, plan, served=False), callables)


async def prepare_resume(
    engine: Engine, run: Run, options: Options, callables: Callables
) -> tuple[Plan, Literal["already services", "services", "this process"]]:
    """The plan from now on, and who would do it."""
    snapshot = await engine.store.content.snapshot(run.plan.snapshot)
    plan = to_the_end(run, snapshot)
    await check_same_choices(engine.store, run, options, snapshot)
    plan = with_budget(plan, snapshot, options.budget_usd)
    services = [name for name in await engine.store.leases.live() if not name.startswith(RUN_LEASE)]
    if run.served and run.state != "decided" and services:
        if plan != run.plan:
            raise BadInput(f"The services are still doing run {run.id}, so its budget is fixed.")
        return plan, "already services"
    if run.served and await _has_services(engine):
        return plan, "services"
    _check_targets(snapshot.suite, plan, Path(snapshot.folder), None, callables)
    prepare_cache(snapshot.suite, plan, callables, engine.observer)
    return plan, "this process"


async def _has_services(engine: Engine) -> bool:
    if engine.settings.amqp_url is None:
        return False
    if RECONCILER_LEASE in await engine.store.leases.live():
        return True
    engine.observer.note(
        "No services are running on CALIBRANT_AMQP_URL, so this process does the run."
    )
    return False


def _check_targets(
    spec: Suite, plan: Plan, folder: Path, file: str | None, callables: Callables
) -> None:
    problems = [
        Problem(problem, file, field=field)
        for field, target in called(spec, plan)
        for problem in target_problems(target, folder, callables)
    ]
    if spec.environment and live_targets(spec, plan):
        found = environment_problems(spec.environment, folder, callables)
        problems += (Problem(problem, file, field="environment") for problem in found)
    if problems:
        raise BadInput(problems)


async def _take_over(engine: Engine, run: Run) -> None:
    """Free the rows that an earlier process held, once it is certain that it has ended."""
    patience = asyncio.get_running_loop().time() + engine.settings.lease_s
    while (holder := (await engine.store.leases.live()).get(RUN_LEASE + run.id)) and not has_ended(
        holder
    ):
        if asyncio.get_running_loop().time() > patience:
            raise BadInput(f"Run {run.id} is still being done by the process {holder}.")
        await asyncio.sleep(0.2)
    if holder:
        await engine.store.leases.drop(holder)
    await engine.store.work.evict(run, await engine.store.work.holders(run))


async def _do(engine: Engine, run: Run, callables: Callables) -> Run:
    node = Node(engine.settings, engine.store, MemoryBus(), run.id, callables)
    services = [name for name in WORKERS if name != "judge" or run.plan.judge]
    async with AsyncExitStack() as stack:
        watch = stack.enter_context(engine.observer.watching(run.id, run.plan.rows))
        await stack.enter_async_context(node.alive(RUN_LEASE + run.id))
        if shortage := node.files.expect(await node.job(run.id, run.revision)):
            engine.observer.warn(shortage)
        await stack.enter_async_context(working(node, services))
        stack.callback(asyncio.create_task(_halt_on(watch.stop, node)).cancel)
        run = await _follow(engine, run, watch, node)
        if watch.stop.is_set():
            engine.observer.note(
                "Stopping: waiting for the calls in flight. Press Ctrl-C again to abandon them."
            )
    remedy = engine.observer.how_to_resume(run.id)
    if server := run.plan.for_server:
        remedy = engine.observer.how_to_send(run.id, server.url)
    if run.state == "decided":
        return run
    if fault := node.lasting_fault:
        cause = fault if isinstance(fault, CalibrantError) else repr(fault)
        raise CalibrantError(f"The run stopped. {cause}\n{remedy}") from fault
    raise Interrupted(f"Interrupted. {remedy}")


async def _halt_on(stop: asyncio.Event, node: Node) -> None:
    """At once, since calls would go on starting until the next look at the run."""
    await stop.wait()
    node.stopping = True


async def _watch(engine: Engine, run: Run) -> Run:
    with engine.observer.watching(run.id, run.plan.rows) as watch:
        run = await _follow(engine, run, watch, None)
    if run.state != "decided":
        raise Interrupted(f"The services carry on. `calibrant cancel {run.id}` stops them.")
    return run


async def _follow(engine: Engine, run: Run, watch: Watch, node: Node | None) -> Run:
    """Report progress until the run is decided, or the person or a fault here stops it."""
    while run.state != "decided" and not watch.stop.is_set() and not (node and node.lasting_fault):
        if node:
            with suppress(TimeoutError):
                await asyncio.wait_for(node.decided.wait(), _LOOK_S)
            node.decided.clear()
        else:
            await asyncio.sleep(_LOOK_S if run.done < run.plan.rows else _LAST_LOOK_S)
        told, run = run.stopped_targets, await engine.store.runs.get(run.id)
        watch.advance(run.done)
        for name in run.stopped_targets.keys() - told.keys():
            engine.observer.note(f"Target {name} is stopped: {run.stopped_targets[name]}")
    return run
