"""`prices:`, which gives a price from a shared file or the list to each model without its own."""

import datetime
import os
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, Literal, TypeVar

from msgspec.structs import replace

from calibrant.shared.files.coercion import Misfit
from calibrant.shared.files.documents import read_yaml
from calibrant.shared.files.problems import excerpt
from calibrant.shared.rows import Recorded
from calibrant.shared.runs import judge_name
from calibrant.shared.suite.price_list import list_price
from calibrant.shared.suite.price_matching import NotListed
from calibrant.shared.suite.price_types import FullPrice
from calibrant.shared.suite.section import Section
from calibrant.shared.suite.spec import PriceSources, Suite
from calibrant.shared.suite.targets import ModelApi, Target
from calibrant.shared.suite.user import USER_PLACE

T = TypeVar("T", bound=Target)

LIST = "list"
_ANSWERS_LOOKED_AT = 1000


class PriceFile(Section, frozen=True, kw_only=True):
    format_version: Literal[1] = 1
    prices: dict[str, FullPrice]
    """By model name."""


def sources(prices: PriceSources) -> tuple[str, ...]:
    return tuple(filter(None, prices if isinstance(prices, tuple) else [prices]))


def disambiguated(prices: PriceSources, folder: Path) -> PriceSources:
    """A price file that is named `list` stays what it was before there was a list."""
    return f"./{LIST}" if prices == LIST and os.path.isfile(folder / LIST) else prices  # noqa: PTH113


def read_prices(prices: PriceSources, find: Callable[[str], Path]) -> dict[str, FullPrice]:
    """Of all the files that are named. The first to have a model gives its price."""
    files = [read_yaml(find(name), PriceFile) for name in sources(prices) if name != LIST]
    return {model: price for file in reversed(files) for model, price in file.prices.items()}


def priced(target: T, prices: dict[str, FullPrice]) -> T:
    return replace(target, price=target.price or prices.get(target.model or ""))


def with_prices(spec: Suite, prices: dict[str, FullPrice]) -> Suite:
    """The suite with the files' price on each target and model that has none of its own."""
    return _changed(spec, lambda _, target: priced(target, prices))


def with_list_prices(
    spec: Suite,
    recordings: Mapping[str, Iterable[Recorded]],
    own: Mapping[str, FullPrice] = {},
    only: Container[str] | None = None,
) -> tuple[Suite, dict[str, str]]:
    """The suite with a list price on whatever still has none, and by place why some have none.

    `own` are the files' prices. They also win where only a recording's answers name the model.
    """
    now, unlisted = datetime.datetime.now(datetime.UTC), {}
    recorded = {target_place(name): answers for name, answers in recordings.items()}

    def listed(place: str, target: T) -> T:
        if target.price or (only is not None and place not in only):
            return target
        model = target.model or _model_of(recorded.get(place, ()))
        if model and model in own:
            return replace(target, price=replace(own[model], models=own[model].models or (model,)))
        try:
            return replace(target, price=list_price(target, model, now))
        except NotListed as why:
            unlisted[place] = str(why)
            return target

    return _changed(spec, listed), unlisted


def _model_of(recording: Iterable[Recorded]) -> str | None:
    answers = (line.answer for line in islice(recording, _ANSWERS_LOOKED_AT))
    return next((a.model for a in answers if a.model and a.usage and a.cost_usd is None), None)


def without_list_price(target: T) -> T:
    """As its user wrote it. Runs share a target's queue and limits whatever the list says."""
    return replace(target, price=None) if target.price and target.price.listed else target


def target_place(name: str) -> str:
    return f"targets.{name}"


def places(spec: Suite) -> dict[str, Target]:
    """Everything that can have a price, under its place in suite.yaml."""
    found: dict[str, Target] = {target_place(name): each for name, each in spec.targets.items()}
    if spec.embeddings:
        found["embeddings"] = spec.embeddings
    if spec.user:
        found[USER_PLACE] = spec.user.model
    chain = spec.judge.chain if spec.judge else ()
    return found | {judge_name(at): member for at, member in enumerate(chain)}


def _changed(spec: Suite, change: Callable[[str, Any], Any]) -> Suite:
    targets = {name: change(target_place(name), each) for name, each in spec.targets.items()}
    judge = spec.judge and replace(
        spec.judge, chain=tuple(change(judge_name(at), m) for at, m in enumerate(spec.judge.chain))
    )
    embeddings = spec.embeddings and change("embeddings", spec.embeddings)
    user = spec.user and replace(spec.user, model=change(USER_PLACE, spec.user.model))
    return replace(spec, targets=targets, judge=judge, embeddings=embeddings, user=user)


def unpriced(spec: Suite) -> Iterator[Misfit]:
    """The models that the suite's price files leave out, where the list does not stand in."""
    models = {t.model for t in places(spec).values() if isinstance(t, ModelApi) and not t.price}
    for model in sorted(models) if spec.prices and LIST not in sources(spec.prices) else ():
        remedy = "Its cost will be unknown until you add it."
        yield Misfit(("prices",), f"the file has no price for {excerpt(model)}", remedy)
