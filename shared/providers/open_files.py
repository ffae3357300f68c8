"""The process's limit on open files, which counts each call's sockets and pipes."""

import errno
import os
import resource
import sys
import threading
from contextlib import suppress

from calibrant.shared.providers.base import CallFailed
from calibrant.shared.rows import NO_FAULTS

_RESERVE = 64
"""For the store, the broker, grading workers, imports and name lookups."""
_MARGIN = 4
"""Where the limit can be raised, a call may use this many times what is expected of it."""
_MOST_ON_MACOS = 10_240
"""It reports no hard limit, and some releases refuse more than this."""


class Limit:
    """Raises the soft limit as far as the calls need, and puts it back after the last of them.

    It is left no higher than needed because a host program, and every command, has it too.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._granted: dict[object, int] = {}
        self._open_before = 0
        self._raised: tuple[int, int] | None = None
        """From what, and to what."""

    def grant(self, owner: object, wanted: int) -> int:
        """As many of them as there is room for. It replaces the owner's earlier grant."""
        with self._lock:
            if not self._granted:
                self._open_before = _count_open()
            others = sum(self._granted.values()) - self._granted.get(owner, 0)
            self._raise_to(self._open_before + _RESERVE + _MARGIN * (others + wanted))
            free = soft_limit() - self._open_before
            self._granted[owner] = max(0, min(wanted, free - min(_RESERVE, free // 2) - others))
            return self._granted[owner]

    def release(self, owner: object) -> None:
        with self._lock:
            self._granted.pop(owner, None)
            if self._raised and not self._granted:
                (before, ours), self._raised = self._raised, None
                if soft_limit() == ours:  # Or the host has since chosen its own.
                    _set_soft_limit(before)

    def _raise_to(self, needed: int) -> None:
        soft, hard = map(_finite, resource.getrlimit(resource.RLIMIT_NOFILE))
        before = self._raised[0] if self._raised and self._raised[1] == soft else soft
        for limit in (min(needed, hard), min(needed, hard, _MOST_ON_MACOS)):
            if limit > soft and _set_soft_limit(limit):
                self._raised = before, limit
                return


LIMIT = Limit()


def soft_limit() -> int:
    return _finite(resource.getrlimit(resource.RLIMIT_NOFILE)[0])


def out_of_files(error: BaseException) -> CallFailed | None:
    """The failure to report in its place, if the error came of the process having no more."""
    causes, seen = [error], set()
    while causes:
        if id(cause := causes.pop()) in seen:
            continue
        seen.add(id(cause))
        if isinstance(cause, OSError) and cause.errno in (errno.EMFILE, errno.ENFILE):
            return no_more_files(error if isinstance(error, CallFailed) else None)
        causes += [link for link in (cause.__cause__, cause.__context__) if link]
        causes += cause.exceptions if isinstance(cause, BaseExceptionGroup) else ()
    return None


def no_more_files(instead_of: CallFailed | None) -> CallFailed:
    """It is neither the agent's fault nor the provider's, and fewer calls at once may mend it."""
    message = (
        f"Calibrant's process ran out of open files (its limit is {soft_limit():,}). "
        "Raise `ulimit -n`, or lower `concurrency`"
    )
    usage, reported = (instead_of.usage, instead_of.reported) if instead_of else (None, None)
    return CallFailed("throttled", message, usage=usage, faults=NO_FAULTS, reported=reported)


def _finite(limit: int) -> int:
    return sys.maxsize if limit == resource.RLIM_INFINITY else limit


def _set_soft_limit(soft: int) -> bool:
    with suppress(ValueError, OSError):
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
        return True
    return False


def _count_open() -> int:
    try:
        return len(os.listdir("/dev/fd"))  # noqa: PTH208
    except OSError as error:
        return soft_limit() if error.errno == errno.EMFILE else 0
