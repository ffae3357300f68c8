"""A resume over HTTP. The run keeps its pinned suite, and is held to today's rules."""

import asyncio
from contextlib import suppress
from decimal import Decimal

from aiohttp import web
from msgspec.structs import replace

from calibrant.client.bodies import Acceptable, Resumption
from calibrant.services.api.access import check_access
from calibrant.services.api.decoding import check_amount
from calibrant.services.api.grants import check_grant
from calibrant.services.api.intake import Intake, choices_of
from calibrant.services.api.request_answers import was_brought
from calibrant.services.api.routes.exchange import INTAKE, as_json, read_as
from calibrant.services.api.routes.runs import own_run
from calibrant.services.api.suites.shared_targets import under_shared_limits, with_shared
from calibrant.shared.errors import BadInput, Conflict, Forbidden, Problem
from calibrant.shared.files.problems import excerpt
from calibrant.shared.gate.lanes import check_lane
from calibrant.shared.hashing import digest
from calibrant.shared.logs import log
from calibrant.shared.messages import RunRequest
from calibrant.shared.operator.model import Access
from calibrant.shared.pipeline.baselines import Source
from calibrant.shared.pipeline.budgets import check_team_budget
from calibrant.shared.pipeline.resuming import check_same_choices, to_the_end, with_budget
from calibrant.shared.pipeline.run_setup import called
from calibrant.shared.runs import Plan, Run, RunStatus
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.suite.loading import LoadedSuite
from calibrant.shared.suite.spec import Suite
from calibrant.shared.suite.targets import Target

_KEYS = ("api_key_env", "api_key_command", "headers_env", "secrets_env")


async def resume_run(request: web.Request) -> web.Response:
    """Do what a decided run did not score: 202 with a new revision, else 200."""
    intake, (run, asked) = request[INTAKE], await _read(request)
    if run.state == "decided" and asked.revision not in (None, run.revision):
        return as_json(RunStatus.of(run))
    if plan := await _next_plan(intake, run, asked):
        resumed = await intake.store.runs.resume(run, plan, served=True, by=intake.caller.name)
        log.info("run resumed", run=run.id, revision=resumed.revision, caller=intake.caller.name)
    elif run.state == "decided":  # Another resume may have just taken its rows.
        resumed = await intake.store.runs.get(run.id)
    else:
        resumed = run
    return as_json(RunStatus.of(resumed), 202 if resumed.revision > run.revision else 200)


async def check_resume(request: web.Request) -> web.Response:
    """Refuse a resume as POST /v1/runs/{run}/resume would, or say what it has left to do."""
    intake, (run, asked) = request[INTAKE], await _read(request)
    plan = await _next_plan(intake, run, asked) or run.plan
    await intake.store.runs.check_resume(run, plan)
    dry = await intake.dry_run(plan, run)
    return as_json(Acceptable(dry.targets, dry.rows, dry))


async def _read(request: web.Request) -> tuple[Run, Resumption]:
    intake, run = request[INTAKE], await own_run(request, "resume")
    asked = Resumption()
    if request.body_exists:
        asked = await read_as(request, Resumption)
    check_amount(asked.budget_usd, "budget_usd")
    if asked.same_as:
        await _check_same(intake, run, asked.same_as)
    if asked.revision is not None and asked.revision > run.revision:
        raise Conflict(f"Run {run.id} has no revision {asked.revision}.")
    return run, asked


async def _check_same(intake: Intake, run: Run, request: RunRequest) -> None:
    store, place = intake.store, intake.catalogue.place(request.suite)
    if request.suite != run.plan.suite and place.full_name != run.plan.full_name:
        raise Conflict(f"Run {run.id} is of {run.plan.suite}, not of {excerpt(request.suite)}.")
    source = None
    if isinstance(request.baseline, str):
        source = await intake.baseline(request.baseline, run.plan, own_measures_only=False)
    elif request.baseline:
        source = Source(request.baseline)
    options = replace(choices_of(request), baseline=source)
    await check_same_choices(store, run, options, await store.content.snapshot(run.plan.snapshot))


