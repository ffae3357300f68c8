"""A run on a server: the server runs its own targets, and grades the answers of yours."""

import asyncio
import dataclasses
import os
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from calibrant.client import Client, RunRequest, RunStatus, Scorecard, SuiteInfo, Verdict
from calibrant.services.engine.core import Observer, open_engine
from calibrant.services.engine.output import staged
from calibrant.services.engine.own_answers import answer_here, with_answers_of
from calibrant.services.engine.preflight import (
    baseline_to_send,
    check_lane_offered,
    check_unchanged,
    divide_targets,
    earlier_run,
    rehearse,
)
from calibrant.shared.errors import (
    BadInput,
    CalibrantError,
    Forbidden,
    Interrupted,
    NotFound,
    Problem,
    Unavailable,
)
from calibrant.shared.gate.verdict import DEFAULT_LANE
from calibrant.shared.pipeline.baselines import from_folder
from calibrant.shared.pipeline.narrowing import narrowed
from calibrant.shared.pipeline.run_setup import Options, no_cache
from calibrant.shared.report.files import OUT_FILES
from calibrant.shared.rows import UNCOVERED
from calibrant.shared.runs import Destination
from calibrant.shared.settings import Settings
from calibrant.shared.suite.loading import LoadedSuite


@dataclasses.dataclass(frozen=True)
class Remote:
    """A server, and what it takes to answer here. The store is opened only if a target does."""

    client: Client
    url: str
    settings: Settings
    observer: Observer


class OwnPart(NamedTuple):
    """What it takes to answer a request's `answers` here."""

    suite: LoadedSuite
    cache: bool | None
    destination: Destination


async def run_on_server(
    remote: Remote,
    suite: LoadedSuite | str,
    options: Options,
    baseline: str | None,
    out: Path | None,
    kept: str | None = None,
) -> tuple[Scorecard, Verdict]:
    """`suite` is the user's own copy, or the name of the server's.

    `kept` is a run in the store here, which made answers that did not reach the server.
    """
    client, observer = remote.client, remote.observer
    request, theirs, own = await agree(remote, suite, options, baseline, kept)
    if own is None:
        return await _results(remote, await client.submit(request), out)
    async with open_engine(remote.settings, observer) as engine:
        made = await answer_here(engine, request, own.suite, own.cache, own.destination, kept)
        request = await with_answers_of(engine.store, made, request, own.suite)
    try:
        check_unchanged(theirs, await client.suite(request.suite), request.targets or ())
        run = await client.submit(request, max_body_bytes=theirs.max_body_bytes)
    except CalibrantError as error:
        raise _saying_too(error, observer.how_to_send(made.id, remote.url)) from error
    return await _results(remote, run, out)


async def agree(
    remote: Remote,
    suite: LoadedSuite | str,
    options: Options,
    baseline: str | None,
    kept: str | None,
) -> tuple[RunRequest, SuiteInfo, OwnPart | None]:
    """The request, still without its answers. Nothing has been called or started."""
    client, observer = remote.client, remote.observer
    local, name = None if isinstance(suite, str) else suite, _name(suite)
    theirs = await client.suite(name)
    there, here = divide_targets(local, theirs, options, observer)
    if there and options.cache is not None:
        observer.warn("--cache and --no-cache apply only to the targets that answer here.")
    budget = options.budget_usd
    request = replace(
        _request(name, options),
        # Only the server knows all of a suite that is not here: a push may have kept some local.
        targets=there if local or options.targets else None,
        cases_hash=theirs.hashes["cases"],
        repeats=options.repeats or (local.spec.repeats if local else theirs.repeats),
        budget_usd=local.spec.budget_usd if local and budget is None else budget,
    )
    check_lane_offered(request, theirs, here)
    if baseline:
        request = replace(request, baseline=await baseline_to_send(client, baseline, local, theirs))
    if not (local and here):
        if kept:
            raise BadInput(f"No target answers here, so the answers of run {kept} have no use.")
        return request, theirs, None

    targets = local.spec.targets
    families = {name: family for name in here if (family := targets[name].family)}
    request = replace(request, answers=dict.fromkeys(here, ()), families=families)
    await rehearse(client, request, theirs)
    # The server chooses by the same rule, from the same cases and the same earlier run.
    chosen = replace(options, targets=(*there, *here), stop_early=False)
    local = await narrowed(local, chosen, partial(earlier_run, client))
    cache = options.cache
    if theirs.lanes[request.lane or DEFAULT_LANE].baseline:
        cache = no_cache(cache)
    destination = Destination(url=remote.url, lane=options.lane, baseline=baseline)
    return request, theirs, OwnPart(local, cache, destination)


