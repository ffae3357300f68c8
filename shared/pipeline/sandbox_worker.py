"""A process of the sandbox.

For each line of JSON it reads, it writes an empty line once the function is imported, and then
the result.
"""

import asyncio
import faulthandler
import inspect
import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from calibrant.shared.cases import Case, as_plain
from calibrant.shared.checks.python import PythonCheck, raised, result_of
from calibrant.shared.functions import load_function
from calibrant.shared.plugins.installed import plugin_kind
from calibrant.shared.plugins.options import bound
from calibrant.shared.rows import Answer


class Request(msgspec.Struct, frozen=True):
    check: PythonCheck
    case: Case
    answer: Answer

    @property
    def load_timeout_s(self) -> float:
        return max(self.check.timeout_s, 20)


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
            named, options = request.check.function, request.check.options
            function = bound(named, options) if plugin_kind(named) else load(named)
        finally:
            replies.write(b"\n")
        returned = function(as_plain(request.case), as_plain(request.answer))
        if inspect.iscoroutine(returned):
            returned = runner.run(returned)
        result = result_of(returned, request.check)
    except BaseException as error:
        result = raised(error, request.check)
    replies.write(msgspec.json.encode(result) + b"\n")


if __name__ == "__main__":
    serve()
