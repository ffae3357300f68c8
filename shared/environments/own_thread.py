"""One thread for all of an object's methods, as a `sqlite3` connection demands."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")


class OwnThread:
    """A daemon, unlike the thread of an executor, which a hung call would keep from exiting."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        context = contextvars.copy_context()
        self._thread = threading.Thread(target=context.run, args=[self._work], daemon=True)
        self._thread.start()

    def is_current(self) -> bool:
        return threading.current_thread() is self._thread

    def run(self, function: Callable[[], T]) -> asyncio.Future[T]:
        """It runs in its turn, even if the future is cancelled."""
        result: Future[T] = Future()
        result.set_running_or_notify_cancel()
        self._jobs.put((function, result))
        return asyncio.wrap_future(result)

    def end(self) -> None:
        """Once it has done what it was given."""
        self._jobs.put(None)

    def _work(self) -> None:
        for function, result in iter(self._jobs.get, None):
            try:
                result.set_result(function())
            except Exception as error:
                result.set_exception(error)
