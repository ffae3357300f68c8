"""The list of runs, and a suite's history."""

from collections.abc import Sequence

from aiohttp import web

from calibrant.services.api.pages.responses import Page, html
from calibrant.shared.errors import NotFound
from calibrant.shared.report.pages.list_views import runs_page, suite_page
from calibrant.shared.runs import Run
from calibrant.shared.store import Store

_RUNS = 50


async def _runs(store: Store, request: web.Request) -> web.StreamResponse:
    runs = await store.runs.page(limit=_RUNS + 1, after=request.query.get("after"))
    older = runs[_RUNS - 1].id if len(runs) > _RUNS else None
    return html(runs_page(runs[:_RUNS], await _ungated(store, runs), older))


async def _suite(store: Store, request: web.Request) -> web.StreamResponse:
    suite = request.match_info["name"]
    found = await store.runs.page(limit=4 * _RUNS, suite=suite)
    if not (runs := [run for run in found if run.plan.evaluates][:_RUNS]):
        raise NotFound(f"No run has evaluated a suite named {suite!r}.")
    cards = {run.id: card for run in runs if (card := await store.results.scorecard(run))}
    return html(suite_page(suite, runs, await _ungated(store, runs), cards))


async def _ungated(store: Store, runs: Sequence[Run]) -> set[str]:
    """The runs whose `pass` says only that every row was scored."""
    verdicts = {run.id: await store.results.verdict(run) for run in runs if run.outcome == "pass"}
    return {run for run, verdict in verdicts.items() if verdict and not verdict.gated}


PAGES: dict[str, Page] = {"/": _runs, "/suites/{name}": _suite}
