"""One run: its page, its files, and an answer in full."""

from typing import Annotated, Literal

import msgspec
from aiohttp import web
from msgspec import UNSET
from msgspec.structs import replace

from calibrant.services.api.pages.responses import Page, headers, html
from calibrant.services.api.streaming import stream
from calibrant.shared.episodes import is_episode
from calibrant.shared.errors import BadInput, NotFound
from calibrant.shared.report.entries import answer_entries, case_entries
from calibrant.shared.report.files import FILES, render
from calibrant.shared.report.pages.answer_sources import stored_run
from calibrant.shared.report.pages.case_context import with_context
from calibrant.shared.report.pages.listing import Listing
from calibrant.shared.report.pages.paging import find_cases
from calibrant.shared.report.pages.run_view import run_page
from calibrant.shared.report.pages.states import state_of
from calibrant.shared.report.selection import Selection
from calibrant.shared.report.transcript import as_text, setup_entries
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
    cases = await with_context(store, run, listing.snapshot, card, cases)
    return html(run_page(listing, card, verdict, state, cases, paging, tuple(FILES)))


async def _answer(store: Store, request: web.Request) -> web.StreamResponse:
    run, number = await store.runs.get(request.match_info["run"]), int(request.match_info["number"])
    stop = min(number + 1, run.plan.rows)
    for row in [row async for row in store.rows.stream(run, number, stop)]:
        text = as_text(answer_entries(row)) if is_episode(row) or row.tool_calls else row.output
        return web.Response(text=text, content_type="text/plain", headers=headers())
    raise NotFound(f"Run {run.id} has no answer {number}.")


async def _case(store: Store, request: web.Request) -> web.StreamResponse:
    """All that was asked: each target's prompts and tools, and the case."""
    stored = await stored_run(store, await store.runs.get(request.match_info["run"]))
    position = int(request.match_info["position"])
    if (found := await stored.at(position)).case is None:
        raise NotFound(f"Run {stored.run.id} has no case {position}.")
    offered = {row.target: row.offered_tools for row in found.rows}
    told = [
        replace(entry, label=f"{target}: {entry.label}")
        for target in stored.run.plan.targets
        for entry in setup_entries(stored.snapshot, target, offered.get(target, UNSET))
    ]
    text = as_text([*case_entries(found.case), *told])
    return web.Response(text=text, content_type="text/plain", headers=headers())


async def _file(store: Store, request: web.Request) -> web.StreamResponse:
    run, name = await store.runs.get(request.match_info["run"]), request.match_info["name"]
    download = headers() | {"Content-Disposition": f'attachment; filename="{name}"'}
    return await stream(request, render(store, run, name), FILES.get(name, ""), download)


PAGES: dict[str, Page] = {
    "/runs/{run}": _run,
    "/runs/{run}/files/{name}": _file,
    r"/runs/{run}/answers/{number:[0-9]{1,12}}": _answer,
    r"/runs/{run}/cases/{position:[0-9]{1,12}}": _case,
}
