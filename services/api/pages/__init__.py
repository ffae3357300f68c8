"""The browser's views of the store. Each module names its paths in `PAGES`."""

from functools import partial

from aiohttp import web

from calibrant.services.api.identity.team_choice import team_links
from calibrant.services.api.pages import compare, lists, run
from calibrant.services.api.pages.responses import STORE, Page, html
from calibrant.services.api.refusals import status_of
from calibrant.shared.errors import BadInput, Conflict, NotFound
from calibrant.shared.report.pages import views

_TITLES = {NotFound: "Not found", Conflict: "Not yet"}


def page_routes() -> list[web.RouteDef]:
    pages = lists.PAGES | run.PAGES | compare.PAGES
    return [web.get(path, partial(_handle, page)) for path, page in pages.items()]


async def _handle(page: Page, request: web.Request) -> web.StreamResponse:
    try:
        # PostgreSQL takes no NUL in a query, and no name holds one.
        if not (request.path + request.query.get("after", "")).isprintable():
            raise NotFound("Nothing has that name.")
        return await page(request[STORE], request)
    except BadInput as error:
        title = _TITLES.get(type(error), "Bad request")
        return html(
            views.error_page(title, str(error), teams=team_links(request)), status_of(error)
        )
