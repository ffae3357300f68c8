"""Asking a target once: the time limit, retries, latency and cost around its attempts."""

import random
from collections.abc import Callable
from decimal import Decimal
from typing import Protocol

from msgspec import UNSET
from msgspec.structs import replace

from calibrant.shared.cases import Call
from calibrant.shared.phrasing import shortened
from calibrant.shared.providers.base import CallFailed, CutShort, NotReady, Provider, describe
from calibrant.shared.providers.open_files import out_of_files
from calibrant.shared.providers.pricing import charge_for
from calibrant.shared.providers.stopwatch import Stopwatch
from calibrant.shared.rows import (
    CRASH,
    LONGEST_ERROR,
    LONGEST_REASON,
    NO_FAULTS,
    PROVIDER_ERROR,
    TIMEOUT,
    Answer,
    Faults,
    Usage,
    few_fields,
    with_faults,
)
from calibrant.shared.suite.targets import CommandTarget, HttpTarget, PythonTarget, Target
from calibrant.shared.usage import why_unpriced

FIRST_BACKOFF_S = 0.5
LONGEST_BACKOFF_S = 8.0
_MOST_TOKENS = 10
_SPARE_ATTEMPTS = 5
"""Beyond `retries`, while the target slows down to fit its process's open files."""


class Pacer(Protocol):
    """The run's say in when attempts are made."""

    def halted(self) -> str | None:
        """Why no attempt should start, if there is a reason."""

    async def admit(self) -> str | None:
        """Wait until an attempt may start. Give the reason instead, if the run has been stopped."""

    async def settle(self, usage: Usage | None, failure: CallFailed | None) -> None:
        """Learn what an admitted attempt used, and how it failed if it did."""

    async def pause(self, seconds: float, faults: Faults) -> None:
        """Learn the faults so far, and wait between attempts unless the run is stopped."""


async def ask(
    provider: Provider,
    target: Target,
    call: Call,
    pacer: Pacer,
    jitter: Callable[[], float] = random.random,
    *,
    bill: Callable[[Decimal | None], None] = lambda _: None,
) -> Answer:
    """The target's answer, or one whose status says why there is none.

    Only a fatal `CallFailed` is raised. Usage and cost cover every attempt that reported tokens.
    `bill` is told the cost of each attempt that may have one, or None if it is unknown.
    """
    attempts = spare = 0
    used: list[Usage] = []
    faults = NO_FAULTS
    while (stopped := await pacer.admit()) is None:
        stopwatch = Stopwatch(target.timeout_s)
        if (result := await _attempt(provider, call, stopwatch, pacer)) is None:
            await pacer.settle(None, None)
            continue
        attempts += 1
        if isinstance(result, Answer):
            latency_ms = stopwatch.latency_ms()
            # If the answering attempt's tokens are unknown, so is the total.
            used = [*used, result.usage] if result.usage else []
            answer = _accounted(with_faults(faults, result), target, used, attempts, latency_ms)
            bill(_cost(result, result.usage, target) if used[1:] else answer.cost_usd)
            await pacer.settle(result.usage, None)
            return answer

        if _may_be_billed(result, target):
            bill(_cost(result.reported, result.usage, target))
        await pacer.settle(result.usage, result)
        if result.usage:
            used.append(result.usage)
        faults += _fault(result, target)
        if result.kind == "fatal":
            message = shortened(str(result), LONGEST_ERROR)
            paid = _accounted(result.reported, target, used, attempts)
            raise CallFailed("fatal", message, usage=paid.usage, faults=faults, reported=paid)
        if result.kind == "throttled" and result.faults == NO_FAULTS:  # No file was free.
            spare = min(spare + 1, _SPARE_ATTEMPTS)
        if result.kind == "permanent" or attempts > target.retries + spare:
            failed = replace(
                result.reported,
                status="timeout" if result.faults == TIMEOUT else "error",
                error=str(result),
                faults=faults,
            )
            return _accounted(failed, target, used, attempts)
        await pacer.pause(_wait_s(attempts, result.wait_s, jitter()), faults)
    cancelled = with_faults(faults, Answer(status="cancelled", error=stopped))
    return _accounted(cancelled, target, used, attempts)


