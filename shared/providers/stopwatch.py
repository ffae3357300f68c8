"""Times a call, and limits it, without charging it for time in which this process was suspended.

A model works on while we are stopped, and nobody sees when its reply came. Taking the stop off
the total would make a slow model look fast, so the latency of such a call is unknown.
"""

import asyncio
import os
import resource
import threading
import time
from contextvars import ContextVar
from functools import cache
from typing import ClassVar, Self

_BEAT_S = 0.1
_SUSPENDED_S = 0.5
"""A shorter gap could be a busy machine's. It is left in the latency, which errs towards slow."""
_WAKES_A_SECOND = 20
_THREAD = getattr(resource, "RUSAGE_THREAD", resource.RUSAGE_SELF)
_RUNNING: ContextVar["Stopwatch | None"] = ContextVar("stopwatch", default=None)


def stop_the_clock() -> None:
    """The target has answered. The rest of the attempt is neither latency nor under its limit."""
    if stopwatch := _RUNNING.get():
        stopwatch.stop()


class Stopwatch:
    """`with Stopwatch(limit_s)` is `asyncio.timeout` on a clock that stops when we do."""

    def __init__(self, limit_s: float) -> None:
        self.limit_s = limit_s
        self.restart()

    def restart(self) -> None:
        self._expired = False
        self._final: tuple[int | None] | None = None
        self._started = time.perf_counter()
        self._started_at = time.time()
        self._stopped_before_s = _heartbeat().stopped_s()

    def __enter__(self) -> Self:
        task = asyncio.current_task()
        assert task
        self._task, self._cancellations = task, task.cancelling()
        self._alarm = _Alarm.of(task.get_loop(), self.limit_s)
        self._alarm.watched[self] = True
        self._outer = _RUNNING.set(self)
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._alarm.forget(self)
        _RUNNING.reset(self._outer)
        # If the task was also cancelled from outside, that goes on its way.
        only_ours = self._expired and self._task.uncancel() <= self._cancellations
        if only_ours and isinstance(error, asyncio.CancelledError):
            raise TimeoutError from error

    def expired(self) -> bool:
        return self._expired

    def stop(self) -> None:
        self._alarm.forget(self)
        self._final = (self.latency_ms(),)

    def latency_ms(self) -> int | None:
        if self._final:
            return self._final[0]
        elapsed_s = self._elapsed_s()
        return None if self._stopped_s() or self.slept() else round(elapsed_s * 1000)

    def slept(self) -> bool:
        """While a machine sleeps, only its time of day moves on."""
        return time.time() - self._started_at - self._elapsed_s() > _SUSPENDED_S

    def left_s(self) -> float:
        return self.limit_s - self._elapsed_s() + self._stopped_s()

    def expire(self) -> None:
        self._alarm.forget(self)
        self._expired = True
        self._task.cancel()

    def _elapsed_s(self) -> float:
        return time.perf_counter() - self._started

    def _stopped_s(self) -> float:
        return _heartbeat().stopped_s() - self._stopped_before_s


class _Alarm:
    """One timer for all of a loop's stopwatches of one limit, which run out in their order."""

    _set: ClassVar[dict[tuple[asyncio.AbstractEventLoop, float], "_Alarm"]] = {}

    def __init__(self, loop: asyncio.AbstractEventLoop, limit_s: float) -> None:
        self.watched: dict[Stopwatch, bool] = {}
        self._loop, self._limit_s = loop, limit_s
        self._timer = loop.call_later(limit_s, self._ring)
        self._set[loop, limit_s] = self

    @classmethod
    def of(cls, loop: asyncio.AbstractEventLoop, limit_s: float) -> "_Alarm":
        return cls._set.get((loop, limit_s)) or cls(loop, limit_s)

    def forget(self, stopwatch: Stopwatch) -> None:
        if self.watched.pop(stopwatch, False) and not self.watched:
            self._timer.cancel()
            del self._set[self._loop, self._limit_s]

    def _ring(self) -> None:
        for stopwatch in list(self.watched):
            if (left_s := stopwatch.left_s()) > 0:
                self._timer = self._loop.call_later(left_s, self._ring)
                return
            stopwatch.expire()


class _Heartbeat:
    """A thread that misses a beat only when the whole process is stopped.

    An agent that blocks an event loop does not hold it up. One that keeps the GIL does, but a
    thread that waits for the GIL wakes 200 times a second to ask again, and a stopped one never.
    """

    def __init__(self) -> None:
        self._last = time.monotonic()
        self._stopped_s = 0.0
        self._beat = threading.Condition()
        threading.Thread(target=self._run, daemon=True).start()

    def stopped_s(self) -> float:
        """The total so far. Just after a stop, the thread is first given its turn to count it."""
        if not self._is_on_time():
            with self._beat:
                self._beat.wait_for(self._is_on_time)
        return self._stopped_s

    def _is_on_time(self) -> bool:
        return time.monotonic() - self._last < _SUSPENDED_S

    def _run(self) -> None:
        woken = 0
        while True:
            with self._beat:
                now, before, woken = time.monotonic(), woken, resource.getrusage(_THREAD).ru_nvcsw
                gap_s = now - self._last
                if gap_s >= _SUSPENDED_S and woken - before < _WAKES_A_SECOND * gap_s:
                    self._stopped_s += gap_s
                self._last = now  # Only after counting, since readers look without the lock.
                self._beat.notify_all()
            time.sleep(_BEAT_S)


@cache
def _heartbeat() -> _Heartbeat:
    os.register_at_fork(after_in_child=_heartbeat.cache_clear)  # A fork has none of our threads.
    return _Heartbeat()
