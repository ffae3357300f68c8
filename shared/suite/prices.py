"""A price file that several suites can share."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from calibrant.shared.files.coercion import Misfit
from calibrant.shared.files.documents import read_yaml
from calibrant.shared.files.problems import excerpt
from calibrant.shared.suite.section import Section
from calibrant.shared.suite.spec import Suite
from calibrant.shared.suite.targets import AnyTarget, ChatTarget, Price


class PriceFile(Section, frozen=True, kw_only=True):
    format_version: Literal[1] = 1
    prices: dict[str, Price]
    """By model name."""


def with_prices(spec: Suite, path: Path) -> Suite:
    """The suite with the file's price on each target and judge that has none of its own."""
    prices = read_yaml(path, PriceFile).prices

    def priced(target: AnyTarget) -> AnyTarget:
        return replace(target, price=target.price or prices.get(target.model or ""))

    targets = {name: priced(target) for name, target in spec.targets.items()}
    judge = spec.judge and replace(spec.judge, chain=tuple(map(priced, spec.judge.chain)))
    return replace(spec, targets=targets, judge=judge)


def unpriced(spec: Suite) -> Iterator[Misfit]:
    """The models that the suite's price file leaves out."""
    targets = (*spec.targets.values(), *(spec.judge.chain if spec.judge else ()))
    models = {t.model for t in targets if isinstance(t, ChatTarget) and t.price is None}
    for model in sorted(models) if spec.prices else ():
        remedy = "Its cost will be unknown until you add it."
        yield Misfit(("prices",), f"the file has no price for {excerpt(model)}", remedy)
