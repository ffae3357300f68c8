"""The browser's views of the store: runs, one run, and a suite's trend."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Annotated

import msgspec
from aiohttp import web

from calibrant.shared.episodes import is_episode
from calibrant.shared.errors import BadInput, Conflict, NotFound
from calibrant.shared.report.files import FILES, render
from calibrant.shared.report.pages import views
from calibrant.shared.report.pages.paging import find_cases
from calibrant.shared.report.selection import Facets, Selection
from calibrant.shared.report.transcript import as_text
from calibrant.shared.runs import Run
from calibrant.shared.store import Store

_RUNS = 50
_REFUSALS = {NotFound: (404, "Not found"), Conflict: (409, "Not yet")}

Page = Callable[[Store, web.Request], Awaitable[web.StreamResponse]]
Position = Annotated[int, msgspec.Meta(ge=0)]


def page_routes(store: Store) -> list[web.RouteDef]:
    pages: dict[str, Page] = {
        "/": _runs,
        "/runs/{run}": _run,
        "/runs/{run}/files/{name}": _file,
        r"/runs/{run}/answers/{number:[0-9]{1,12}}": _answer,
        "/suites/{name}": _suite,
    }
    return [web.get(path, partial(_handle, page, store)) for path, page in pages.items()]


async def _handle(page: Page, store: Store, request: web.Request) -> web.StreamResponse:
    try:
        # PostgreSQL takes no NUL in a query, and no name holds one.
        if not (request.path + request.query.get("after", "")).isprintable():
            raise NotFound("Nothing has that name.")
        return await page(store, request)
    except BadInput as error:
        status, title = _REFUSALS.get(type(error), (400, "Bad request"))
        return _html(views.error_page(title, str(error)), status)


async def _runs(store: Store, request: web.Request) -> web.StreamResponse:
    runs = await store.runs.page(limit=_RUNS + 1, after=request.query.get("after"))
    older = runs[_RUNS - 1].id if len(runs) > _RUNS else None
    return _html(views.runs_page(runs[:_RUNS], await _ungated(store, runs), older))


async def _suite(store: Store, request: web.Request) -> web.StreamResponse:
    suite = request.match_info["name"]
    found = await store.runs.page(limit=4 * _RUNS, suite=suite)
    if not (runs := [run for run in found if run.plan.evaluates][:_RUNS]):
        raise NotFound(f"No run has evaluated a suite named {suite!r}.")
    cards = {run.id: card for run in runs if (card := await store.results.scorecard(run))}
    return _html(views.suite_page(suite, runs, await _ungated(store, runs), cards))


async def _ungated(store: Store, runs: Sequence[Run]) -> set[str]:
    """The runs whose `pass` says only that every row was scored."""
    verdicts = {run.id: await store.results.verdict(run) for run in runs if run.outcome == "pass"}
    return {run for run, verdict in verdicts.items() if verdict and not verdict.gated}


async def _run(store: Store, request: web.Request) -> web.StreamResponse:
    try:
        fields = dict(request.query)
        start = msgspec.convert(fields.pop("start", 0), Position, strict=False)
        selection = msgspec.convert(fields, Selection)
    except msgspec.ValidationError as error:
        raise BadInput(f"That is not a filter of cases: {error}.") from error
    run = await store.runs.get(request.match_info["run"])
    snapshot = await store.content.snapshot(run.plan.snapshot)
    verdict = await store.results.verdict(run)
    card = await store.results.scorecard(run) if verdict else None
    judge = snapshot.suite.judge
    facets = Facets(card, judge.agreement.pass_mark if judge else None)
    cases, paging = await find_cases(store, run, snapshot, facets, selection, start)
    return _html(views.run_page(run, snapshot, card, verdict, cases, paging, tuple(FILES)))


async def _answer(store: Store, request: web.Request) -> web.StreamResponse:
    run, number = await store.runs.get(request.match_info["run"]), int(request.match_info["number"])
    stop = min(number + 1, run.plan.rows)
    for row in [row async for row in store.rows.stream(run, number, stop)]:
        text = as_text(row) if is_episode(row) else row.output
        return web.Response(text=text, content_type="text/plain", headers=_headers())
    raise NotFound(f"Run {run.id} has no answer {number}.")


async def _file(store: Store, request: web.Request) -> web.StreamResponse:
    run, name = await store.runs.get(request.match_info["run"]), request.match_info["name"]
    chunks = render(store, run, name)
    first = await anext(chunks, b"")
    disposition = {"Content-Disposition": f'attachment; filename="{name}"'}
    response = web.StreamResponse(headers=_headers() | disposition)
    response.content_type, response.charset = FILES[name], "utf-8"
    await response.prepare(request)
    await response.write(first)
    async for chunk in chunks:
        await response.write(chunk)
    return response


def _html(page: str, status: int = 200) -> web.Response:
    return web.Response(text=page, status=status, content_type="text/html", headers=_headers())


def _headers() -> dict[str, str]:
    return {
        "Content-Security-Policy": f"{views.content_policy()}; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-store",
    }
