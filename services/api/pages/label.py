"""The labelling page. It reads rounds and no run, so no judge, check or target can get into it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from urllib.parse import quote, unquote

from aiohttp import web
from aiohttp.typedefs import Handler

from calibrant.services.api.identity.cookies import set_cookie
from calibrant.services.api.pages import forms
from calibrant.services.api.pages.responses import STORE, headers, html
from calibrant.services.api.refusals import status_of
from calibrant.shared.calibration.rounds.board import Board, Step, checked_name
from calibrant.shared.calibration.rounds.model import Round
from calibrant.shared.errors import BadInput, NotFound
from calibrant.shared.report.pages import label_views

_NAME_COOKIE = "calibrant_labeller"
_LONGEST_NUMBER = 9


@dataclass(frozen=True)
class Desk:
    """What differs between `calibrant label` and a server."""

    person: Callable[[web.Request], str | None]
    """None where nothing says who it is. The page then asks."""
    only: str | None = None
    """The one round that is served."""
    after_change: Callable[[], Awaitable[None]] | None = None
    """Is awaited before the page moves on."""


DESK = web.AppKey("desk", Desk)


def _explained(handler: Handler) -> Handler:
    @wraps(handler)
    async def explaining(request: web.Request) -> web.StreamResponse:
        try:
            return await handler(request)
        except BadInput as error:
            page = label_views.refusal_page(str(error), request.match_info.get("round"))
            return html(page, status_of(error))

    return explaining


@_explained
async def list_rounds(request: web.Request) -> web.Response:
    desk = request.app[DESK]
    if desk.only:
        return _go_to(f"/label/{desk.only}")
    rounds = request[STORE].rounds
    boards = [await rounds.board(each) for each in reversed(await rounds.all())]
    return html(label_views.rounds_page(boards))


@_explained
async def _show(request: web.Request) -> web.Response:
    """Changes nothing: an item is handed out only for a form."""
    store, round, name = request[STORE], await _round(request), _name(request)
    board, browser = await store.rounds.board(round), forms.browser_of(request)
    by = board.person(name) if name else ""
    token = forms.form_token(round.secret, browser, name)
    item = board.current(by)
    if (asked := request.match_info.get("item")) == "all":
        item = None
    elif asked and (number := int(asked) - 1) != item:
        if not (board.is_open(number) or board.mark(by, number) is not None):
            return _go_to(f"/label/{round.id}")
        item = number
    if item is None:
        page = label_views.overview_page(board, by, token, reviewed="reviewed" in request.query)
    else:
        [drawn] = await store.rounds.items(round, [item])
        page = label_views.item_page(board, by, token, item, drawn)
    return forms.allow_forms(request, html(page), browser)


@_explained
async def _act(request: web.Request) -> web.Response:
    desk, round, known = request.app[DESK], await _round(request), _name(request)
    form = await forms.read_form(request, round.secret, known)
    name = known or checked_name(form.get("by", ""))
    board = await request[STORE].rounds.act(round, lambda now: _steps(now, now.person(name), form))
    if desk.after_change:
        await desk.after_change()
    response = _go_to(f"/label/{round.id}{_next_page(board, form)}")
    if known is None:
        set_cookie(request, response, _NAME_COOKIE, quote(name, safe=""))
    return response


def _steps(board: Board, by: str, form: Mapping[str, str]) -> list[Step]:
    match does := form.get("do"):
        case "start":
            return board.take(by)
        case "review":
            return board.open(by, _item(form))
        case "undo":
            return board.undo(by, _number(form, "last"))
        case "score" | "skip" | "settle":
            scores = {} if does == "skip" else _scores(board.round, form)
            replaces = _number(form, "replaces") if form.get("replaces") else None
            act = board.settle if does == "settle" else board.score
            note = form.get("note", "").replace("\r\n", "\n")
            return act(by, _item(form), scores, note, replaces)
    raise BadInput("The form does not say what to do.")


def _next_page(board: Board, form: Mapping[str, str]) -> str:
    if form["do"] == "undo":
        return f"/{board.steps[_number(form, 'last')].item + 1}"
    if form["do"] in ("review", "settle"):
        item = board.next_dispute(_item(form))
        return "/all?reviewed" if item is None else f"/{item + 1}"
    return ""


def _scores(round: Round, form: Mapping[str, str]) -> dict[str, int]:
    """A dimension's name can be any text, so its field goes by its place."""
    fields = {name: f"score-{place}" for place, name in enumerate(round.rubric.dimensions)}
    if scores := {name: _number(form, key) for name, key in fields.items() if form.get(key)}:
        return scores
    raise BadInput("Give a score, or skip the item.")


def _item(form: Mapping[str, str]) -> int:
    """People count from 1. A form with no item stands before the first."""
    return _number(form, "item") - 1 if "item" in form else -1


def _number(form: Mapping[str, str], key: str) -> int:
    digits = (text := form.get(key, "").strip()).removeprefix("-")
    if not (digits.isascii() and digits.isdigit() and len(digits) <= _LONGEST_NUMBER):
        raise BadInput(f"The form's {key.partition('-')[0]} is not a whole number.")
    return int(text)


async def _round(request: web.Request) -> Round:
    desk, round_id = request.app[DESK], request.match_info["round"]
    if desk.only not in (None, round_id):
        raise NotFound("This command serves another round. Open the address that it printed.")
    return await request[STORE].rounds.get(round_id)


def _name(request: web.Request) -> str | None:
    return (
        request.app[DESK].person(request) or unquote(request.cookies.get(_NAME_COOKIE, "")) or None
    )


def _go_to(path: str) -> web.Response:
    return web.Response(status=303, headers=headers() | {"Location": path})


_ROUND = "/label/{round:[0-9a-f]{12}}"
ROUTES = (
    web.get("/label", list_rounds),
    web.get(_ROUND, _show),
    web.get(_ROUND + "/{item:all|[0-9]{1,9}}", _show),
    web.post(_ROUND, _act),
)
