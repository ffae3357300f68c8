"""The interface that every kind of target is called through."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Literal, Protocol

from calibrant.shared.cases import Call, ModelTurn
from calibrant.shared.errors import CalibrantError
from calibrant.shared.files.surrogates import mend_surrogates
from calibrant.shared.rows import Answer, Faults, Usage

FailureKind = Literal[
    "transient",  # worth another attempt
    "throttled",  # worth another attempt, and the whole target should slow down
    "permanent",  # this call cannot succeed; others may
    "fatal",  # no call can succeed: a bad key, an exhausted quota
]

LARGEST_REPLY = 16 * 2**20
"""Bytes. A target that sends more has run away, and is cut off."""


class CallFailed(CalibrantError):
    """One attempt failed. Once it leaves `open_provider`'s provider, it holds no secret.

    `wait_s` is the provider's own hint. `usage` is what the failed attempt still used.
    `faults` says whose failure it was, if that is known. Otherwise the kind of target decides.
    `reported` has what an agent said beside its failure, which the error row keeps.
    """

    def __init__(
        self,
        kind: FailureKind,
        message: str,
        *,
        wait_s: float | None = None,
        usage: Usage | None = None,
        faults: Faults | None = None,
        reported: Answer | None = None,
    ) -> None:
        super().__init__(mend_surrogates(message))
        self.kind: FailureKind = kind
        self.wait_s = wait_s
        self.usage = usage
        self.faults = faults
        self.reported = reported or Answer()


class Reply(Answer, frozen=True, kw_only=True):
    """An answer from which the conversation can go on, with `turn` in the next call's `later`."""

    turn: ModelTurn
    """For the provider's eyes only: it holds reasoning, and no secret is removed from it."""
    paused: bool = False
    """The provider broke off its own long work. Sent the turn and nothing after it, it goes on."""


def to_keep(answer: Answer) -> Answer:
    """What a row and the cache may hold of it."""
    if not isinstance(answer, Reply):
        return answer
    return Answer(**{field: getattr(answer, field) for field in Answer.__struct_fields__})


class CutShort(asyncio.CancelledError):
    """The cancelling of an attempt that had reported tokens."""

    def __init__(self, usage: Usage) -> None:
        self.usage = usage


class NotReady(Exception):
    """No attempt was made. Await `prepare`, which may raise `CallFailed`, and start again."""

    def __init__(self, prepare: Callable[[], Awaitable[None]]) -> None:
        self.prepare = prepare


class Provider(Protocol):
    """Makes single attempts. Time limits, retries, pacing and pricing belong to the caller."""

    async def attempt(self, call: Call) -> Answer:
        """Give the reply's status, output, tool calls, model and usage, or raise `CallFailed`.

        The caller enforces its time limit by cancelling, which must end all that can be ended.
        """

    async def close(self) -> None: ...


def describe(error: BaseException) -> str:
    """An exception as the last line of its traceback."""
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def too_large() -> CallFailed:
    return CallFailed("permanent", f"the reply is over {LARGEST_REPLY >> 20} MiB")
