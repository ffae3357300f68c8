"""The operations that find, follow, read and cancel runs."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Annotated, get_args

import msgspec
from aiohttp import web

from calibrant.client.bodies import RunPage
from calibrant.services.api.decoding import read_query
from calibrant.services.api.intake import run_named
from calibrant.services.api.routes.exchange import INTAKE, as_json
from calibrant.services.api.streaming import stream
from calibrant.shared.errors import BadInput, Forbidden
from calibrant.shared.files.problems import excerpt
from calibrant.shared.report.files import FILES, render, results_of
from calibrant.shared.runs import Run, RunStatus
from calibrant.shared.store.run_list import Label, RunFilter

_LOOK_S = 0.2
_QUIET_S = 10
_STREAMED = {
    "Cache-Control": "no-store",
    "X-Accel-Buffering": "no",
    # A report quotes models. Whatever got into it must not act with its reader's token.
    "Content-Security-Policy": "sandbox allow-scripts",
    "X-Content-Type-Options": "nosniff",
}


class RunQuery(RunFilter, frozen=True, kw_only=True):
    limit: Annotated[int, msgspec.Meta(ge=1, le=200)] = 50
    after: str = ""


async def list_runs(request: web.Request) -> web.Response:
    """List runs, newest first. `ignored` names the parameters that are unknown or repeated."""
    for name in "verdict", "lane", "subject", "monitor":
        # With `subject=$UNSET`, any other subject's pass would be taken for its own.
        if request.query.get(name) == "":
            raise BadInput(f"The filter `{name}` is empty. Give it a value, or leave it out.")
    if (verdict := request.query.get("verdict")) not in (None, *(known := get_args(Label))):
        raise BadInput(f"There is no verdict {excerpt(verdict)}. Use {', '.join(known)}.")
    query = read_query(request.query, RunQuery)
    page = await request[INTAKE].store.run_list.page(
        query, limit=query.limit, after=query.after or None, ungated_pass=True
    )
    shown = [RunStatus.of(run) for run in page.runs]
    following = shown[-1].run if shown and page.older > 0 else None
    ignored = {
        name
        for name in request.query
        if name not in RunQuery.__struct_fields__ or len(set(request.query.getall(name))) > 1
    }
    return as_json(RunPage(shown, following, sorted(ignored)))


async def get_run(request: web.Request) -> web.Response:
    """A run's state, and how many of its rows are done."""
    return as_json(RunStatus.of(await _run(request)))


async def follow_run(request: web.Request) -> web.StreamResponse:
    """Server-sent `progress` events, each a RunStatus, from now until the run is decided."""
    node = request[INTAKE].node

    async def events(run: Run) -> AsyncIterator[bytes]:
        told, told_at = None, 0.0
        while not node.stopping:
            # Saying the same again keeps a proxy from closing a quiet connection.
            if run != told or time.monotonic() > told_at + _QUIET_S:
                yield b"event: progress\ndata: %b\n\n" % msgspec.json.encode(RunStatus.of(run))
                told, told_at = run, time.monotonic()
            if run.state == "decided":
                return
            await asyncio.sleep(_LOOK_S)
            run = await request[INTAKE].store.runs.get(run.id)

    return await stream(request, events(await _run(request)), "text/event-stream", _STREAMED)


async def cancel_run(request: web.Request) -> web.Response:
    """Make no new calls for a run. It still ends in a verdict."""
    run = await own_run(request, "cancel")
    await request[INTAKE].store.runs.cancel(run, request[INTAKE].caller.name)
    return await get_run(request)


async def get_scorecard(request: web.Request) -> web.Response:
    """The scorecard of a decided run."""
    scorecard, _ = await results_of(request[INTAKE].store, await _run(request))
    return as_json(scorecard)


async def get_verdict(request: web.Request) -> web.Response:
    """The verdict of a decided run."""
    _, verdict = await results_of(request[INTAKE].store, await _run(request))
    return as_json(verdict)


async def get_rows(request: web.Request) -> web.StreamResponse:
    """The rows stored so far, as rows.jsonl has them: one Row a line."""
    return await _file(request, "rows.jsonl")


async def get_file(request: web.Request) -> web.StreamResponse:
    """One of the files that `--out` writes, or rows.csv."""
    return await _file(request, request.match_info["name"])


async def _run(request: web.Request) -> Run:
    store, caller = request[INTAKE].store, request[INTAKE].caller
    run = await run_named(store, request.match_info["run"])
    if run.caller != caller.name and "read" not in caller.scopes:
        raise Forbidden("Without the read scope, a token sees only the runs that it submitted.")
    return run


async def own_run(request: web.Request, verb: str) -> Run:
    run, caller = await _run(request), request[INTAKE].caller
    if run.caller != caller.name and "admin" not in caller.scopes:
        raise Forbidden(f"Only its submitter or an admin can {verb} a run.")
    return run


async def _file(request: web.Request, name: str) -> web.StreamResponse:
    chunks = render(request[INTAKE].store, await _run(request), name)
    return await stream(request, chunks, FILES.get(name, ""), _STREAMED)
