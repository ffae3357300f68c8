"""Asking a target once: the time limit, retries, latency and cost around its attempts."""

import asyncio
import random
import time
from collections.abc import Callable
from typing import Protocol

from msgspec.structs import replace

from calibrant.shared.cases import Call
from calibrant.shared.providers.base import CallFailed, Provider, describe
from calibrant.shared.providers.pricing import cost_of
from calibrant.shared.rows import Answer, Usage
from calibrant.shared.suite.targets import Target

FIRST_BACKOFF_S = 0.5
LONGEST_BACKOFF_S = 8.0
LONGEST_ERROR = 1000


class Pacer(Protocol):
    """The run's say in when attempts are made."""

    async def admit(self) -> str | None:
        """Wait until an attempt may start. Give the reason instead, if the run has been stopped."""

    async def settle(self, usage: Usage | None, failure: CallFailed | None) -> None:
        """Learn what an admitted attempt used, and how it failed if it did."""

    async def pause(self, seconds: float) -> None:
        """Wait between attempts, returning early if the run is stopped."""


class _TimedOut(CallFailed):
    """The attempt was cancelled at the target's time limit."""


async def ask(
    provider: Provider,
    target: Target,
    call: Call,
    pacer: Pacer,
    jitter: Callable[[], float] = random.random,
) -> Answer:
    """The target's answer, or one whose status says why there is none.

    Only a fatal `CallFailed` is raised. Usage and cost cover every attempt that reported tokens.
    """
    attempts = 0
    wasted: Usage | None = None
    while (stopped := await pacer.admit()) is None:
        attempts += 1
        started = time.perf_counter()
        result = await _attempt(provider, call, target.timeout_s)
        if isinstance(result, Answer):
            latency_ms = round((time.perf_counter() - started) * 1000)
            await pacer.settle(result.usage, None)
            # If the answering attempt's tokens are unknown, so is the total.
            usage = result.usage + wasted if result.usage and wasted else result.usage
            return _accounted(result, target, usage, attempts, latency_ms)

        await pacer.settle(result.usage, result)
        if result.usage:
            wasted = result.usage + (wasted or Usage())
        if result.kind == "fatal":
            raise CallFailed("fatal", _shorten(str(result)), usage=wasted)
        if result.kind == "permanent" or attempts > target.retries:
            failed = Answer(
                status="timeout" if isinstance(result, _TimedOut) else "error",
                error=_shorten(str(result)),
            )
            return _accounted(failed, target, wasted, attempts)
        await pacer.pause(_wait_s(attempts, result.wait_s, jitter()))
    return _accounted(Answer(status="cancelled", error=stopped), target, wasted, attempts)


async def _attempt(provider: Provider, call: Call, timeout_s: float) -> Answer | CallFailed:
    limit = asyncio.timeout(timeout_s)
    try:
        async with limit:
            return await provider.attempt(call)
    except CallFailed as failure:
        return failure
    except Exception as error:
        if limit.expired():
            return _TimedOut("transient", f"no answer within {timeout_s:g} s")
        return CallFailed("permanent", describe(error))


def _accounted(
    answer: Answer,
    target: Target,
    usage: Usage | None,
    attempts: int,
    latency_ms: int | None = None,
) -> Answer:
    return replace(
        answer,
        model=answer.model or target.model,
        error=answer.error and _shorten(answer.error),
        usage=usage,
        cost_usd=cost_of(usage, target.price),
        attempts=attempts,
        latency_ms=latency_ms,
    )


def _wait_s(attempts: int, hint_s: float | None, chance: float) -> float:
    """Jitter only lengthens a provider's hint, so that no retry comes before it was invited."""
    if hint_s is not None:
        return hint_s * (1 + chance / 10)
    ceiling = min(FIRST_BACKOFF_S * 2.0 ** min(attempts - 1, 16), LONGEST_BACKOFF_S)
    return ceiling * (1 - chance / 2)


def _shorten(message: str) -> str:
    """Keep both ends: an HTTP error leads with its cause, and a traceback ends with it."""
    if len(message) > LONGEST_ERROR:
        message = f"{message[: LONGEST_ERROR // 2]} … {message[-LONGEST_ERROR // 2 :]}"
    # An exception's text can hold lone surrogates, which JSON and the store refuse.
    return message.encode(errors="replace").decode()
