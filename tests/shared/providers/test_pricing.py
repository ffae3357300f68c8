import msgspec
import pytest

from calibrant.shared.providers.pricing import cost_of
from calibrant.shared.rows import Usage
from calibrant.shared.suite.targets import Price


def price(**rates):
    return msgspec.convert({"input": 0.25, "output": 1.5} | rates, Price)


@pytest.mark.parametrize(
    ("usage", "rates", "cost"),
    [
        (Usage(20, 80, 0, 100), price(cached_input=0.025), "0.000157"),
        (Usage(0, 0, 1000, 0), price(cache_write=0.3125), "0.0003125"),
        (Usage(20, 70, 10, 0), price(), "0.000025"),
        (Usage(0, 80, 0, 0), price(cached_input=0), "0"),
        (Usage(3_000_000), price(input=0.1), "0.3"),
        (Usage(40_000_000), price(), "10"),
    ],
)
def test_cost_is_exact_and_plainly_written(usage, rates, cost):
    assert str(cost_of(usage, rates)) == cost


def test_cost_without_tokens_or_a_price_is_unknown():
    assert cost_of(None, price()) is None
    assert cost_of(Usage(1), None) is None