async def _attempt(
    provider: Provider, call: Call, stopwatch: Stopwatch, pacer: Pacer
) -> Answer | CallFailed | None:
    """None if the run was stopped before it could be made."""
    try:
        for _ in range(_MOST_TOKENS):
            try:
                with stopwatch:
                    return await provider.attempt(call)
            except NotReady as unready:
                await unready.prepare()
                if pacer.halted():
                    return None
                stopwatch.restart()  # The wait for a token is not the model's.
        refused = "this call was refused with token after token, while others were let in"
        return CallFailed("permanent", refused, faults=PROVIDER_ERROR)
    except CallFailed as failure:
        return out_of_files(failure) or failure
    except Exception as error:
        if not stopwatch.expired():
            return out_of_files(error) or CallFailed("permanent", describe(error))
        message, faults = f"no answer within {stopwatch.limit_s:g} s", TIMEOUT
        if stopwatch.slept():  # A connection seldom outlasts that.
            message, faults = "no answer after this machine slept", NO_FAULTS
        usage = error.__cause__.usage if isinstance(error.__cause__, CutShort) else None
        return CallFailed("transient", message, usage=usage, faults=faults)


def _fault(failure: CallFailed, target: Target) -> Faults:
    """An agent answers for whatever is not known to be an outage. A model's API cannot crash."""
    if failure.faults is not None:
        return failure.faults
    is_agent = isinstance(target, CommandTarget | HttpTarget | PythonTarget)
    return CRASH if is_agent and failure.kind != "fatal" else PROVIDER_ERROR


def _may_be_billed(failure: CallFailed, target: Target) -> bool:
    """A refusal is free. A call that timed out, or an agent that crashed, had been at work."""
    fault, reported = _fault(failure, target), failure.reported
    told = failure.usage or reported.cost_usd is not None or why_unpriced(reported)
    return bool(told or fault.timeouts or fault.crashes)


def _cost(answer: Answer, usage: Usage | None, target: Target) -> Decimal | None:
    """Of one attempt alone."""
    return _accounted(answer, target, [usage] if usage else [], 1).cost_usd


def _accounted(
    answer: Answer,
    target: Target,
    used: list[Usage],
    attempts: int,
    latency_ms: int | None = None,
) -> Answer:
    model = answer.model or target.model
    charge = charge_for(used, target, model, answer.unpriced)
    if charge.cost_usd is None and answer.cost_usd is not None:  # The agent's own total.
        charge = replace(charge, cost_usd=answer.cost_usd, unpriced=UNSET)
    return replace(
        answer,
        model=model,
        error=answer.error and shortened(answer.error, LONGEST_ERROR),
        unknown_fields=answer.unknown_fields and few_fields(answer.unknown_fields),
        finish_reason=answer.finish_reason and shortened(answer.finish_reason, LONGEST_REASON),
        usage=charge.usage,
        cache_write_1h=charge.cache_write_1h,
        cost_usd=charge.cost_usd,
        unpriced=charge.unpriced,
        attempts=attempts,
        latency_ms=latency_ms,
        first_token_ms=UNSET if latency_ms is None else answer.first_token_ms,
    )


def _wait_s(attempts: int, hint_s: float | None, chance: float) -> float:
    """Jitter only lengthens a provider's hint, so that no retry comes before it was invited."""
    if hint_s is not None:
        return hint_s * (1 + chance / 10)
    ceiling = min(FIRST_BACKOFF_S * 2.0 ** min(attempts - 1, 16), LONGEST_BACKOFF_S)
    return ceiling * (1 - chance / 2)
