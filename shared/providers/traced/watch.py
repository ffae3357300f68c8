"""Goes on listening after a trace was taken for whole, since no span says that it is the last."""

import time
from collections import deque
from contextvars import ContextVar
from functools import partial

from calibrant.shared.providers.traced.inbox import OPEN, Inbox

_LONGEST_S = 600


class Watch:
    """Over the attempts of one target in one run."""

    def __init__(self) -> None:
        self.until = 0.0
        """When the last of them will have had its time."""
        self._missed_s: float | None = None
        self._due: deque[tuple[float, float, Inbox]] = deque()
        self._taken: deque[tuple[float, str]] = deque()

    def keep(self, inbox: Inbox, until: float) -> None:
        now = time.monotonic()
        inbox.seal(partial(self._miss, now))
        self.until = max(self.until, until)
        self._due.append((self.until, now, inbox))
        self._taken.append((now, inbox.trace))
        while now - self._taken[0][0] > _LONGEST_S:
            OPEN.pop(self._taken.popleft()[1], None)

    def missed_s(self) -> float | None:
        """How long after its trace was taken a step came, if one did.

        A span that is still awaited when its trace has had its time may be one.
        """
        while self._due and self._due[0][0] <= time.monotonic():
            _, taken_at, inbox = self._due.popleft()
            if inbox.awaited:
                self._miss(taken_at)
        return self._missed_s

    def _miss(self, taken_at: float) -> None:
        self._missed_s = max(self._missed_s or 0, time.monotonic() - taken_at)

    def release(self) -> None:
        while self._taken:
            OPEN.pop(self._taken.popleft()[1], None)


WATCH: ContextVar[Watch | None] = ContextVar("watch", default=None)
"""Set in every call that a runner makes, whether or not its target is traced."""