async def evaluate_on_server(
    remote: Remote,
    own_suite: Callable[[], LoadedSuite | str],
    options: Options,
    baseline: str | None,
    run_id: str | None,
    out: Path | None,
    *,
    named: bool = False,
) -> tuple[Scorecard, Verdict]:
    """Start a run, or resume `run_id`: the server's, or one here whose answers it has yet to get.

    Unless the user has `named` a suite, `own_suite` is only a default, which the run need not have.
    """
    client, observer = remote.client, remote.observer
    if not run_id:
        return await run_on_server(remote, own_suite(), options, baseline, out)
    if then := await kept_for(remote, run_id):
        options, baseline = as_first_asked(then, options, baseline)
        return await run_on_server(remote, own_suite(), options, baseline, out, run_id)
    before = await client.status(run_id)
    same = same_request(remote, before, own_suite if named else None, options, baseline)
    run = await client.resume(run_id, options.budget_usd, same_as=same)
    if before.state == run.state == "decided" and run.revision == before.revision:
        observer.warn(f"Run {run.run} had nothing to retry, so no target was asked again.")
    scorecard, verdict = await _results(remote, run, out)
    if verdict.verdict != "pass":
        rows = client.rows(run_id)
        if names := {row.target async for row in rows if row.replayed and row.status in UNCOVERED}:
            observer.warn(
                f"The server cannot ask {', '.join(sorted(names))} again: it has only the answers "
                "that it was given. Start a new run for those that are missing."
            )
    return scorecard, verdict


def as_first_asked(
    then: Destination, options: Options, baseline: str | None
) -> tuple[Options, str | None]:
    """To forget an option must not get the answers a laxer gate."""
    return replace(options, lane=options.lane or then.lane), baseline or then.baseline


def same_request(
    remote: Remote,
    run: RunStatus,
    named_suite: Callable[[], LoadedSuite | str] | None,
    options: Options,
    baseline: str | None,
) -> RunRequest:
    """The choices that a run must have been started with, to be resumed."""
    if options.cache is not None:
        remote.observer.warn("--cache and --no-cache do not apply to a run on a server.")
    request = _request(_name(named_suite()) if named_suite else run.suite, options)
    if baseline and os.path.isdir(baseline):  # noqa: PTH112
        return replace(request, baseline=from_folder(Path(baseline)).outcomes)
    return replace(request, baseline=baseline)


async def kept_for(remote: Remote, run_id: str) -> Destination | None:
    with suppress(NotFound, Forbidden):
        # A server that shares the store here has such a run too, but nobody submitted it.
        if (await remote.client.status(run_id)).caller:
            return None
    with suppress(NotFound):
        async with open_engine(remote.settings, remote.observer, reading=True) as engine:
            return (await engine.store.runs.get(run_id)).plan.for_server or None
    return None


def _name(suite: LoadedSuite | str) -> str:
    return suite if isinstance(suite, str) else suite.spec.name


def _request(suite: str, options: Options) -> RunRequest:
    return RunRequest(
        request_id=uuid.uuid4().hex,
        suite=suite,
        targets=options.targets or None,
        lane=options.lane,
        subject=options.subject,
        cases=options.cases,
        tags=options.tags,
        failed=options.failed,
        sample=options.sample,
        seed=options.seed,
        stop_early=options.stop_early,
        limit=options.limit,
        repeats=options.repeats,
        judge=options.judge,
    )


def _saying_too(error: CalibrantError, text: str) -> CalibrantError:
    if isinstance(error, BadInput):
        return type(error)([*error.problems, Problem(text)])
    return type(error)(f"{error}\n{text}")


async def _results(remote: Remote, run: RunStatus, out: Path | None) -> tuple[Scorecard, Verdict]:
    verdict = await _follow(remote, run)
    if out:
        await download_out(remote.client, run.run, out)
    return await remote.client.scorecard(run.run), verdict


async def download_out(client: Client, run: str, out: Path) -> None:
    with staged(out) as folder:
        for name in OUT_FILES:
            await client.download(run, name, folder / name)


async def _follow(remote: Remote, run: RunStatus) -> Verdict:
    """Show progress until there is a verdict, or the person stops waiting for it."""
    told: set[str] = set()
    url = f"{remote.url.rstrip('/')}/v1/runs/{run.run}"
    with remote.observer.watching(run.run, run.rows) as (advance, stop):

        def on_status(status: RunStatus) -> None:
            advance(status.done)
            for name in status.stopped_targets.keys() - told:
                remote.observer.note(f"Target {name} is stopped: {status.stopped_targets[name]}")
                told.add(name)

        waiting = asyncio.create_task(remote.client.wait(run.run, on_status))
        stopping = asyncio.create_task(stop.wait())
        await asyncio.wait([waiting, stopping], return_when=asyncio.FIRST_COMPLETED)
        stopping.cancel()
        if waiting.cancel():
            raise Interrupted(
                "The server carries on. To cancel the run:\n"
                f"  calibrant cancel {run.run} --server {remote.url}"
            )
    try:
        return waiting.result()
    except Unavailable as error:
        raise Unavailable(f"{error}\nThe run may still finish. See {url}") from error
