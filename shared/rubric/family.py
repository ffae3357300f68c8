"""A model rates its own family's answers too kindly, so by default it does not judge them."""

import re
from functools import lru_cache

from calibrant.shared.suite.targets import Target

# Each family, and the other words that name it or its models.
_FAMILIES = {
    "gpt": r"openai|chatgpt|codex|o[134]",
    "claude": r"anthropic|opus|sonnet|haiku",
    "gemini": r"google|gemma",
    "llama": r"meta|codellama",
    "mistral": r"mistralai|mixtral|ministral|codestral|magistral|devstral|pixtral",
    "qwen": r"alibaba|qwq",
    "deepseek": r"deepseek-ai",
    "glm": r"chatglm|zhipu",
    "grok": r"xai",
    "kimi": r"moonshot",
    "phi": r"microsoft",
    "smollm": r"smolvlm",
}
# These also name hosts and gateways ("openai/llama-3", "microsoft/…"), so they count only alone.
_MAKERS = frozenset({"openai", "anthropic", "google", "meta", "alibaba", "microsoft"})


def same_family(member: Target, target: Target, answer_model: str | None) -> bool:
    """Whether a member of the chain would be judging its own kind.

    A declared `family` is believed. Without one it is inferred from the model's name, and from
    the name that the answer reported, since an agent may not say beforehand what it runs on.
    """
    return not _families(member.family, member.model).isdisjoint(
        _families(target.family, target.model, answer_model)
    )


@lru_cache(maxsize=1024)
def _families(declared: str | None, *models: str | None) -> frozenset[str]:
    # A name that is not well known is a family of its own, so no model ever judges itself.
    names = [declared] if declared else [model for model in models if model]
    return frozenset(family for name in names for family in _named_by(name.strip().casefold()))


def _named_by(name: str) -> set[str]:
    known = {
        family
        for family, others in _FAMILIES.items()
        for word in re.findall(rf"(?<![a-z0-9])({family}|{others})(?![a-z])", name)
        if word not in _MAKERS or word == name
    }
    return known or {name}
