"""Refusals that read the same on either transport, and what a caller is told of an error."""

import re
from pathlib import Path

import msgspec

from calibrant.shared.errors import (
    BadInput,
    Conflict,
    Forbidden,
    NotFound,
    OverBudget,
    Problem,
    Unavailable,
)
from calibrant.shared.logs import log
from calibrant.shared.store import Store

_LONGEST = 500
_MISTAKE = "The server's files for this suite have a mistake."
_FOLDERS = re.compile(r"(?<![\w:/.#])/(?:[^\s/]+/)+")


class Names(msgspec.Struct, frozen=True):
    """As much as can be made of a request that was refused."""

    request_id: str | None = None
    suite: object = None


class Unknown(Forbidden):
    """The caller has not shown a valid token."""


class BadToken(Unknown):
    """It names one of the operator's issuers, and does not pass the checks."""


class OutOfScope(Forbidden):
    """The caller's token is valid, but not for this."""


class IssuerUnavailable(Unavailable):
    """Without the issuer's keys, a good token cannot be told from a bad one."""


class TooLarge(BadInput):
    def __init__(self, limit: int) -> None:
        super().__init__(f"The body is over the limit of {limit:,} bytes.")


_STATUSES = {
    Unknown: 401,
    BadToken: 401,
    OverBudget: 402,
    OutOfScope: 403,
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
}


def status_of(error: BadInput) -> int:
    return _STATUSES.get(type(error), 400)


def for_the_caller(error: BadInput, causes: bool) -> BadInput:
    """A request names no file, so a problem in one is the operator's and goes to the log."""
    if (told := as_told(error, causes)) is not error:
        log.error("suite cannot be used", reason=str(error))
    return told


def as_told(error: BadInput, causes: bool) -> BadInput:
    """No one hears a path. Without `causes`, only the place is told, as a cause quotes the file."""
    if not (in_files := [problem for problem in error.problems if problem.file]):
        return error
    if causes:
        return Conflict([Problem(_MISTAKE), *map(_without_folders, error.problems)])
    place = ":".join(filter(None, (Path(in_files[0].file or "").name, str(in_files[0].line or ""))))
    return Conflict(f"{_MISTAKE} Its log says which. The first is in {place}.")


def _without_folders(problem: Problem) -> Problem:
    file = Path(problem.file or "")

    def bare(text: str) -> str:
        return _FOLDERS.sub("", text.replace(f"{file.parent}/", "") if problem.file else text)

    remedy = problem.remedy and bare(problem.remedy)
    return Problem(bare(problem.message), file.name or None, problem.line, problem.field, remedy)


async def record_refusal(store: Store, caller: str, asked: str, reason: str, body: bytes) -> None:
    """`asked` is a route or a queue. Of the body, only what names the request is kept."""
    names = named_in(body)
    said = {"asked": asked, "reason": reason, "request_id": names.request_id, "of": names.suite}
    await store.audit_log.refusal(
        caller, **{key: _shortened(text) for key, text in said.items() if text}
    )


def named_in(body: bytes) -> Names:
    try:
        return msgspec.json.decode(body, type=Names)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return Names()


def _shortened(text: object) -> str:
    text = str(text).encode(errors="backslashreplace").decode()
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}… ({len(text):,} characters)"
