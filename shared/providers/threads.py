"""Running code that may never return, without holding up the event loop or the process's exit."""

import asyncio
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")


def in_thread(function: Callable[[], T]) -> asyncio.Future[T]:
    """Each call gets a daemon thread. Hung calls would fill a pool, and pools join at exit."""
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def work() -> None:
        try:
            result.set_result(function())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return asyncio.wrap_future(result)


class Overdue:
    """The calls that ran past their time limit and are running still."""

    def __init__(self) -> None:
        self._running: list[threading.Event] = []
        self.newest_at = 0.0

    def add(self, running: threading.Event) -> None:
        """The call counts for as long as the event is set."""
        self._running.append(running)
        self.newest_at = time.monotonic()

    def count(self) -> int:
        self._running = [running for running in self._running if running.is_set()]
        return len(self._running)


class SideLoop:
    """An event loop in a daemon thread: a coroutine that blocks it stalls nothing of ours."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._closed: Future[None] = Future()
        threading.Thread(target=self._serve, daemon=True).start()

    def run(self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Future[T]:
        """Cancelling the future cancels the coroutine, without waiting for it to agree."""
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, self._loop))

    def close(self) -> None:
        if not self._closed.done():
            self._closed.set_result(None)

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            closed = asyncio.wrap_future(self._closed, loop=runner.get_loop())
            while not closed.done():
                # `sys.exit()` in any task stops the whole loop, which other calls still need.
                with suppress(SystemExit):
                    self._loop.run_until_complete(closed)
