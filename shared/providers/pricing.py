"""Exact cost, from reported tokens and a price."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import Any

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict, replace

from calibrant.shared.files.problems import excerpt
from calibrant.shared.rows import Answer, Usage
from calibrant.shared.suite.price_types import FullPrice, Tier
from calibrant.shared.suite.targets import ChatTarget, ModelApi, Target
from calibrant.shared.usage import OFF_LIST, SEVERAL_MODELS, SplitUsage, with_split, without_split

_HOUR_OVER_INPUT = 2
"""Anthropic's rule for a cache write that is kept an hour."""
_UNSPLIT = "the request caches for both five minutes and an hour, and the reply has one count"


class Charge(Struct, frozen=True):
    """The fields of an `Answer` that say what it cost."""

    usage: Usage | None = None
    cache_write_1h: int | UnsetType = UNSET
    cost_usd: Decimal | None = None
    unpriced: str | UnsetType = UNSET


def charge_for(
    attempts: Sequence[Usage],
    target: Target,
    model: str | None,
    unpriced: str | UnsetType = UNSET,
    *,
    summed: bool = False,
) -> Charge:
    """`model` and `unpriced` are the answer's. `summed` says that a count may be of many calls."""
    if not attempts:
        return Charge()
    total = sum(attempts[1:], without_split(attempts[0]))
    long: int | UnsetType = UNSET
    if total.cache_write:
        if (split := _split(attempts, target)) is None:
            return Charge(total, unpriced=_UNSPLIT)
        attempts = split
        hours = [each.cache_write_1h for each in attempts if isinstance(each, SplitUsage)]
        long = sum(hours) if hours else UNSET
    if unpriced == SEVERAL_MODELS:
        return Charge(total, long, unpriced=unpriced)
    price = target.price
    # It is kept without a price too, since the cache or a recording may meet a list price later.
    if unpriced and unpriced.startswith(OFF_LIST) and (price is None or price.listed):
        return Charge(total, long, unpriced=unpriced)
    if price is None:
        return Charge(total, long)
    if price.models and not _is_one_of(model or "", price.models):
        named = excerpt(model) if model else "no model"
        why = f"the price is that of {excerpt(price.models[0])}, and the answer names {named}"
        return Charge(total, long, unpriced=why)
    # While a sum is below the first threshold, so is every call that it is made of.
    summed = summed or not isinstance(target, ModelApi)
    if summed and any(_tier(each, price) for each in attempts):
        why = (
            f"the price rises for a prompt of over {min(t.above for t in price.tiers):,} tokens, "
            "and the count may be of several prompts"
        )
        return Charge(total, long, unpriced=why)
    millionths = sum((_millionths(each, price) for each in attempts), Decimal(0))
    # Normalising drops trailing zeros, and adding zero turns 1E+1 back into 10.
    return Charge(total, long, millionths.scaleb(-6).normalize() + 0)


def with_cost(answer: Answer, target: Target) -> Answer:
    """An answer from a recording or the cache keeps what it cost then, if that is known."""
    if (usage := answer.usage) is None:
        return answer
    if answer.cache_write_1h is not UNSET:
        usage = with_split(usage, answer.cache_write_1h)
    # The first release cached such an answer at the cost of five minutes.
    mispriced = usage.cache_write and answer.cache_write_1h is UNSET and "1h" in _asked(target)
    if not mispriced and (answer.cost_usd is not None or target.price is None):
        return answer
    if answer.unpriced == _UNSPLIT:  # A recording no longer knows what was asked.
        return answer
    summed = answer.attempts > 1 or answer.messages is not UNSET
    charge = charge_for([usage], target, answer.model, answer.unpriced, summed=summed)
    return replace(answer, **asdict(charge))


def _millionths(usage: Usage, price: FullPrice) -> Decimal:
    """A price that lists no rate for cache reads or writes charges them as plain input.

    Providers cache unasked, so calling such a cost unknown would let calls slip past a budget.
    """
    rates = _tier(usage, price) or price
    read_rate = rates.input if rates.cached_input is None else rates.cached_input
    cost = usage.input * rates.input + usage.cached_input * read_rate + usage.output * rates.output
    if not usage.cache_write:
        return cost
    long = usage.cache_write_1h if isinstance(usage, SplitUsage) else 0
    short_rate = rates.input if rates.cache_write is None else rates.cache_write
    if (long_rate := rates.cache_write_1h) is None:
        long_rate = rates.input * _HOUR_OVER_INPUT
    return cost + (usage.cache_write - long) * short_rate + long * long_rate


def _tier(usage: Usage, price: FullPrice) -> Tier | None:
    if not price.tiers:
        return None
    passed = (tier for tier in price.tiers if usage.total - usage.output > tier.above)
    return max(passed, key=lambda tier: tier.above, default=None)


def _split(attempts: Sequence[Usage], target: Target) -> Sequence[Usage] | None:
    """Gateways often give one count of cache writes. The request then says which they are."""
    unsplit = [each for each in attempts if each.cache_write and not isinstance(each, SplitUsage)]
    if not unsplit or "1h" not in (asked := _asked(target)):
        return attempts
    if len(asked) > 1:
        return None
    return [with_split(u, u.cache_write) if u in unsplit else u for u in attempts]


def _asked(target: Target) -> set[str]:
    return set(_lifetimes(target.params)) if isinstance(target, ChatTarget) else set()


def _lifetimes(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        if isinstance(control := value.get("cache_control"), dict):
            yield str(control.get("ttl", "5m"))
        value = list(value.values())
    for part in value if isinstance(value, list) else ():
        yield from _lifetimes(part)


def _is_one_of(model: str, names: Sequence[str]) -> bool:
    return any(fnmatchcase(model.lower(), name.lower()) for name in names)
