"""List prices, from the data that is installed with genai-prices. Nothing is ever fetched.

The package prices whatever resembles a model that it knows. Here a price is given only where it
is the model's own, at that address, and where tokens alone decide the bill.
"""

import datetime
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from calibrant.shared.files.problems import excerpt
from calibrant.shared.suite.price_matching import (
    NotListed,
    entry_for,
    names_of,
    provider_of,
    seller_of,
)
from calibrant.shared.suite.price_types import FullPrice, Tier
from calibrant.shared.suite.targets import ChatTarget, EmbeddingModel, ModelApi, Target

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

PACKAGE = "genai-prices"

_RATES = {
    "input_mtok": "input",
    "output_mtok": "output",
    "cache_read_mtok": "cached_input",
    "cache_write_mtok": "cache_write",
    "cache_write_5m_mtok": "cache_write",
    "cache_write_1h_mtok": "cache_write_1h",
}
# A case is text, and a provider's own tools are ruled out with the settings that turn them on.
_NOT_USED = re.compile(r"(input|cache)_(audio|image|video)_.*|.*_searches_kcount")
# These search unasked, for a fee that the list has for only some of them.
_SEARCHES = re.compile(r"\b(search|deep-research|sonar|compound)\b")
_USUAL = ("auto", "default", "standard", "standard_only", "global", ["text"])
_OTHER_PRICE = frozenset(
    {
        *("service_tier", "serviceTier", "speed", "inference_geo", "modalities"),
        *("model", "models", "fallbacks", "route", "provider"),
        *("plugins", "web_search_options", "search_parameters"),
    }
)
_OTHER_PRICE_HEADER = re.compile(r"request-type|service-tier|performanceconfig", re.IGNORECASE)


class PriceList(NamedTuple):
    version: str
    date: datetime.date | None
    providers: "list[Provider]"


@cache
def installed_list() -> PriceList:
    """Its bundled data, and not its current snapshot, which a host program may have replaced."""
    from importlib.metadata import version

    from genai_prices import data

    # The data has no date of its own. Reproducible builds stamp every file with 1970 or 1980.
    written = Path(data.__file__).stat().st_mtime
    date = datetime.datetime.fromtimestamp(written, datetime.UTC).date()
    return PriceList(version(PACKAGE), date if date.year > 1980 else None, data.providers)


def list_price(target: Target, model: str | None, now: datetime.datetime) -> FullPrice:
    """Raises `NotListed` with the reason. `model` is the target's, or that of its answers."""
    if not model:
        raise NotListed("it names no `model`")
    seller = seller_of(target, model)
    if setting := next(_other_prices(target), None):
        raise NotListed(f"{excerpt(setting)} changes what a call costs")
    try:
        prices = installed_list()
        provider = provider_of(seller, prices.providers)
        entry = entry_for(model, provider, prices.providers)
        if entry is None:
            raise NotListed(
                f"{PACKAGE} {prices.version} has no {excerpt(model)} at {provider.name}"
            )
        tiers = _tiers(_rates(entry, now, isinstance(target, EmbeddingModel)))
        # An agent may use any model, and an Azure deployment may have any model's name.
        unsure = not isinstance(target, ModelApi) or provider.id == "azure"
        models = names_of(entry, model, provider, prices.providers) if unsure else ()
    except (ImportError, AttributeError, TypeError) as error:
        raise NotListed(f"the installed {PACKAGE} cannot be read ({error})") from None
    return FullPrice(
        **tiers.pop(0),
        tiers=tuple(Tier(above=start, **rates) for start, rates in tiers.items()),
        models=models,
        listed=True,
        checked=prices.date,
        source=f"{PACKAGE} {prices.version}, {entry.id} at {provider.name}",
    )


def _other_prices(target: Target) -> Iterator[str]:
    """The settings that choose another class of service, another model, or a tool with a fee."""
    if not isinstance(target, ChatTarget | EmbeddingModel):
        return
    for name, value in target.params.items():
        if name in _OTHER_PRICE and value is not None and value not in _USUAL:
            yield f"params.{name}"
        if name == "tools" and isinstance(value, list) and not all(map(_is_function, value)):
            yield "params.tools"
    yield from (f"headers.{name}" for name in target.headers if _OTHER_PRICE_HEADER.search(name))


def _is_function(tool: Any) -> bool:
    marks = ("input_schema", "functionDeclarations", "function_declarations")
    return isinstance(tool, dict) and (
        tool.get("type") in ("function", "custom") or any(mark in tool for mark in marks)
    )


def _rates(entry: "ModelInfo", now: datetime.datetime, embeds: bool) -> dict[str, Any]:
    """Under our names. Each is a decimal, or has a `base` and `tiers`."""
    name = excerpt(entry.id)
    for each in entry.prices if isinstance(entry.prices, list) else ():
        # The list cannot say on which days its hours hold, and DeepSeek's hold on weekdays only.
        if each.constraint is not None and vars(each.constraint).keys() != {"start_date"}:
            raise NotListed(f"the price of {name} depends on the time of day")
    given = {key: rate for key, rate in vars(entry.get_prices(now)).items() if rate is not None}
    others = [key for key in given if key not in _RATES and not _NOT_USED.fullmatch(key)]
    if others or _SEARCHES.search(entry.id):
        raise NotListed(f"{name} is not charged by its tokens of text alone")
    rates = {ours: given[theirs] for theirs, ours in _RATES.items() if theirs in given}
    if entry.id.endswith(":free"):
        rates.setdefault("input", Decimal(0))
    if entry.id.endswith(":free") or embeds:
        rates.setdefault("output", Decimal(0))
    if not rates.keys() >= {"input", "output"}:
        raise NotListed(f"{name} is listed without a rate for its input or its output")
    return rates


def _tiers(rates: dict[str, Any]) -> dict[int, dict[str, Any]]:
    """All the rates, by the length that a prompt must exceed to pay them."""

    def above(start: int, rate: Any) -> Decimal:
        if isinstance(rate, Decimal):
            return rate
        passed = {tier.start: tier.price for tier in rate.tiers if tier.start <= start}
        return Decimal(passed[max(passed)] if passed else rate.base)

    starts = {tier.start for rate in rates.values() for tier in getattr(rate, "tiers", ())}
    return {
        start: {name: above(start, rate) for name, rate in rates.items()}
        for start in sorted({0, *starts})
    }
