"""When a target may be called: under its rate limits, and more gently while it pushes back."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from calibrant.shared.cases import Call
from calibrant.shared.providers.threads import Overdue
from calibrant.shared.rows import Usage
from calibrant.shared.store.coordination import Paces
from calibrant.shared.suite.targets import Target

Halted = Callable[[], str | None]
"""Gives the reason why no new call should start, if there is one."""

_GLANCE_S = 0.2
_CALM_S = 1.0
_GROWTH_PER_ROUND = 0.1
_ASSUMED_OUTPUT_TOKENS = 1024


async def wait(seconds: float, halted: Halted) -> None:
    """Sleep, but not past a stop."""
    until = time.monotonic() + seconds
    while (left := until - time.monotonic()) > 0 and not halted():
        await asyncio.sleep(min(left, _GLANCE_S))


class Throttle:
    """Halves the calls in flight when the provider says "too many", and slowly regains them.

    An overdue call is in flight too.
    """

    def __init__(self, concurrency: int) -> None:
        self.overdue = Overdue()
        self._most = concurrency
        self.allowed = float(concurrency)
        self._active = 0
        self._resume_at = 0.0
        self._slowed_at = -_CALM_S
        self._left = asyncio.Event()

    @property
    def pause_s(self) -> float:
        """What is left of the provider's latest wait hint."""
        return self._resume_at - time.monotonic()

    @property
    def _full(self) -> bool:
        return self._active + self.overdue.count() + 1 > self.allowed

    @property
    def stuck_s(self) -> float:
        """For how long overdue calls have taken all the room."""
        if self.overdue.count() < self._most:
            return 0
        return time.monotonic() - self.overdue.newest_at

    async def enter(self, halted: Halted) -> None:
        """Wait for room, or for a stop. Either way `leave` must follow."""
        while (self._full or self.pause_s > 0) and not halted():
            self._left.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._left.wait(), _GLANCE_S)
        self._active += 1

    def leave(self) -> None:
        self._active -= 1
        self._left.set()

    def speed_up(self) -> None:
        if self.allowed < self._most:
            self.allowed = min(self._most, self.allowed + max(1 / self.allowed, _GROWTH_PER_ROUND))

    def slow_down(self, wait_s: float | None) -> None:
        now = time.monotonic()
        self._resume_at = max(self._resume_at, now + (wait_s or 0))
        # The calls that were in flight together are refused together, and count as one signal.
        if now - self._slowed_at >= _CALM_S:
            self._slowed_at = now
            self.allowed = max(1, self.allowed / 2)


class RateLimit:
    """A target's requests and tokens a minute, shared through the store by every replica.

    A call's tokens are known only afterwards, so it is charged an estimate and then corrected.
    """

    def __init__(self, paces: Paces, key: str, target: Target) -> None:
        self._paces = paces
        self._key = key
        self._request_s = 60 / target.requests_per_minute if target.requests_per_minute else 0
        self._token_s = 60 / target.tokens_per_minute if target.tokens_per_minute else 0
        self._typical_output: float = getattr(target, "max_tokens", None) or _ASSUMED_OUTPUT_TOKENS
        self._typical_input = 0.0
        self._measured = 0

    async def turn(self, call: Call, halted: Halted) -> float:
        """Wait for a turn, or for a stop. Gives the tokens that were charged."""
        written = sum(len(message.text) for message in call.conversation) / 4
        while not halted():
            tokens = max(written, self._typical_input) + self._typical_output
            wait_s = await self._paces.take(self._key, self._request_s, tokens * self._token_s)
            if not wait_s:
                return tokens
            # A refund may bring the turn forward, so a long wait is not slept in one piece.
            await asyncio.sleep(min(wait_s, _GLANCE_S))
        return 0

    async def settle(self, charged: float, usage: Usage | None) -> None:
        if usage and self._token_s:
            self._measured += 1
            weight = max(1 / self._measured, 0.1)
            self._typical_output += (usage.output - self._typical_output) * weight
            self._typical_input += (usage.total - usage.output - self._typical_input) * weight
            await self._paces.correct(self._key, (usage.total - charged) * self._token_s)
