"""A run's preparation and its refusals, without the run."""

from collections.abc import Callable

from msgspec.structs import replace

from calibrant.services.engine import remote as server
from calibrant.services.engine import runs
from calibrant.services.engine.core import Engine, open_engine
from calibrant.services.engine.own_answers import as_answered_here, kept_run
from calibrant.shared.callables import Callables
from calibrant.shared.pipeline.dry_run import dry_run_of
from calibrant.shared.pipeline.run_setup import Options
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.dry_run import DryRun, total_usd
from calibrant.shared.suite.loading import LoadedSuite

_ANSWERING = ("target", "user")


async def evaluate(engine: Engine, asked: runs.Invocation) -> DryRun:
    what, options = await runs.resolve(engine, asked)
    if isinstance(what, Run):
        return await _rest_of(engine, what, options, asked.callables)
    plan, _ = await runs.prepare(engine, what, options)
    return await dry_run_of(engine.store, plan)


async def _rest_of(engine: Engine, run: Run, options: Options, callables: Callables) -> DryRun:
    plan, _ = await runs.prepare_resume(engine, run, options, callables)
    await engine.store.runs.check_resume(run, plan)
    return await dry_run_of(engine.store, plan, run)


async def on_server(
    remote: server.Remote,
    own_suite: Callable[[], LoadedSuite | str],
    options: Options,
    baseline: str | None,
    resume: str | None,
    *,
    named: bool,
) -> DryRun:
    if resume and (then := await server.kept_for(remote, resume)):
        options, baseline = server.as_first_asked(then, options, baseline)
    elif resume:
        before = await remote.client.status(resume)
        same = server.same_request(remote, before, own_suite if named else None, options, baseline)
        return await remote.client.dry_resume(resume, options.budget_usd, same_as=same)
    request, _, own = await server.agree(remote, own_suite(), options, baseline, resume)
    theirs = await remote.client.dry_run(request)
    if own is None:
        return theirs
    suite, options = as_answered_here(request, own.suite, own.cache, own.destination)
    async with open_engine(remote.settings, remote.observer) as engine:
        if resume is None:
            mine = await evaluate(engine, runs.Invocation(options, suite=suite))
        elif (run := await kept_run(engine, resume, suite, options)).state != "decided":
            budget = Options(budget_usd=request.budget_usd)
            mine = await _rest_of(engine, run, budget, suite.callables)
        else:
            return theirs
    # To the server, the targets that answer here are recordings.
    rest = (c for c in theirs.calls if c.target not in mine.targets or c.role not in _ANSWERING)
    calls = tuple(sorted((*mine.calls, *rest), key=lambda each: theirs.targets.index(each.target)))
    return replace(theirs, calls=calls, usd=total_usd(calls), resumes=resume)
