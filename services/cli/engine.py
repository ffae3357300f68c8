"""Takes a run to its verdict: in this process, or through the services on CALIBRANT_AMQP_URL."""

import asyncio
import os
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, redirect_stdout
from pathlib import Path

import msgspec

from calibrant.services.cli.options import note, settings
from calibrant.services.cli.progress import progress
from calibrant.services.cli.wiring import INTERRUPTED, WORKERS, stop_signal, working
from calibrant.shared.bus.memory import MemoryBus
from calibrant.shared.errors import BadInput, CalibrantError, Problem
from calibrant.shared.gate.lanes import check_lane
from calibrant.shared.gate.verdict import DEFAULT_LANE
from calibrant.shared.pipeline.node import Node
from calibrant.shared.pipeline.run_setup import Options as Options
from calibrant.shared.pipeline.run_setup import called, check_budget, new_run, pin, plan_of
from calibrant.shared.providers import target_problems
from calibrant.shared.runs import Plan, Run
from calibrant.shared.scorecard.baseline import Baseline
from calibrant.shared.store import Store
from calibrant.shared.store.coordination import RUN_LEASE
from calibrant.shared.suite.loading import LoadedSuite
from calibrant.shared.suite.spec import Suite
from calibrant.shared.telemetry.logs import log_nothing

_LOOK_S = 0.12


class Interrupted(CalibrantError):
    exit_code = INTERRUPTED


@asynccontextmanager
async def open_store() -> AsyncIterator[Store]:
    log_nothing()
    store = await Store.open(settings().database_url)
    try:
        yield store
    finally:
        await store.close()


async def execute(store: Store, suite: LoadedSuite, options: Options) -> Run:
    """Start a run, and give it back decided."""
    plan = plan_of(suite, options)
    served = await _has_services(store)
    if not served:
        _check_targets(suite.spec, plan, suite.folder, str(suite.path))
    plan = await pin(store, suite, plan, options.baseline)
    run, _ = await store.runs.create(new_run(plan, served=served))
    return await (_watch(store, run) if served else _do(store, run))


async def resume(store: Store, run: Run, options: Options) -> Run:
    """Do what an interrupted run has not stored, or retry what a decided one could not score."""
    snapshot = await store.content.snapshot(run.plan.snapshot)
    plan = run.plan
    baseline = await store.content.baseline(plan.baseline) if plan.baseline else None
    if check_lane(snapshot.suite, plan.lane).baseline:
        options = msgspec.structs.replace(options, baseline=None)  # It never had a say.
    _check_same_choices(run, options, snapshot.case_count, baseline)
    if options.budget_usd is not None:
        plan = msgspec.structs.replace(plan, budget_usd=options.budget_usd)
        check_budget(snapshot.suite, plan)
    services = [name for name in await store.leases.live() if not name.startswith(RUN_LEASE)]
    if run.served and run.state != "decided" and services:
        if plan != run.plan:
            raise BadInput(f"The services are still doing run {run.id}, so its budget is fixed.")
        return await _watch(store, run)
    if run.served and await _has_services(store):
        return await _watch(store, await store.runs.resume(run, plan, served=True))
    _check_targets(snapshot.suite, plan, Path(snapshot.folder), None)
    await _take_over(store, run)
    return await _do(store, await store.runs.resume(run, plan, served=False))


def _check_same_choices(run: Run, options: Options, cases: int, baseline: Baseline | None) -> None:
    """The command that started a run may be repeated with `--resume`, but not changed."""
    plan, given = run.plan, options.baseline
    differs = {
        "--target": options.targets and set(options.targets) != set(plan.targets),
        "--limit": options.limit is not None and min(options.limit, cases) != plan.cases,
        "--baseline": given and given.outcomes.identity() != (baseline and baseline.identity()),
        "--repeats": options.repeats not in (None, plan.repeats),
        "--no-judge": plan.judge and not options.judge,
        "--lane": options.lane not in (None, plan.lane or DEFAULT_LANE),
        "--subject": options.subject not in (None, plan.subject),
        "--cache": options.cache not in (None, plan.cache),
    }
    if flags := [flag for flag, differing in differs.items() if differing]:
        raise BadInput(
            f"Run {run.id} was started with another {', '.join(flags)}. "
            "A resume can change only --budget-usd; start a new run for the rest."
        )


async def _has_services(store: Store) -> bool:
    if settings().amqp_url is None:
        return False
    if "reconciler" in await store.leases.live():
        return True
    note("No services are running on CALIBRANT_AMQP_URL, so this process does the run.")
    return False


def _check_targets(spec: Suite, plan: Plan, folder: Path, file: str | None) -> None:
    if problems := [
        Problem(problem, file, field=field)
        for field, target in called(spec, plan)
        for problem in target_problems(target, folder)
    ]:
        raise BadInput(problems)


async def _take_over(store: Store, run: Run) -> None:
    """Free the rows that an earlier process held, once it is certain that it has ended."""
    patience = asyncio.get_running_loop().time() + settings().lease_s
    while (holder := (await store.leases.live()).get(RUN_LEASE + run.id)) and not _has_ended(
        holder
    ):
        if asyncio.get_running_loop().time() > patience:
            raise BadInput(f"Run {run.id} is still being done by the process {holder}.")
        await asyncio.sleep(0.2)
    if holder:
        await store.leases.drop(holder)
    await store.work.evict(run, await store.work.holders(run))


def _has_ended(holder: str) -> bool:
    host, pid, _ = holder.split("/")
    if host != socket.gethostname():
        return False
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        pass
    return False


async def _do(store: Store, run: Run) -> Run:
    node = Node(settings(), store, MemoryBus(), only=run.id)
    services = [name for name in WORKERS if name != "judge" or run.plan.judge]
    async with AsyncExitStack() as stack:
        stop = stack.enter_context(stop_signal())
        # What an agent in this process prints must not land among the results.
        stack.enter_context(redirect_stdout(sys.stderr))
        await stack.enter_async_context(node.alive(RUN_LEASE + run.id))
        await stack.enter_async_context(working(node, services))
        run = await _follow(store, run, stop, node)
        if stop.is_set():
            note("Stopping: waiting for the calls in flight. Press Ctrl-C again to abandon them.")
    remedy = f"Carry on with `calibrant run --resume {run.id}`."
    if run.state == "decided":
        return run
    if fault := node.lasting_fault:
        cause = fault if isinstance(fault, CalibrantError) else repr(fault)
        raise CalibrantError(f"The run stopped. {cause}\n{remedy}") from fault
    raise Interrupted(f"Interrupted. {remedy}")


async def _watch(store: Store, run: Run) -> Run:
    with stop_signal() as stop:
        run = await _follow(store, run, stop, None)
    if run.state != "decided":
        raise Interrupted(f"The services carry on. `calibrant cancel {run.id}` stops them.")
    return run


async def _follow(store: Store, run: Run, stop: asyncio.Event, node: Node | None) -> Run:
    """Show progress until the run is decided, or the person or a fault here stops it."""
    with progress(run.id, run.plan.rows) as show:
        while run.state != "decided" and not stop.is_set() and not (node and node.lasting_fault):
            await asyncio.sleep(_LOOK_S)
            told, run = run.stopped_targets, await store.runs.get(run.id)
            show(run.done)
            for name in run.stopped_targets.keys() - told.keys():
                note(f"Target {name} is stopped: {run.stopped_targets[name]}")
    return run
