"""A judge has one prompt for single replies and one for episodes. Each needs its own evidence."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import UNSET, UnsetType

from calibrant.shared.calibration.figures import AgreementFigures
from calibrant.shared.calibration.measure import Item, measure
from calibrant.shared.calibration.representation import Representation
from calibrant.shared.calibration.shortfalls import shortfalls
from calibrant.shared.rubric.prompt import episode_prompt
from calibrant.shared.suite.judge import Design

REPLY = "reply"

Prompts = tuple[str, ...] | UnsetType
"""Unset stands for `REPLY` alone, so that files which know of no episode keep their bytes."""


def prompts_named(names: Iterable[str]) -> Prompts:
    prompts = tuple(sorted(names))
    return UNSET if set(prompts) <= {REPLY} else prompts


def prompts_measured(
    items: Sequence[Item],
    design: Design,
    locales: Sequence[str],
    represented: Representation | None,
    falls_short: Callable[[AgreementFigures, Design, Sequence[str]], object] = shortfalls,
) -> Prompts:
    """Of a mix, those whose items meet the design alone: many replies must not carry an episode."""
    used = {item.prompt or REPLY for item in items}
    if len(used) < 2:
        return prompts_named(used)
    known = represented or Representation()

    def holds(prompt: str) -> bool:
        own = [item for item in items if (item.prompt or REPLY) == prompt]
        ids = {item.id for item in own}
        parts = tuple(part for part in known.parts if part.id in ids)
        figures = measure(own, design, Representation(parts, known.gaps))
        return not falls_short(figures, design, locales)

    return tuple(filter(holds, sorted(used)))


def not_measured(members: Iterable[AgreementFigures], used: Prompts) -> list[str]:
    """Those of the prompts in use on which some member of the chain was not shown to agree."""
    lacking = (set(_all(used)) - set(_all(member.prompts)) for member in members)
    return sorted(set[str]().union(*lacking))


def describe_prompts(prompts: Iterable[str]) -> str:
    names = {REPLY: "single replies", episode_prompt(): "episodes"}
    return " and ".join(names.get(each, "episodes under another prompt") for each in prompts)


def _all(prompts: Prompts) -> tuple[str, ...]:
    return (REPLY,) if prompts is UNSET else prompts
