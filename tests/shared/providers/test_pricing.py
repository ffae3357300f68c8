from decimal import Decimal

import msgspec
import pytest

from calibrant.shared.providers.pricing import charge_for, with_cost
from calibrant.shared.rows import Answer, Usage
from calibrant.shared.suite.targets import AnyTarget
from calibrant.shared.usage import SplitUsage

AGENT = {"kind": "command", "argv": ["true"]}
HOUR = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
LONG = {"tiers": [{"above": 1000, "input": 2, "cached_input": 1, "output": 3}]}


def target(settings=(), **rates):
    price = {"input": 0.25, "output": 1.5} | rates
    settings = {"kind": "anthropic", "model": "m", "price": price, **dict(settings)}
    return msgspec.json.decode(msgspec.json.encode(settings), type=AnyTarget)


@pytest.mark.parametrize(
    ("usage", "priced", "cost"),
    [
        (Usage(20, 80, 0, 100), target(cached_input=0.025), "0.000157"),
        (Usage(0, 0, 1000, 0), target(cache_write=0.3125), "0.0003125"),
        (Usage(20, 70, 10, 0), target(), "0.000025"),
        (Usage(0, 80, 0, 0), target(cached_input=0), "0"),
        (Usage(3_000_000), target(input=0.1), "0.3"),
        (Usage(40_000_000), target(), "10"),
        (SplitUsage(0, 0, 1000, 0, 600), target(input=3, cache_write=3.75), "0.0051"),
        (SplitUsage(0, 0, 1000, 0, 600), target(cache_write=1, cache_write_1h=5), "0.0034"),
        (SplitUsage(0, 0, 1000, 0, 0), target({"params": HOUR}, cache_write=1), "0.001"),
        (Usage(0, 0, 1000, 0), target({"params": HOUR}, input=3, cache_write=3.75), "0.006"),
        (Usage(1000, 0, 0, 5000), target(**LONG), "0.00775"),
        (Usage(1, 1000, 0, 10), target(**LONG), "0.001032"),
        (Usage(1000), target(AGENT, **LONG), "0.00025"),
    ],
)
def test_cost_is_exact_and_plainly_written(usage, priced, cost):
    charge = charge_for([usage], priced, "m")
    assert (str(charge.cost_usd), type(charge.usage)) == (cost, Usage)


def test_cost_without_tokens_or_a_price_is_unknown():
    assert charge_for([], target(), "m").cost_usd is None
    assert charge_for([Usage(1)], target({"price": None}), "m").cost_usd is None


def test_tiers_that_start_alike_are_refused():
    with pytest.raises(msgspec.ValidationError, match="the same `above`"):
        target(tiers=LONG["tiers"] * 2)


def test_attempts_are_priced_one_by_one():
    charge = charge_for([Usage(800), SplitUsage(0, 0, 800, 0, 800)], target(**LONG), "m")
    assert msgspec.structs.astuple(charge)[:3] == (Usage(800, 0, 800), 800, Decimal("0.0006"))


@pytest.mark.parametrize(
    ("priced", "why"),
    [
        (target(AGENT, **LONG), "may be of several prompts"),
        (target(models=["n", "m-20??????"]), "that of `n`, and the answer names `m`"),
        (target({"params": {"system": [HOUR, {"cache_control": {}}]}}), "both five minutes and"),
    ],
)
def test_a_cost_that_would_be_a_guess_is_unknown_and_says_why(priced, why):
    charge = charge_for([Usage(1000, 0, 10)], priced, "m")
    assert charge.cost_usd is None
    assert why in charge.unpriced
    replayed = with_cost(
        Answer(model="m", **msgspec.structs.asdict(charge)), target(AGENT | {"price": None})
    )
    assert (replayed.cost_usd, replayed.unpriced) == (None, charge.unpriced)


def test_a_cached_answer_that_took_an_hours_write_for_a_short_one_is_priced_again():
    then = Answer(usage=Usage(cache_write=1000), cost_usd=Decimal("0.00375"))
    assert with_cost(then, target(input=3, cache_write=1)) == then
    now = with_cost(then, target({"params": HOUR}, input=3, cache_write=3.75))
    assert (now.cost_usd, now.cache_write_1h) == (Decimal("0.006"), 1000)
