"""One run: its page, its files, and an answer in full."""

from typing import Annotated

import msgspec
from aiohttp import web

from calibrant.services.api.pages.responses import Page, headers, html
from calibrant.shared.episodes import is_episode
from calibrant.shared.errors import BadInput, NotFound
from calibrant.shared.report.files import FILES, render
from calibrant.shared.report.pages.paging import find_cases
from calibrant.shared.report.pages.run_view import run_page
from calibrant.shared.report.pages.states import state_of
from calibrant.shared.report.selection import Facets, Selection
from calibrant.shared.report.transcript import as_text
from calibrant.shared.store import Store

Position = Annotated[int, msgspec.Meta(ge=0)]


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
    state = await state_of(store, run, decided=verdict is not None)
    judge = snapshot.suite.judge
    facets = Facets(card, judge.agreement.pass_mark if judge else None)
    cases, paging = await find_cases(store, run, snapshot, facets, selection, start)
    return html(run_page(run, snapshot, card, verdict, state, cases, paging, tuple(FILES)))


async def _answer(store: Store, request: web.Request) -> web.StreamResponse:
    run, number = await store.runs.get(request.match_info["run"]), int(request.match_info["number"])
    stop = min(number + 1, run.plan.rows)
    for row in [row async for row in store.rows.stream(run, number, stop)]:
        text = as_text(row) if is_episode(row) else row.output
        return web.Response(text=text, content_type="text/plain", headers=headers())
    raise NotFound(f"Run {run.id} has no answer {number}.")


async def _file(store: Store, request: web.Request) -> web.StreamResponse:
    run, name = await store.runs.get(request.match_info["run"]), request.match_info["name"]
    chunks = render(store, run, name)
    first = await anext(chunks, b"")
    disposition = {"Content-Disposition": f'attachment; filename="{name}"'}
    response = web.StreamResponse(headers=headers() | disposition)
    response.content_type, response.charset = FILES[name], "utf-8"
    await response.prepare(request)
    await response.write(first)
    async for chunk in chunks:
        await response.write(chunk)
    return response


PAGES: dict[str, Page] = {
    "/runs/{run}": _run,
    "/runs/{run}/files/{name}": _file,
    r"/runs/{run}/answers/{number:[0-9]{1,12}}": _answer,
}
