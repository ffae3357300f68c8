"""A price file that several suites can share."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, TypeVar

from msgspec.structs import replace

from calibrant.shared.files.coercion import Misfit
from calibrant.shared.files.documents import read_yaml
from calibrant.shared.files.problems import excerpt
from calibrant.shared.suite.price_types import FullPrice
from calibrant.shared.suite.section import Section
from calibrant.shared.suite.spec import Suite
from calibrant.shared.suite.targets import ModelApi, Target

T = TypeVar("T", bound=Target)


class PriceFile(Section, frozen=True, kw_only=True):
    format_version: Literal[1] = 1
    prices: dict[str, FullPrice]
    """By model name."""


def read_prices(path: Path) -> dict[str, FullPrice]:
    return read_yaml(path, PriceFile).prices


def priced(target: T, prices: dict[str, FullPrice]) -> T:
    return replace(target, price=target.price or prices.get(target.model or ""))


def with_prices(spec: Suite, path: Path) -> Suite:
    """The suite with the file's price on each target and model that has none of its own."""
    prices = read_prices(path)
    targets = {name: priced(target, prices) for name, target in spec.targets.items()}
    judge = spec.judge and replace(
        spec.judge, chain=tuple(priced(member, prices) for member in spec.judge.chain)
    )
    embeddings = spec.embeddings and priced(spec.embeddings, prices)
    return replace(spec, targets=targets, judge=judge, embeddings=embeddings)


def unpriced(spec: Suite) -> Iterator[Misfit]:
    """The models that the suite's price file leaves out."""
    targets = (*spec.targets.values(), *(spec.judge.chain if spec.judge else ()), spec.embeddings)
    models = {t.model for t in targets if isinstance(t, ModelApi) and t.price is None}
    for model in sorted(models) if spec.prices else ():
        remedy = "Its cost will be unknown until you add it."
        yield Misfit(("prices",), f"the file has no price for {excerpt(model)}", remedy)
