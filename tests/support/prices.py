"""The installed price list as tests need it: its own figures, another version, a hosted stub."""

import copy
from decimal import Decimal

import genai_prices
from msgspec.structs import replace

from calibrant.shared.suite import price_list
from calibrant.shared.suite.price_matching import seller_of


def list_cost(model, provider="openai", **tokens):
    """By the package's own arithmetic."""
    usage = genai_prices.Usage(**tokens)
    return genai_prices.calc_price(usage, model, provider_id=provider).total_price


def upgrade(monkeypatch):
    """Version 99, in which each of OpenAI's models costs a dollar a token."""
    installed = price_list.installed_list()
    openai = copy.deepcopy(next(each for each in installed.providers if each.id == "openai"))
    for model in openai.models:
        rate = Decimal(1_000_000)
        model.prices = genai_prices.types.ModelPrice(input_mtok=rate, output_mtok=rate)
    upgraded = installed._replace(version="99", providers=[openai])
    monkeypatch.setattr(price_list, "installed_list", lambda: upgraded)


def price_as_hosted(monkeypatch, stub):
    """Calls still go to the stub, but it is looked up as OpenAI's own service."""

    def seller(target, model):
        is_stub = getattr(target, "base_url", None) == stub.base_url
        return seller_of(replace(target, base_url=None) if is_stub else target, model)

    monkeypatch.setattr(price_list, "seller_of", seller)
