"""Exact cost, from reported tokens and a price."""

from decimal import Decimal

from calibrant.shared.rows import Usage
from calibrant.shared.suite.targets import Price


def cost_of(usage: Usage | None, price: Price | None) -> Decimal | None:
    """USD, or `None` when the tokens or the price are unknown.

    A price that lists no rate for cache reads or writes charges them as plain input. Providers
    cache unasked, so calling such a cost unknown would let those calls slip past a budget.
    """
    if usage is None or price is None:
        return None
    cached_input = price.input if price.cached_input is None else price.cached_input
    cache_write = price.input if price.cache_write is None else price.cache_write
    millionths = (
        usage.input * price.input
        + usage.cached_input * cached_input
        + usage.cache_write * cache_write
        + usage.output * price.output
    )
    # Normalising drops trailing zeros, and adding zero turns 1E+1 back into 10.
    return millionths.scaleb(-6).normalize() + 0
