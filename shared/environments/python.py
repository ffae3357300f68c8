"""An environment that is a Python object.

Its sync code runs on a thread of its own. Its async code runs on the loop that its module shares
with Python agents, as a client that they have in common works on one loop only.
"""

import asyncio
import copy
import dataclasses
import inspect
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from calibrant.shared.callables import Callables, Function, Loop
from calibrant.shared.cases import Case, Tool, as_plain
from calibrant.shared.environments.base import (
    EnvironmentFailed,
    ToolResult,
    read_tools,
    without_secrets,
)
from calibrant.shared.environments.own_thread import OwnThread
from calibrant.shared.files.surrogates import mend_surrogates
from calibrant.shared.functions import load_function, module_name
from calibrant.shared.logs import log
from calibrant.shared.providers.agent_code import importing_agent
from calibrant.shared.providers.base import describe
from calibrant.shared.providers.python import as_json, with_place
from calibrant.shared.providers.threads import in_thread, is_being_cancelled, loop_of, side_loop
from calibrant.shared.suite.environment import PythonEnvironment

T = TypeVar("T")

_GRACE_S = 1
"""How long `close` waits for a call that holds the thread, before it takes another."""


class _Raised(EnvironmentFailed):
    """The user's code raised `error`."""

    def __init__(self, what: str, error: BaseException) -> None:
        super().__init__(f"{what} raised {with_place(error)}")
        self.error = error


@asynccontextmanager
async def open_python(
    spec: PythonEnvironment, case: Case, folder: Path, callables: Callables
) -> AsyncIterator["PythonWorld"]:
    world = PythonWorld(spec, case)
    try:
        await world.start(folder, callables)
        yield world
    finally:
        await world.close()


class PythonWorld:
    tools: tuple[Tool, ...]
    _loop: Loop

    def __init__(self, spec: PythonEnvironment, case: Case) -> None:
        self._spec, self._case = spec, case
        self._thread = OwnThread()
        self._world: Any = None
        self._lock = threading.Lock()
        self._ended = False
        self._closing = threading.Lock()

    async def start(self, folder: Path, callables: Callables) -> None:
        try:
            make = await self._run("importing it", lambda: self._load(folder, callables), _as_it_is)
        except _Raised as raised:
            raise EnvironmentFailed(str(raised.error)) from None
        await self._run("making it", lambda: make(as_plain(self._case)), self._keep)
        self.tools = await self._run("`tools`", lambda: _member(self._world, "tools"), _tools)

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolResult:
        own = copy.deepcopy(arguments)
        try:
            return await self._run(f"the tool {name}", lambda: self._world.call(name, own), _result)
        except _Raised as raised:
            return ToolResult(mend_surrogates(f"Error: {describe(raised.error)}"), is_error=True)

    async def state(self) -> Any:
        return await self._run("`state`", lambda: _member(self._world, "state"), _state)

    async def close(self) -> None:
        """What it sets going is finished even if this is cancelled."""
        with self._lock:
            self._ended, made = True, self._world is not None
        if not made:
            self._thread.end()
            return
        closed = self._thread.run(self._close_once)
        self._thread.end()
        await asyncio.wait([closed], timeout=min(_GRACE_S, self._spec.timeout_s))
        if not self._closing.locked():
            closed = in_thread(self._close_once)
        await asyncio.wait([closed], timeout=self._spec.timeout_s)
        if not closed.done():
            self._log_unclosed(f"`close` did not return within {self._spec.timeout_s:g} s")

    def _load(self, folder: Path, callables: Callables) -> Function:
        reference = self._spec.function
        if reference in callables:
            self._loop = loop_of(callables)
            return callables[reference]
        with importing_agent():
            make = load_function(reference, folder)
        self._loop = side_loop(module_name(reference, folder))
        return make

    def _keep(self, world: Any) -> None:
        """One that is made after its row has ended is closed at once."""
        with self._lock:
            self._world, late = world, self._ended
        if late and self._thread.is_current():
            self._close_once()
        elif late:
            threading.Thread(target=self._close_once, daemon=True).start()
        elif not (_has(world, "call") and _has(world, "tools")):
            kind = type(world).__name__
            raise EnvironmentFailed(f"it must be an object with `tools` and `call`, not a {kind}")

    def _close_once(self) -> None:
        if not self._closing.acquire(blocking=False):
            return
        try:
            if inspect.isawaitable(closing := _member(self._world, "close")):
                # The runner's loop may be gone by now.
                asyncio.run(self._finish_closing(closing))
        except BaseException as error:
            self._log_unclosed(str(error) if isinstance(error, _Raised) else describe(error))

    async def _finish_closing(self, closing: Awaitable[Any]) -> None:
        async with asyncio.timeout(self._spec.timeout_s):
            await self._loop.run(_awaited("`close`", closing, _as_it_is))

    def _log_unclosed(self, why: str) -> None:
        why = without_secrets(why, self._spec)
        log.warning("an environment was not closed", case=self._case.id, error=why)

    async def _run(self, what: str, function: Callable[[], Any], read: Callable[[Any], T]) -> T:
        """`read` gets the value where it was made, before any other code can change it."""

        def begin() -> Any:
            try:
                value = function()
            except BaseException as error:  # Even `sys.exit` ends one row, and not the run.
                raise _Raised(what, error) from None
            return value if inspect.isawaitable(value) else read(value)

        try:
            async with asyncio.timeout(self._spec.timeout_s):
                result: T = await self._thread.run(begin)
                if inspect.isawaitable(result):
                    return await self._loop.run(_awaited(what, result, read))
                return result
        except TimeoutError:
            raise EnvironmentFailed(f"{what} took over {self._spec.timeout_s:g} s") from None
        except asyncio.CancelledError:
            if is_being_cancelled():
                raise
            raise EnvironmentFailed(f"{what} was cancelled") from None


