"""Warnings about variants that are not used, or that would ask a model the same."""

from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import Any

from calibrant.shared.cases import Case
from calibrant.shared.files.coercion import Misfit
from calibrant.shared.files.problems import excerpt
from calibrant.shared.phrasing import counted
from calibrant.shared.suite.prompts import Prompter
from calibrant.shared.suite.sampling import SETTINGS, settings_in, without
from calibrant.shared.suite.spec import Suite
from calibrant.shared.suite.targets import ChatTarget, RecordedTarget
from calibrant.shared.suite.variants import split


def variant_warnings(spec: Suite, cases: Iterable[Case]) -> Iterator[Misfit]:
    """Of a suite that is expanded, and cases that fit it and can be read more than once."""
    if not spec.variants:
        return
    if not any(split(spec, name)[1] for name in spec.targets):
        remedy = "Add a target of the kind `openai`, `anthropic` or `gemini`, or remove them."
        yield Misfit(("variants",), "no target is a model, so they are not used", remedy)
    for name, target in spec.targets.items():
        if not isinstance(target, ChatTarget | RecordedTarget):
            message = f"{excerpt(name)} is an agent, so it runs once, with the suite's own prompts"
            yield Misfit(("variants",), message, "To compare versions of it, give each a target.")
    prompters = {label: Prompter(spec, label) for label in spec.variants}
    for label, variant in spec.variants.items():
        if variant.prompt is not None and (
            chats := sum(prompters[label].chat_of(case) is not None for case in cases)
        ):
            message = f"has no effect on {counted(chats, 'case')} of chat messages"
            remedy = "Those are sent as they are written. Vary `system` instead."
            yield Misfit(("variants", label, "prompt"), message, remedy)
    models = [
        (name, base, label, _sent(target))
        for name, target in spec.targets.items()
        for base, label in [split(spec, name)]
        if label and isinstance(target, ChatTarget)
    ]
    for (first, base, a, sent), (second, other, b, also) in combinations(models, 2):
        if (base, sent) == (other, also) and all(
            prompters[a].call(case) == prompters[b].call(case) for case in cases
        ):
            message = f"{excerpt(second)} sends the same requests as {excerpt(first)}"
            yield Misfit(("variants", b), message, "Any difference between them is chance.")


def _sent(target: ChatTarget) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings, wherever they are written, and the other `params`."""
    settings = {key: getattr(target, key) for key in SETTINGS} | dict(settings_in(target.params))
    settings["stop"] = list(stop) if isinstance(stop := settings["stop"], tuple) else stop
    return settings, without(target.params, dict.fromkeys(settings))
