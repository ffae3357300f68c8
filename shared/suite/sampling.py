"""A model's settings, which `params` can also hold under the provider's own names."""

from collections.abc import Iterator, Mapping
from typing import Any

SETTINGS = ("temperature", "top_p", "max_tokens", "seed", "stop")

# Written without capitals or underscores, as Gemini takes a name in either style.
_MEANS = {
    "temperature": "temperature",
    "topp": "top_p",
    "maxtokens": "max_tokens",
    "maxcompletiontokens": "max_tokens",
    "maxoutputtokens": "max_tokens",
    "seed": "seed",
    "stop": "stop",
    "stopsequences": "stop",
    "system": "system",
    "systeminstruction": "system",
}
_GROUPS = ("generationconfig", "options")


def settings_in(params: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each setting that the `params` hold, by its name in a suite."""
    for key, value in params.items():
        if _is_group(key, value):
            yield from settings_in(value)
        elif setting := _MEANS.get(_plain(key)):
            yield setting, value


def without(params: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """The `params`, with nothing left that would override one of these settings."""
    kept: dict[str, Any] = {}
    for key, value in params.items():
        if _is_group(key, value):
            if rest := without(value, settings):
                kept[key] = rest
        elif (setting := _MEANS.get(_plain(key))) not in settings:
            kept[key] = value
        elif key == "max_completion_tokens" and setting and settings[setting]:
            kept[key] = settings[setting]  # The server may heed no other name.
    return kept


def overlaid(params: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """A group of settings is laid over one by one. Any other object is replaced whole."""
    groups = {
        key: params[key] | value
        for key, value in over.items()
        if _is_group(key, value) and _is_group(key, params.get(key))
    }
    return {**params, **over, **groups}


def _is_group(key: str, value: object) -> bool:
    return isinstance(value, dict) and _plain(key) in _GROUPS


def _plain(key: str) -> str:
    return str(key).lower().replace("_", "")