async def _next_plan(intake: Intake, run: Run, asked: Resumption) -> Plan | None:
    """None if no new revision is needed."""
    if not run.plan.evaluates:
        once = "A window is scored once."
        remedy = once if run.plan.monitor else "Carry on where it was started."
        raise Conflict(Problem(f"run {run.id} was made for {run.plan.made_for}", remedy=remedy))
    if not run.served:
        message = f"run {run.id} belongs to a `calibrant run` process, with its own files and keys"
        raise Conflict(Problem(message, remedy="Resume it there, without --server."))
    if run.state != "decided":
        if asked.budget_usd not in (None, run.plan.budget_usd):
            raise Conflict(f"The services are still doing run {run.id}, so its budget is fixed.")
        return None
    if not (run.plan.stopped_early or await intake.store.runs.has_retries(run)):
        return None
    plan = to_the_end(run, await intake.store.content.snapshot(run.plan.snapshot))
    return await _allowed_today(intake, plan, asked.budget_usd)


async def _allowed_today(intake: Intake, plan: Plan, budget_usd: Decimal | None) -> Plan:
    catalogue = intake.catalogue
    place = catalogue.place(plan.full_name)
    today, pinned = await catalogue.suite(place), await intake.store.content.snapshot(plan.snapshot)
    await _check_access(intake, plan, pinned, today, catalogue.access(place))
    await _check_lanes_baseline(intake, plan, pinned.suite)
    source = today
    if pinned.version:
        # A push withdraws no model. The old version fails to load if the operator has.
        with suppress(BadInput):
            source = await catalogue.suite(place, pinned.version.version)
    offered = await asyncio.to_thread(with_shared, catalogue.operator, source, plan.targets)
    _check_offered(plan, pinned.suite, offered.spec)
    # The suite may have been given to another team, which then pays, and lends its variables.
    if place.team and not place.has_files:
        place = place._replace(grant=plan.grant)  # The pinned suite may still have had code.
    plan = under_shared_limits(catalogue.operator, place.claim(plan), pinned.suite)
    check_grant(pinned.suite, plan, pinned.guests or ())
    await check_team_budget(intake.store, pinned.suite, plan, pinned.unlisted or {})
    return with_budget(plan, pinned, _budget(plan, budget_usd, today.spec.budget_usd))


async def _check_access(
    intake: Intake, plan: Plan, pinned: Snapshot, today: LoadedSuite, access: Access
) -> None:
    """As for the request that would start such a run today."""
    baseline = await intake.store.content.baseline(plan.baseline) if plan.baseline else None
    request = RunRequest(
        request_id="resume",
        suite=plan.suite,
        answers={name: () for name in plan.targets if was_brought(pinned.suite.targets[name])},
        lane=plan.lane,
        repeats=plan.repeats,
        baseline=plan.baseline_place or baseline,
    )
    own_measures_only = check_access(request, today, access)
    if own_measures_only and plan.baseline_place and baseline and not baseline.made.named:
        await intake.baseline(plan.baseline_place, plan, own_measures_only)


async def _check_lanes_baseline(intake: Intake, plan: Plan, spec: Suite) -> None:
    """A pass against the run that the name once stood for could hide a regression from today's."""
    name = check_lane(spec, plan.lane).baseline
    today = await intake.store.baselines.current(plan.full_name, name) if name else None
    if today and plan.baseline_place not in (None, today.run):
        message = f"the lane's baseline `{name}` has moved to run {today.run} since this run began"
        raise Conflict(Problem(message, remedy="Start a new run."))


def _check_offered(plan: Plan, then: Suite, today: Suite) -> None:
    """By definition, since a name may have come to mean something else."""
    still = replace(plan, targets=tuple(name for name in plan.targets if name in today.targets))
    offered = {_definition(target) for _, target in called(today, still)}
    if gone := [
        place for place, target in called(then, plan) if _definition(target) not in offered
    ]:
        message = f"the server no longer offers you {', '.join(gone)} as the run had it"
        raise Forbidden(Problem(message, remedy="Start a new run."))


def _definition(target: Target) -> str:
    """What is called, and with whose key."""
    return digest([target.identity(), [getattr(target, name, None) for name in _KEYS]])


def _budget(plan: Plan, asked: Decimal | None, most: Decimal | None) -> Decimal | None:
    if asked is None:
        return min((usd for usd in (plan.budget_usd, most) if usd is not None), default=None)
    if most is not None and asked > most:
        raise Forbidden(f"A resume cannot raise the budget above the suite's {most} USD.")
    return asked