async def _awaited(what: str, pending: Awaitable[Any], read: Callable[[Any], T]) -> T:
    try:
        value = await pending
    except (asyncio.CancelledError, GeneratorExit):
        raise
    except BaseException as error:
        raise _Raised(what, error) from None
    return read(value)


def _has(world: Any, name: str) -> bool:
    """A property that raises `AttributeError` is broken, and not absent."""
    return hasattr(type(world), name) or hasattr(world, name)


def _member(world: Any, name: str) -> Any:
    """An attribute, or what a method returns."""
    if not _has(world, name):
        return msgspec.UNSET
    member = getattr(world, name)
    return member() if callable(member) else member


def _as_it_is(value: T) -> T:
    return value


def _tools(value: Any) -> tuple[Tool, ...]:
    return read_tools(msgspec.json.decode(_json("`tools`", value)))


def _result(value: Any) -> ToolResult:
    if isinstance(value, bytes | bytearray):
        return ToolResult(value.decode(errors="replace"))
    if isinstance(value, str):
        return ToolResult(mend_surrogates(value))
    return ToolResult(_json("a tool's result", value).decode())


def _state(value: Any) -> Any:
    return value if value is msgspec.UNSET else msgspec.json.decode(_json("the state", value))


def _json(what: str, value: Any) -> bytes:
    try:
        return as_json(_sets_sorted(value))
    except Exception as error:
        raise EnvironmentFailed(f"{what} is not JSON: {error}") from None


def _sets_sorted(value: Any) -> Any:
    """The order of a set of texts differs from process to process, and so would the verdict."""
    if isinstance(value, set | frozenset):
        try:
            return sorted(value)
        except TypeError:
            return sorted(value, key=repr)
    if isinstance(value, dict):
        return {key: _sets_sorted(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_sets_sorted(item) for item in value]
    if dataclasses.is_dataclass(value):
        return {f.name: _sets_sorted(getattr(value, f.name)) for f in dataclasses.fields(value)}
    return value
