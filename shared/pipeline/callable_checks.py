"""Runs the checks that were handed over as functions, which no other process could.

They share the interpreter with the calls being timed, so a costly one waits until no call is in
flight. That moment always comes: a run opens no more rows until the earlier ones are graded.
"""

import asyncio
import inspect
import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, nullcontext

from calibrant.shared.callables import Callables
from calibrant.shared.cases import Case, as_plain
from calibrant.shared.checks.base import erred
from calibrant.shared.checks.python import PythonCheck, raised, result_of
from calibrant.shared.providers.stopwatch import Stopwatch
from calibrant.shared.providers.threads import in_thread, loop_of
from calibrant.shared.rows import Answer, CheckResult

_AT_ONCE = 4
_CHEAP_S = 0.001
_LINGER_S = 0.03
"""Time for the next rows to reach their checks before the calls take over again."""


class Turns:
    """Calls and checks alternate. To a call it is a semaphore, which keeps the limit of `cap`."""

    def __init__(self, cap: asyncio.Semaphore | None) -> None:
        self._cap = cap
        self._calls = self._checks = 0
        self._no_calls, self._no_checks = asyncio.Event(), asyncio.Event()

    async def acquire(self) -> None:
        if self._cap:
            await self._cap.acquire()
        while self._checks:
            await self._no_checks.wait()
        self._calls += 1
        self._no_calls.clear()

    def release(self) -> None:
        self._calls -= 1
        if not self._calls:
            self._no_calls.set()
        if self._cap:
            self._cap.release()

    @asynccontextmanager
    async def between_calls(self) -> AsyncIterator[None]:
        while self._calls:
            await self._no_calls.wait()
        self._checks += 1
        self._no_checks.clear()
        try:
            yield
        finally:
            asyncio.get_running_loop().call_later(_LINGER_S, self._end_check)

    def _end_check(self) -> None:
        self._checks -= 1
        if not self._checks:
            self._no_checks.set()


class CallableChecks:
    def __init__(self, callables: Callables, turns: Turns | None = None) -> None:
        self._callables = callables
        self._turns = turns or Turns(None)
        self._places = asyncio.Semaphore(_AT_ONCE)
        self._most_cpu_s: dict[str, float] = {}

    async def run(self, check: PythonCheck, case: Case, answer: Answer) -> CheckResult:
        """One that raises or hangs gives an error outcome."""
        is_cheap = self._most_cpu_s.get(check.function, _CHEAP_S) < _CHEAP_S
        async with nullcontext() if is_cheap else self._turns.between_calls(), self._places:
            try:
                with Stopwatch(check.timeout_s):
                    result = await in_thread(lambda: self._call(check, case, answer))
                    if isinstance(result, CheckResult):
                        return result
                    # It will hold up the loop that async targets answer on.
                    self._most_cpu_s[check.function] = float("inf")
                    return await loop_of(self._callables).run(_awaited(result, check))
            except TimeoutError:
                return erred(f"`{check.shown}` did not return within {check.timeout_s:g} s")
            except asyncio.CancelledError:
                if (task := asyncio.current_task()) and task.cancelling():
                    raise
                return erred(f"`{check.shown}` was cancelled")

    def _call(
        self, check: PythonCheck, case: Case, answer: Answer
    ) -> CheckResult | Awaitable[object]:
        arguments, started = (as_plain(case), as_plain(answer)), time.thread_time()
        try:
            returned = self._callables[check.function](*arguments)
            return returned if inspect.isawaitable(returned) else result_of(returned, check)
        except BaseException as error:  # `pytest.fail` and `sys.exit` raise no `Exception`.
            return raised(error, check)
        finally:
            cpu_s = time.thread_time() - started
            self._most_cpu_s[check.function] = max(self._most_cpu_s.get(check.function, 0), cpu_s)


async def _awaited(returned: Awaitable[object], check: PythonCheck) -> CheckResult:
    try:
        return result_of(await returned, check)
    except (asyncio.CancelledError, GeneratorExit):
        raise
    except BaseException as error:
        return raised(error, check)
