"""One run: its page, its files, and an answer in full."""

from contextlib import suppress
from typing import Annotated, Literal

import msgspec
from aiohttp import web

from calibrant.services.api.pages.responses import Page, headers, html
from calibrant.shared.episodes import is_episode
from calibrant.shared.errors import BadInput, NotFound
from calibrant.shared.report.files import FILES, render
from calibrant.shared.report.pages.listing import Listing
from calibrant.shared.report.pages.paging import find_cases
from calibrant.shared.report.pages.run_view import run_page
from calibrant.shared.report.pages.states import state_of
from calibrant.shared.report.selection import Selection
from calibrant.shared.report.transcript import as_text
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.store import Store

Position = Annotated[int, msgspec.Meta(ge=0)]


async def _run(store: Store, request: web.Request) -> web.StreamResponse:
    try:
        fields = dict(request.query)
        start = msgspec.convert(fields.pop("start", 0), Position, strict=False)
        search = msgspec.convert(fields.pop("search", ""), Literal["", "all"])
        selection = msgspec.convert(fields, Selection)
    except msgspec.ValidationError as error:
        raise BadInput(f"That is not a filter of cases: {error}.") from error
    run = await store.runs.get(request.match_info["run"])
    verdict = await store.results.verdict(run)
    card = await store.results.scorecard(run) if verdict else None
    state = await state_of(store, run, decided=verdict is not None)
    listing = await Listing.of(store, run, card, verdict)
    cases, paging = await find_cases(listing, selection, start, whole=search == "all")
    content = listing, card, verdict, state, cases, paging, tuple(FILES)
    return html(run_page(*content, baseline_run=await _baseline_run(store, card)))


async def _baseline_run(store: Store, card: Scorecard | None) -> str | None:
    """None if it is not in this store: it was pruned, or its folder was made elsewhere."""
    if card and card.comparison:
        with suppress(NotFound):
            run = await store.runs.get(card.comparison.baseline)
            # A folder may go by the name `latest`, which here means another run.
            return run.id if run.id == card.comparison.baseline else None
    return None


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
