"""A process of the sandbox.

For each line of JSON it reads, it writes an empty line once the function is imported, and then
the result.
"""

import asyncio
import faulthandler
import inspect
import os
import traceback
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from calibrant.shared.cases import Case
from calibrant.shared.errors import BadInput
from calibrant.shared.functions import load_function
from calibrant.shared.rows import Answer, CheckResult

_LONGEST_REASON = 2000


class Request(msgspec.Struct, frozen=True):
    function: str
    timeout_s: float
    case: Case
    answer: Answer

    @property
    def load_timeout_s(self) -> float:
        return max(self.timeout_s, 20)


def serve() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    # Whatever the function reads or prints must stay out of the conversation.
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    load = cache(partial(load_function, folder=Path.cwd()))
    with asyncio.Runner() as runner:
        for line in requests:
            request = msgspec.json.decode(line, type=Request)
            # Except on Linux, nothing else would stop a hung function once the service is killed.
            faulthandler.dump_traceback_later(3 * request.load_timeout_s, exit=True)
            _handle(request, load, runner, replies)
            faulthandler.cancel_dump_traceback_later()


def _handle(
    request: Request, load: Callable[[str], Any], runner: asyncio.Runner, replies: BinaryIO
) -> None:
    try:
        try:
            function = load(request.function)
        finally:
            replies.write(b"\n")
        returned = function(_plain(request.case), _plain(request.answer))
        if inspect.iscoroutine(returned):
            returned = runner.run(returned)
        result = _result_of(returned, request.function)
    except BadInput as error:
        result = CheckResult("error", str(error))
    except BaseException as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(place.filename).name}:{place.lineno}"
        result = CheckResult("error", f"`{request.function}` raised {error!r} at {where}")
    reason = result.reason[:_LONGEST_REASON].encode(errors="replace").decode()
    replies.write(msgspec.json.encode(CheckResult(result.outcome, reason)) + b"\n")


def _plain(struct: msgspec.Struct) -> Any:
    """Every field as plain JSON data, the ones at their defaults too."""
    fields = msgspec.structs.asdict(struct).items()
    known = {name: value for name, value in fields if value is not msgspec.UNSET}
    return msgspec.json.decode(msgspec.json.encode(known))


def _result_of(returned: object, function: str) -> CheckResult:
    match returned:
        case (verdict, str(reason)) | {"pass": verdict, "reason": str(reason)}:
            pass
        case {"pass": verdict} | verdict:
            reason = f"`{function}` returned {verdict!r}"
    # Truthiness would let a score of 0.1 or the text "fail" pass. NumPy's booleans are welcome.
    if type(verdict).__name__ in ("bool", "bool_"):
        return CheckResult("pass" if verdict else "fail", reason)
    return CheckResult(
        "error", f"`{function}` returned {returned!r:.80}, not a bool or a (bool, reason) pair"
    )


if __name__ == "__main__":
    serve()
